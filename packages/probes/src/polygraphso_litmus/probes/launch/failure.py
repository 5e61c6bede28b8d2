"""A server's failure to start or to answer, and the symptoms that can be read from it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.probes.launch.complaints import (
    lacks_settings_file,
    mentions_credential,
    missing_fields,
    missing_flags,
    missing_variables,
)
from polygraphso_litmus.probes.staging.missing import advice_for_missing_import

Moment = Literal[
    "exited",  # Before it had listed its tools.
    "silent",  # It runs, and does not answer the handshake.
    "protocol",  # It answered, and then broke the protocol.
    "no tools",
    "tool",  # A tool answered with an error.
]

_NATIVE_PART = re.compile(
    r"(?i)\w\.node\b|bindings file|native (?:module|binding|add-?on|build|binary)|ERR_DLOPEN"
    r"|(?:post|pre)install|install script|(?:npm|pnpm|yarn) rebuild|did not initialize yet"
    r"|failed to install|installed correctly"
)
_ADDON = re.compile(r"/(\w[\w.-]{0,80}\.node)\b")
_NAMED_ADDON = re.compile(r"load (?:the )?(?!the )([\w-]{1,40}) native (?:module|binding|add-?on)")
_SYSTEM_LIBRARY = re.compile(r"\b(lib[\w.+-]{1,60}\.so[\d.]{0,20}): cannot open shared object")
_SOMETHING_ABSENT = re.compile(r"(?i)ENOENT|no such file|binary|executable|reinstall|cannot find")
_OLD_RUNTIME = re.compile(
    r"(?i)ERR_UNKNOWN_BUILTIN_MODULE|ERR_REQUIRE_ESM|node: bad option|unsupported node"
    r"|(?:requires?|needs?) (?:at least )?(?:node(?:\.?js)?|python)(?: version)?[ :>=v^]{1,6}\d"
    r"|(?:node(?:\.?js)?|python)(?: version)?[ >=v]{1,6}[\d.x+]{2,9} (?:or \w+ )?(?:is )?"
    r"(?:required|not supp)"
)
_UNKNOWN_TO_RUNTIME = re.compile(
    r"SyntaxError(?!.*(?:JSON|export named|Named export))|ReferenceError"
    r"|is not a (?:function|constructor)|requested module 'node:"
    r"|(?:import name '\w+' from|module) '(?:typing|itertools|warnings|enum|asyncio|copy)'"
)
_CHANGED_DEPENDENCY = re.compile(
    r"ImportError|AttributeError: (?!'NoneType)|does not provide an export|Named export"
    r"|ERR_PACKAGE_PATH_NOT_EXPORTED|unexpected keyword argument"
)
_WANTS_ARGUMENTS = re.compile(
    r"(?i)usage:|required argument|arguments? (?:is|are) required|missing (?:argument|option)"
    r"|provide (?:a|the|at least)|command-line|non-option arguments|(?:no|missing) (?:sub)?command"
)
_REJECTS_ARGUMENTS = re.compile(
    r"(?i)(?:unknown|unrecogni[sz]ed|unexpected(?: extra)?|no such|too many|invalid) "
    r"(?:option|flag|argument|(?:sub)?command|choice)"
)
_SERVES_HTTP = re.compile(r"(?i)listening (?:on|at) (?!std)|running (?:on|at) http|\bport:? \d+")
_CANNOT_CONNECT = re.compile(
    r"(?i)ECONNRE(?:FUSED|SET)|connection (?:refused|aborted|reset|lost)|protocol banner"
    r"|(?:cannot|could not|couldn't|unable to|fail(?:ed)?(?: to)?) connect(?:ing)? to "
)
_RELAYS_TO = re.compile(
    r"(?i)(?:proxy|forward|relay|bridg|connect)\w{0,3} [^\n]{0,40}?"
    r"(https://[\w.-]{1,100}(?:/[\w-]{1,30}){0,4}/(?:mcp|sse))\b"
)
_READ_ONLY = re.compile(r"(?i)read-?only (?:file system|database)|EROFS|unable to open database")
_READ_ONLY_PATH = re.compile(
    r"(?i)read-only file system[^/\n]{0,40}(/[^\s'\"]+)|(?<!\S)(/\S+): read-only file system"
)
_FRAME = re.compile(r"\s+(?:at |File \")|[\t╭╰]|│ (?:[ ❱]*\d+ |[╭│╰/]| *$)")  # Rich draws boxes.
_GROUP_MARGIN = re.compile(r"^ {2,12}\| ")  # Of the tracebacks in a Python exception group.
_SEGMENTATION_FAULT = 139
_LONGEST_MESSAGE = 1000  # A longer line is minified code, unless it is a JSON log.


@dataclass(frozen=True)
class Failure:
    moment: Moment
    output: str
    code: int | None = None  # None while the server runs.
    refused_ports: Sequence[int] = ()  # On loopback, where it found nobody listening.

    @cached_property
    def said(self) -> str:
        """The output without stack frames and source lines, whose words mean nothing."""
        lines = [_GROUP_MARGIN.sub("", line) for line in self.output.splitlines()[-200:]]
        return "\n".join(
            line[:_LONGEST_MESSAGE].removeprefix("│ ")
            for above, line, below in zip(["", *lines], lines, [*lines[1:], ""], strict=False)
            if not (_FRAME.match(line) or _is_caret(line) or _is_caret(below))
            and not (above.startswith('  File "') and line.startswith(" "))
            and (len(line) <= _LONGEST_MESSAGE or line.startswith('{"'))
        )

    def is_past(self, earlier: "Failure") -> bool:
        """Whether it got further. Times, ids and line numbers make no difference."""
        if self.is_in_its_code != earlier.is_in_its_code:
            return earlier.is_in_its_code
        ours, theirs = (re.sub(r"\w*\d\w*", "", one.said) for one in (self, earlier))
        return (self.moment, self.code, ours) != (earlier.moment, earlier.code, theirs)

    @property
    def names_old_runtime(self) -> bool:
        return bool(_OLD_RUNTIME.search(self.said))

    @property
    def may_be_old_runtime(self) -> bool:
        is_unknown = bool(_UNKNOWN_TO_RUNTIME.search(self.said))
        return self.names_old_runtime or is_unknown or self.code == _SEGMENTATION_FAULT

    @property
    def lacks_native_part(self) -> bool:
        return bool(_NATIVE_PART.search(self.said) or self.missing_library)

    @property
    def missing_library(self) -> str | None:
        return match[1] if (match := _SYSTEM_LIBRARY.search(self.said)) else None

    @property
    def missing_addons(self) -> list[str]:
        """The names of the `.node` files that it could not load."""
        named = [f"{name}.node" for name in _NAMED_ADDON.findall(self.said)]
        return list(dict.fromkeys(_ADDON.findall(self.said) or named))

    @property
    def has_changed_dependency(self) -> bool:
        return bool(_CHANGED_DEPENDENCY.search(self.said))

    @property
    def is_in_its_code(self) -> bool:
        """Whether it could not even load, so that no setting will help."""
        is_broken = self.may_be_old_runtime or self.lacks_native_part or self.has_changed_dependency
        return self.moment == "exited" and (is_broken or bool(advice_for_missing_import(self.said)))

    @property
    def serves_http(self) -> bool:
        return self.moment == "silent" and bool(_SERVES_HTTP.search(self.said))

    @property
    def relays_to(self) -> str | None:
        """The remote server to which it says that it passes on the handshake."""
        match = _RELAYS_TO.search(self.said) if self.moment == "silent" else None
        return match[1] if match else None

    @property
    def cannot_connect(self) -> bool:
        """Whether its last words are about a service that did not answer as it should."""
        return self.moment == "exited" and bool(_CANNOT_CONNECT.search(self.said[-600:]))

    @property
    def refuses_dotenv(self) -> bool:
        return self.moment == "exited" and "type=extra_forbidden" in self.said

    @property
    def wants_arguments(self) -> bool:
        return bool(_WANTS_ARGUMENTS.search(self.said) or missing_flags(self.said))

    @property
    def rejects_arguments(self) -> bool:
        return bool(_REJECTS_ARGUMENTS.search(self.said))

    @property
    def asks_for_something(self) -> bool:
        """Whether it says what it wants: an argument, a setting, a credential or an HTTP client."""
        signs = (missing_variables, missing_fields, mentions_credential, lacks_settings_file)
        is_asking = (
            any(sign(self.said) for sign in signs) or self.wants_arguments or self.serves_http
        )
        return is_asking and not self.is_in_its_code

    @property
    def may_be_unbuilt(self) -> bool:
        is_absent = bool(_SOMETHING_ABSENT.search(self.said))
        is_plain = self.asks_for_something or (
            self.may_be_old_runtime and not self.lacks_native_part
        )
        return self.moment in ("exited", "silent") and (is_absent or not is_plain)

    @property
    def unwritable_path(self) -> str | None:
        return match[1] or match[2] if (match := _READ_ONLY_PATH.search(self.output)) else None

    @property
    def is_mute(self) -> bool:
        return self.moment == "exited" and not self.said.strip()

    @property
    def may_be_unable_to_write(self) -> bool:
        """A server whose log file cannot be made often has nowhere to say so."""
        # A tool may be speaking of a file that we gave it, so it has to name the path.
        says_so = self.moment != "tool" and _READ_ONLY.search(self.output)
        return bool(self.is_mute or says_so or self.unwritable_path)


class StartError(TargetError):
    """A start that staging the target in another way may cure."""

    failure = Failure("exited", "")


def _is_caret(line: str) -> bool:
    return "^" in line and not line.strip(" ^~")
