"""The entry to the flow analysis: give it code, and take its verdicts."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from polygraphso_litmus.probes.skills.flow import tree
from polygraphso_litmus.probes.skills.flow.interpreter import Interpreter
from polygraphso_litmus.probes.skills.flow.machine import Language, Machine, Where
from polygraphso_litmus.probes.skills.flow.python_tree import parse_python
from polygraphso_litmus.probes.skills.flow.scopes import Scope
from polygraphso_litmus.probes.skills.flow.shell import follow_shell
from polygraphso_litmus.probes.skills.flow.textual import follow_text
from polygraphso_litmus.probes.skills.flow.values import UNKNOWN, TooComplexError, Value
from polygraphso_litmus.probes.skills.flow.verdicts import Verdict
from polygraphso_litmus.probes.skills.setting import Setting

MAX_PARSED_CHARACTERS = 2 * 2**20
_STEPS_PER_CHARACTER = 8  # Real code takes fewer than two.
_SPARE_STEPS = 20_000
_MAX_IMPORTED_CHARACTERS = 100_000
_MAX_IMPORT_DEPTH = 5


class Code(NamedTuple):
    file: str
    language: str  # "python", "javascript", "typescript", "shell" or "other".
    text: str
    first_line: int = 1


class Followed(NamedTuple):
    verdicts: list[tuple[Where, Verdict]]
    complete: bool  # Otherwise the code was too large or too tangled, and was read only as text.


class Modules:
    """The scripts of a skill that its other scripts can import.

    Each importer follows them anew, so their total is rationed to keep the work linear.
    """

    def __init__(self, scripts: Sequence[Code] = ()) -> None:
        small = [code for code in scripts if len(code.text) <= _MAX_IMPORTED_CHARACTERS]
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


def follow(code: Code, setting: Setting, modules: Modules, prose: Language) -> Followed:
    """`prose` reads any text that the code leaves for the agent."""
    steps = _SPARE_STEPS + _STEPS_PER_CHARACTER * len(code.text)
    machine = Machine(setting, _EMBEDDED | {"prose": prose}, steps)
    complete = True
    try:
        if len(code.text) > MAX_PARSED_CHARACTERS and code.language != "other":
            raise TooComplexError
        _Program(machine, modules).follow(code)
    except (TooComplexError, RecursionError):
        complete = False
        machine.allow(steps)
        with suppress(TooComplexError, RecursionError):
            follow_text(machine, Value((code.text,)), code.file, code.first_line)
    return Followed(machine.finish(), complete)


class _Program:
    """One script, with the skill's own modules that it imports."""

    def __init__(self, machine: Machine, modules: Modules) -> None:
        self._machine = machine
        self._modules = modules
        self._loaded: dict[str, Scope] = {}
        self._interpreter = Interpreter(machine, self._module)
        self._is_python = False
        self._depth = 0

    def follow(self, code: Code) -> None:
        self._is_python = code.language == "python"
        self._interpreter.line_offset = code.first_line - 1
        program = _parse(code.language, code.text)
        if program is None:
            reader = follow_shell if code.language == "shell" else follow_text
            reader(self._machine, Value((code.text,)), code.file, code.first_line)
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
            self._machine.allow(_STEPS_PER_CHARACTER * len(code.text))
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
        from polygraphso_litmus.probes.skills.flow.javascript_tree import parse_javascript

        return parse_javascript(text, typed=language == "typescript")
    return parse_python(text) if language == "python" else None


def _follow_embedded(language: str, machine: Machine, code: Value) -> Value:
    program = _parse(language, code.text)
    if program is None:
        return follow_text(machine, code)
    interpreter = Interpreter(machine, lambda _: None, code.marks)
    interpreter.run(program, Scope(""))
    interpreter.functions.call_the_uncalled("")
    return UNKNOWN


_EMBEDDED: dict[str, Language] = {
    "shell": follow_shell,
    "other": follow_text,
    "python": partial(_follow_embedded, "python"),
    "javascript": partial(_follow_embedded, "javascript"),
}
