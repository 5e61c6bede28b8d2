"""A config's entry as it is written, and the guard's words in it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from polygraphso_litmus.audit.discovery.command_line import guarded_command, unwrapped
from polygraphso_litmus.audit.discovery.documents import read_config_text
from polygraphso_litmus.audit.discovery.entries import Entry, command_line_of
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.probes.knowledge.config_formats import Document, FormatError, parse_document

_ANYWHERE = Scope(Path("/"), Path("/"))
# The client sets an entry's variables for the guard, which is outside the sandbox.
_STEERS_THE_GUARD = re.compile(r"PYTHON(?:PATH|HOME|USERBASE|PYCACHEPREFIX)|LD_\w+|LITMUS_\w+")


@lru_cache(maxsize=4)
def parsed(text: str, suffix: str) -> Document:
    """Raises UnusableError. It is remembered, as one file may be megabytes with many entries."""
    try:
        return parse_document(text.removeprefix("\ufeff"), suffix)
    except FormatError as error:
        raise UnusableError(str(error)) from None


def entry_of(found: Found) -> Entry:
    """With its secrets. Empty if it is no entry of a config, as for an extension."""
    try:
        entry = parsed(read_config_text(found.path), found.path.suffix).at(found.keys)
    except (UnusableError, LookupError, TypeError):
        return {}
    return entry if isinstance(entry, dict) else {}


def words_of(entry: Entry) -> list[str]:
    """Empty if it has no command."""
    with suppress(UnusableError):
        return list(command_line_of({**entry, "cwd": None}, _ANYWHERE).words)
    return []


def variables_of(entry: Entry) -> list[str]:
    with suppress(UnusableError):
        return list(unwrapped(command_line_of({**entry, "cwd": None}, _ANYWHERE), _ANYWHERE).env)
    return []


def steering_variable(entry: Entry) -> str | None:
    """One that would make the guard itself load other code, or go by other settings."""
    names = filter(_STEERS_THE_GUARD.fullmatch, variables_of(entry))
    return next((name for name in names if name != "LITMUS_BEARER"), None)


def scope_of(found: Found, lock: Path) -> Scope:
    """A client's own config is taken to be used in the lock's folder."""
    return Scope(found.project or lock.parent.resolve(), Path.home())


def start_folder(found: Found, lock: Path) -> Path:
    """Where the client runs the entry's command."""
    scope = scope_of(found, lock)
    with suppress(UnusableError):
        return command_line_of(entry_of(found), scope).cwd
    return scope.folder


def guard_words(words: Sequence[str]) -> Sequence[str]:
    """Those from the guard's program to its `--`. Empty if the command does not go through it."""
    return words[: words.index("--") + 1] if guarded_command(words) else ()
