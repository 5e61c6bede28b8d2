"""A config's entry as it is written, and the guard's words in it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polygraphso_litmus.audit.discovery.command_line import guarded_command, unwrapped
from polygraphso_litmus.audit.discovery.documents import read_document
from polygraphso_litmus.audit.discovery.entries import Entry, command_line_of
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.values import Scope
from polygraphso_litmus.probes.knowledge.config_formats import Keys
from polygraphso_litmus.probes.launch.presets import is_reserved
from polygraphso_litmus.probes.sandbox.environment import proxies

_ANYWHERE = Scope(Path("/"), Path("/"))


def entry_of(found: Found) -> Entry:
    """With its secrets. Empty if it is no entry of a config, as for an extension."""
    try:
        entry = value_at(read_document(found.path).data, found.keys)
    except (UnusableError, LookupError, TypeError):
        return {}
    return entry if isinstance(entry, dict) else {}


def value_at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data[key]
    return data


def words_of(entry: Entry) -> list[str]:
    """Empty if it has no command."""
    try:
        return list(command_line_of({**entry, "cwd": None}, _ANYWHERE).words)
    except UnusableError:
        return []


def variables_of(entry: Entry) -> list[str]:
    """Those that are the server's, and do not describe the user's machine."""
    try:
        env = unwrapped(command_line_of({**entry, "cwd": None}, _ANYWHERE), _ANYWHERE).env
    except UnusableError:
        return []
    return [name for name in env if not is_reserved(name) and name not in proxies(env)]


def guard_words(words: Sequence[str]) -> Sequence[str]:
    """Those from the guard's program to its `--`. Empty if the command does not go through it."""
    return words[: words.index("--") + 1] if guarded_command(words) else ()
