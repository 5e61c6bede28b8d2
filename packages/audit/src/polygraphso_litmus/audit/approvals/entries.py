"""A config's entry as it is written, and the guard's words in it."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from polygraphso_litmus.audit.discovery.command_line import CommandLine, guarded_command, unwrapped
from polygraphso_litmus.audit.discovery.documents import read_config_text
from polygraphso_litmus.audit.discovery.entries import Entry, command_line_of
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope, changes_registry, paths_in_project
from polygraphso_litmus.probes.knowledge.config_formats import Document, FormatError, parse_document

_ANYWHERE = Scope(Path("/"), Path("/"))
# The client sets an entry's variables for the guard, which is outside the sandbox.
_STEERS_THE_GUARD = re.compile(
    r"PYTHON(?:PATH|HOME|USERBASE|PYCACHEPREFIX)|LD_\w+|LITMUS_(?!BEARER$)\w+"
)
_LOCATES_FILES = re.compile(
    r"PATH|HOME|TMPDIR|XDG_\w+_(?:HOME|DIRS?)|SSL_CERT_\w+|\w+_CA_(?:CERTS|BUNDLE)"
)


@lru_cache(maxsize=4)
def parsed(text: str, suffix: str) -> Document:
    """Raises UnusableError. It is remembered, as one file may be megabytes with many entries."""
    try:
        return parse_document(text.removeprefix("\ufeff"), suffix)
    except FormatError as error:
        raise UnusableError(str(error)) from None


class ConfigEntry:
    """An entry as written, secrets included. It is empty for an extension, which has none."""

    def __init__(self, found: Found, lock: Path) -> None:
        self.data = _data_of(found)
        self.words = words_of(self.data)
        self.guard = guard_words(self.words)
        # A client's own config is taken to be used in the lock's folder.
        self.scope = Scope(found.project or lock.parent.resolve(), Path.home(), found.project)
        self.start = self.scope.folder  # Where the client runs the command.
        self.variables: Mapping[str, str] = {}
        with suppress(UnusableError):
            self.start = command_line_of(self.data, self.scope).cwd
        with suppress(UnusableError):
            self.variables = unwrapped(_command_line(self.data), _ANYWHERE).env

    def steering_variable(self) -> str | None:
        """One that would make the guard itself load other code, or go by other settings."""
        return next((name for name, value in self.variables.items() if _steers(name, value)), None)


def _steers(name: str, value: str) -> bool:
    if _LOCATES_FILES.fullmatch(name):
        return bool(paths_in_project(value))
    return bool(_STEERS_THE_GUARD.fullmatch(name)) or changes_registry(name)


def words_of(entry: Entry) -> list[str]:
    """Empty if it has no command."""
    with suppress(UnusableError):
        return list(_command_line(entry).words)
    return []


def guard_words(words: Sequence[str]) -> Sequence[str]:
    """The words from the guard's program to its `--`. Empty for an unguarded command."""
    return words[: words.index("--") + 1] if guarded_command(words) else ()


def _data_of(found: Found) -> Entry:
    try:
        entry = parsed(read_config_text(found.path), found.path.suffix).at(found.keys)
    except (UnusableError, LookupError, TypeError):
        return {}
    return entry if isinstance(entry, dict) else {}


def _command_line(entry: Entry) -> CommandLine:
    return command_line_of({**entry, "cwd": None}, _ANYWHERE)
