"""Holding an audit's targets to the project's lock."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from polygraphso_litmus.agent.lock import Lock, nearest_lock, read_lock_or_empty
from polygraphso_litmus.audit.approvals.check import (
    unapproved_content,
    unapproved_server,
    unapproved_unknown,
)
from polygraphso_litmus.audit.approvals.matching import Launched, as_launched
from polygraphso_litmus.audit.discovery.found import Found
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.setup_findings import Blame
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.audit.rules.declared import NOT_APPROVED, SetupFinding
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.skill_bundle import SkillBundle

_FIX = "Run `polygraphso-litmus approve`, with --update for a newer version, or remove it."


def not_approved(
    outcomes: Sequence[Outcome], project: Path, paths: Paths, *, always: bool
) -> Blame:
    """Without `always`, a project that has no lock has nothing to be held to."""
    path = nearest_lock(project)
    if not (always or os.path.lexists(path)):
        return {}
    lock = read_lock_or_empty(path)
    return {at: list(_findings(it, lock, path, paths)) for at, it in enumerate(outcomes)}


def _findings(outcome: Outcome, lock: Lock, path: Path, paths: Paths) -> Iterator[SetupFinding]:
    target, origin = outcome.target, outcome.target.origin
    entries: Sequence[Found | None] = target.entries
    for entry in entries or [None]:
        if problem := _problem(outcome, entry, lock, path):
            place = entry or origin
            file = paths.shown(place.path if place else path)
            said = f"`{(entry and entry.name) or target.display}`: {problem}"
            yield NOT_APPROVED.finding(said, _FIX, file, place.line if place else None)


def _problem(outcome: Outcome, entry: Found | None, lock: Lock, path: Path) -> str | None:
    target, evidence = outcome.target, outcome.subject.evidence
    if target.kind in ("skill", "plugin"):
        content_hash = evidence.content_hash if isinstance(evidence, SkillBundle) else None
        return unapproved_content(target.ref, content_hash, lock, path)
    if target.kind != "server":
        return None
    if entry and not entry.server:
        return unapproved_unknown(entry, lock, path)
    server = as_launched(entry, path) if entry else Launched(target=target.local_path or target.ref)
    bundle = evidence if isinstance(evidence, Bundle) else None
    return unapproved_server(server, entry, bundle, lock, path)
