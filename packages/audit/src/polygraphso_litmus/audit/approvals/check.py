"""What is in use, but is not in the lock or has changed since it was approved."""

import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.agent.guard.code import code_digest
from polygraphso_litmus.agent.guard.refusals import PROGRAM
from polygraphso_litmus.agent.lock import Lock, located, nearest_lock, portable
from polygraphso_litmus.audit.approvals.entries import (
    entry_of,
    guard_words,
    scope_of,
    start_folder,
    steering_variable,
    words_of,
)
from polygraphso_litmus.audit.approvals.matching import (
    Launched,
    is_same_target,
    name_in,
    other_launch,
)
from polygraphso_litmus.audit.discovery.command_line import (
    CommandLine,
    program_name,
    require_installed,
)
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.refs import is_exactly_pinned, is_package

_NOT_IN_LOCK = "It is not in the lock."


def unapproved_server(
    server: Launched, found: Found | None, bundle: Bundle | None, lock: Lock, path: Path
) -> str | None:
    """A sentence, if it is not as approved. `bundle` is today's grade, where there is one."""
    guard = guard_words(words_of(entry_of(found))) if found else ()
    wanted = guard[2] if guard else found.name if found else None
    name = name_in(lock, path, server, wanted)
    if name is None or (guard and name != wanted):
        meant = (it for key, it in lock.servers.items() if not guard or key == wanted)
        near = [it for it in meant if is_same_target(server, it, path)]
        return _changed(other_launch(server, near[0], path)) if near else _NOT_IN_LOCK
    approval = lock.servers[name]
    if found and guard and (own := _own_policy(guard, found, path)):
        return _changed(own)
    sources = [Path(located(it, path)) for it in approval.code]
    if approval.code_digest and code_digest(sources) != approval.code_digest:
        return _changed("its source is not the same")
    if guard:  # It runs as approved, whatever is newest.
        return None
    return _changed(_drift(str(server.target), approval, bundle))


def unapproved_unknown(found: Found, lock: Lock, path: Path) -> str | None:
    """For an entry that discovery cannot follow. Only a plain `guard NAME` passes."""
    match words := words_of(entry_of(found)):
        case [program, "guard", name, *_] if _is_our_program(program, found, path):
            own = _own_policy(words, found, path)
            return _changed(own) if name in lock.servers else _NOT_IN_LOCK
    return "litmus cannot tell what it runs, so no approval covers it."


def unapproved_content(place: str, content_hash: str | None, lock: Lock, path: Path) -> str | None:
    """For a skill or plugin. The same content is approved wherever it is."""
    pins = {**lock.skills, **lock.plugins}
    if content_hash in {pin.content_hash for pin in pins.values()}:
        return None
    name = portable(place, path) if os.path.exists(place) else place
    if name not in pins:
        return _NOT_IN_LOCK
    return _changed(content_hash and "its content is not the same")  # Unread, it is "not checked".


def _is_our_program(word: str, found: Found, path: Path) -> bool:
    """A file of the project's own may have its name."""
    scope = replace(scope_of(found, path), boundary=found.project)
    with suppress(UnusableError):
        require_installed(CommandLine([word], {}, start_folder(found, path)), scope)
        return program_name(word) == PROGRAM
    return False


def _own_policy(guard: Sequence[str], found: Found, path: Path) -> str | None:
    """How an entry that goes through the guard gets round this lock."""
    start = start_folder(found, path)
    named = nearest_lock(start)
    for word, value in pairwise([*guard, ""]):
        if word == "--lock":
            named = start / scope_of(found, path).expand(value)
        elif word.startswith("-") and word != "--":
            return f"its entry gives the guard {word.partition('=')[0]}"
    if os.path.realpath(named) != os.path.realpath(path):
        return "its entry names another lock"
    variable = steering_variable(entry_of(found))
    return variable and f"its entry gives the guard {variable}"


def _drift(target: str, approval: Approval, bundle: Bundle | None) -> str | None:
    if bundle is None:
        is_floating = is_package(target) and not is_exactly_pinned(target)
        return "nothing holds it to the approved version" if is_floating else None
    if is_package(target) and bundle.resolved_version != approval.version:
        return f"it is now version {bundle.resolved_version}, not {approval.version}"
    for part, digest in (bundle.surface_digests or {}).items():
        is_pinned = part.startswith(("tool:", "prompt:", "instructions"))
        if is_pinned and digest not in approval.surface.get(part, ()):
            return f"{part.replace(':', ' ', 1)} is new or has changed"
    return None


def _changed(how: str | None) -> str | None:
    return how and f"It has changed since it was approved: {how}."
