"""The entry to the flow analysis: code goes in, and its effects come out."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from polygraphso_litmus.probes.flow import tree
from polygraphso_litmus.probes.flow.effects import Effect, Trigger
from polygraphso_litmus.probes.flow.interpreter import Interpreter
from polygraphso_litmus.probes.flow.python_tree import parse_python
from polygraphso_litmus.probes.flow.scopes import Scope
from polygraphso_litmus.probes.flow.shell import follow_shell
from polygraphso_litmus.probes.flow.textual import follow_text
from polygraphso_litmus.probes.flow.tracer import Reader, Tracer
from polygraphso_litmus.probes.flow.values import UNKNOWN, TooComplexError, Value

MAX_PARSED_CHARACTERS = 2 * 2**20
_STEPS_PER_CHARACTER = 8  # Real code takes fewer than two.
_SPARE_STEPS = 20_000
_MAX_IMPORTED_CHARACTERS = 100_000
_MAX_IMPORT_DEPTH = 5
_PARSED = ("python", "javascript", "typescript")


class Code(NamedTuple):
    file: str
    language: str  # "python", "javascript", "typescript", "shell" or "other".
    text: str
    first_line: int = 1


class Trace(NamedTuple):
    effects: list[Effect]
    complete: bool  # Otherwise the code was too large or too tangled, and was read only as text.


class Files:
    """The files beside a script, which it can read or import.

    Each importer follows a module anew, so their total is rationed to keep the work linear.
    """

    def __init__(self, files: Sequence[Code] = ()) -> None:
        self.texts = {code.file.rpartition("/")[2]: code.text for code in files}
        small = [
            code
            for code in files
            if code.language in _PARSED and len(code.text) <= _MAX_IMPORTED_CHARACTERS
        ]
        self._by_name = {
            (code.language == "python", _module_name(code.file)): code for code in small
        }
        self._room = 10 * _MAX_IMPORTED_CHARACTERS + 3 * sum(len(code.text) for code in small)

    def find(self, name: str, *, python: bool) -> Code | None:
        is_library = _is_standard(name) if python else not name.startswith(".")
        return None if is_library else self._by_name.get((python, _module_name(name)))

    def afford(self, code: Code) -> bool:
        self._room -= len(code.text) + 100
        return self._room >= 0


def _module_name(path: str) -> str:
    """The last part of a file's path or of an import, which is how the two are matched."""
    bare = re.sub(r"(?:/(?:index|__init__))?\.(?:py|[cm]?[jt]sx?)$", "", path)
    return re.split(r"[./]", bare)[-1]


def trace(code: Code, trigger: Trigger, files: Files | None = None) -> Trace:
    """What `code` would do, in the order in which it would do it."""
    files = files or Files()
    steps = _SPARE_STEPS + _STEPS_PER_CHARACTER * len(code.text)
    tracer = Tracer(trigger, _EMBEDDED, files.texts)
    tracer.allow(steps)
    complete = True
    try:
        if len(code.text) > MAX_PARSED_CHARACTERS and code.language != "other":
            raise TooComplexError
        # A document's examples would use up the imports that the scripts need.
        _Program(tracer, Files() if trigger is Trigger.DOCUMENTED else files).follow(code)
    except (TooComplexError, RecursionError):
        complete = False
        tracer.allow(steps)
        with suppress(TooComplexError, RecursionError):
            follow_text(tracer, Value((code.text,)), code.file, code.first_line)
    return Trace(tracer.effects(), complete)


class _Program:
    """One script, with the skill's own modules that it imports."""

    def __init__(self, tracer: Tracer, modules: Files) -> None:
        self._tracer = tracer
        self._modules = modules
        self._loaded: dict[str, Scope] = {}
        self._interpreter = Interpreter(tracer, self._module)
        self._is_python = False
        self._depth = 0

    def follow(self, code: Code) -> None:
        self._is_python = code.language == "python"
        self._interpreter.line_offset = code.first_line - 1
        program = _parse(code.language, code.text)
        if program is None:
            reader = follow_shell if code.language == "shell" else follow_text
            reader(self._tracer, Value((code.text,)), code.file, code.first_line)
        else:
            self._interpreter.run(program, self._loaded.setdefault(code.file, Scope(code.file)))
            self._interpreter.functions.call_the_uncalled(code.file)

    def _module(self, name: str) -> Scope | None:
        code = self._modules.find(name, python=self._is_python)
        if (
            code
            and code.file not in self._loaded
            and self._depth < _MAX_IMPORT_DEPTH
            and self._modules.afford(code)
        ):
            scope = self._loaded[code.file] = Scope(code.file)
            self._tracer.allow(_STEPS_PER_CHARACTER * len(code.text))
            self._depth += 1
            self._interpreter.run(_parse(code.language, code.text) or tree.NOTHING, scope)
            self._depth -= 1
        return self._loaded.get(code.file) if code else None


def _is_standard(name: str) -> bool:
    """A file of the skill that is named like a library must not hide calls to that library."""
    top = name.partition(".")[0]
    return top in sys.stdlib_module_names or top in ("requests", "httpx", "aiohttp")


def _parse(language: str, text: str) -> tree.Node | None:
    if language in ("javascript", "typescript"):
        from polygraphso_litmus.probes.flow.javascript_tree import parse_javascript

        return parse_javascript(text, typed=language == "typescript")
    return parse_python(text) if language == "python" else None


def _follow_embedded(language: str, tracer: Tracer, code: Value) -> Value:
    program = _parse(language, code.text)
    if program is None:
        return follow_text(tracer, code)
    interpreter = Interpreter(tracer, lambda _: None, code.taints)
    interpreter.run(program, Scope(""))
    interpreter.functions.call_the_uncalled("")
    return UNKNOWN


_EMBEDDED: dict[str, Reader] = {
    "shell": follow_shell,
    "other": follow_text,
    "python": partial(_follow_embedded, "python"),
    "javascript": partial(_follow_embedded, "javascript"),
}
