"""The entry to the flow analysis: give it code, and take its verdicts."""

import re
import sys
from collections.abc import Mapping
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
_MAX_IMPORTS = 8  # Followed from one script.


class Code(NamedTuple):
    file: str
    language: str  # "python", "javascript", "typescript", "shell" or "other".
    text: str
    first_line: int = 1


class Followed(NamedTuple):
    verdicts: list[tuple[Where, Verdict]]
    complete: bool  # Otherwise the code was too large or too tangled, and was read only as text.


def module_name(path: str) -> str:
    """The last part of a file's path or of an import, which is how the two are matched."""
    bare = re.sub(r"(?:/(?:index|__init__))?\.(?:py|[cm]?[jt]sx?)$", "", path)
    return re.split(r"[./]", bare)[-1]


def follow(code: Code, setting: Setting, modules: Mapping[str, Code], prose: Language) -> Followed:
    """`modules` are the scripts that it may import. `prose` reads text that is left for the agent."""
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

    def __init__(self, machine: Machine, modules: Mapping[str, Code]) -> None:
        self._machine = machine
        self._modules = modules
        self._loaded: dict[str, Scope] = {}
        self._interpreter = Interpreter(machine, self._module)
        self._is_python = False

    def follow(self, code: Code) -> None:
        self._is_python = code.language == "python"
        self._interpreter.line_offset = code.first_line - 1
        program = _parse(code.language, code.text)
        if program is None:
            reader = follow_shell if code.language == "shell" else follow_text
            reader(self._machine, Value((code.text,)), code.file, code.first_line)
        else:
            self._interpreter.run(program, self._loaded.setdefault(code.file, Scope(code.file)))
            self._interpreter.call_the_uncalled(code.file)

    def _module(self, name: str) -> Scope | None:
        code = self._modules.get(module_name(name)) if self._is_python or name[:1] == "." else None
        if not code or (code.language == "python") != self._is_python or _is_standard(name):
            return None
        if code.file not in self._loaded and len(self._loaded) <= _MAX_IMPORTS:
            self._loaded[code.file] = Scope(code.file)
            self._machine.allow(_STEPS_PER_CHARACTER * len(code.text))
            self._interpreter.run(
                _parse(code.language, code.text) or tree.NOTHING, self._loaded[code.file]
            )
        return self._loaded.get(code.file)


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
    interpreter.call_the_uncalled("")
    return UNKNOWN


_EMBEDDED: dict[str, Language] = {
    "shell": follow_shell,
    "other": follow_text,
    "python": partial(_follow_embedded, "python"),
    "javascript": partial(_follow_embedded, "javascript"),
}
