"""What is in use, but is not in the project's lock or has changed since it was approved."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from pathlib import Path

from polygraphso_litmus.agent.approval import PROGRAM, Approval
from polygraphso_litmus.agent.guard.code import code_digest
from polygraphso_litmus.agent.lock import (
    LOCK_FILE,
    located,
    nearest_lock,
    portable,
    read_lock_or_empty,
)
from polygraphso_litmus.audit.approvals import matching
from polygraphso_litmus.audit.approvals.entries import ConfigEntry
from polygraphso_litmus.audit.discovery import command_line
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.setup_findings import FindingsByTarget
from polygraphso_litmus.audit.repository import Paths, repository_path
from polygraphso_litmus.audit.rules.declared import NOT_APPROVED, SetupFinding
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.refs import is_exactly_pinned, is_package
from polygraphso_litmus.core.skill_bundle import SkillBundle

_NOT_IN_LOCK = "It is not in the lock."
_FIX = "Run `polygraphso-litmus approve`, with --update for a newer version, or remove it."


def not_approved(
    outcomes: Sequence[Outcome], project: Path, paths: Paths, *, always: bool
) -> FindingsByTarget:
    """Without `always`, a project that has no lock has nothing to be held to."""
    path = nearest_lock(project)
    if not (always or os.path.lexists(path)):
        return {}
    check, personal = _LockCheck(path), cache(lambda: _LockCheck(paths.home / LOCK_FILE))

    def findings(outcome: Outcome) -> Iterator[SetupFinding]:
        target = outcome.target
        entries: Sequence[Found | None] = target.entries
        for found in entries or [None]:
            place, problem = found or target.origin, check.problem(outcome, found)
            # What the user has set up outside the project may be in their own lock instead.
            is_own = target.found and place and not repository_path(place.path, project)
            if problem and not (is_own and not personal().problem(outcome, found)):
                said = f"`{(found and found.name) or target.display}`: {problem}"
                file = paths.shown(place.path if place else path)
                yield NOT_APPROVED.finding(said, _FIX, file, place.line if place else None)

    return {at: list(findings(outcome)) for at, outcome in enumerate(outcomes)}


class _LockCheck:
    """Each check gives a sentence if something is not as approved."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, read_lock_or_empty(path)

    def problem(self, outcome: Outcome, found: Found | None) -> str | None:
        target, evidence = outcome.target, outcome.subject.evidence
        if target.kind in ("skill", "plugin"):
            content_hash = evidence.content_hash if isinstance(evidence, SkillBundle) else None
            return self._content(target.ref, content_hash)
        if target.kind != "server":
            return None
        bundle = evidence if isinstance(evidence, Bundle) else None
        if not found:
            return self._server(
                matching.Launched(target=target.local_path or target.ref), None, bundle
            )
        entry = ConfigEntry(found, self._path)
        if not found.server:
            return self._unknown(entry)
        server = matching.as_launched(found, self._path)
        if entry.guard:
            return self._server(server, entry.guard[2], None, entry)
        return self._server(server, found.name, bundle)

    def _server(
        self,
        server: matching.Launched,
        wanted: str | None,
        bundle: Bundle | None,
        guarded: ConfigEntry | None = None,
    ) -> str | None:
        """`bundle` is today's grade. A guarded entry can run only the approval that it names."""
        lock, path = self._lock, self._path
        name = matching.name_in(lock, path, server, wanted)
        if name is None or (guarded and name != wanted):
            meant = (it for key, it in lock.servers.items() if not guarded or key == wanted)
            near = [it for it in meant if matching.is_same_target(server, it, path)]
            return _changed(matching.other_launch(server, near[0], path)) if near else _NOT_IN_LOCK
        approval = lock.servers[name]
        if guarded and (own := self._own_policy(guarded, guarded.guard)):
            return _changed(own)
        sources = [Path(located(it, path)) for it in approval.code]
        if approval.code_digest and code_digest(sources) != approval.code_digest:
            return _changed("its source is not the same")
        is_file = isinstance(server.target, Path) and os.path.isfile(server.target)
        if is_file and approval.is_pinned_by_digest and _digest(server.target) != approval.version:
            return _changed("its file is not the same")
        return None if guarded else _changed(_drift(str(server.target), approval, bundle))

    def _unknown(self, entry: ConfigEntry) -> str | None:
        """For an entry that discovery cannot follow. Only a plain `guard NAME` passes."""
        match entry.words:
            case [program, "guard", name, *_] if _is_our_program(program, entry):
                own = self._own_policy(entry, entry.words)
                return _changed(own) if name in self._lock.servers else _NOT_IN_LOCK
        return "litmus cannot tell what it runs, so no approval covers it."

    def _content(self, place: str, content_hash: str | None) -> str | None:
        """For a skill or plugin. The same content is approved wherever it is."""
        pins, is_here = {**self._lock.skills, **self._lock.plugins}, os.path.exists(place)
        if content_hash in {pin.content_hash for pin in pins.values()}:
            return None
        if (portable(place, self._path) if is_here else place) not in pins:
            return _NOT_IN_LOCK
        # One that was not fetched is only "not checked".
        return _changed("its content is not the same") if content_hash or is_here else None

    def _own_policy(self, entry: ConfigEntry, guard: Sequence[str]) -> str | None:
        """How an entry that goes through the guard gets round this lock."""
        named = nearest_lock(entry.start)
        for word, value in pairwise([*guard, ""]):
            if word == "--lock":
                named = entry.start / entry.scope.expand(value)
            elif word.startswith("-") and word != "--":
                return f"its entry gives the guard {word.partition('=')[0]}"
        if os.path.realpath(named) != os.path.realpath(self._path):
            return "its entry names another lock"
        variable = entry.steering_variable()
        return variable and f"its entry gives the guard {variable}"


def _is_our_program(word: str, entry: ConfigEntry) -> bool:
    """A file of the project's own may have its name."""
    with suppress(UnusableError):
        command_line.require_installed(
            command_line.CommandLine([word], {}, entry.start), entry.scope
        )
        return command_line.program_name(word) == PROGRAM
    return False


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


def _digest(file: str | Path) -> str | None:
    from polygraphso_litmus.probes.staging.archives import file_digest

    return file_digest(Path(file)) if os.access(file, os.R_OK) else None


def _changed(how: str | None) -> str | None:
    return how and f"It has changed since it was approved: {how}."
