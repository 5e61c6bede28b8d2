"""From the decided outcomes to the audit's record."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from polygraphso_litmus.audit.discovery.found import FoundPlugin, FoundSettings, Item
from polygraphso_litmus.audit.engine.actions import actions_for
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.record import (
    AUDIT_FORMAT_VERSION,
    Audit,
    AuditedTarget,
    AuditFinding,
    AuditPlace,
)
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.findings import SEVERITIES, Finding
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.checks.hosts import FROM_CALLER
from polygraphso_litmus.probes.knowledge.clients import client_by_folder

_MAX_MESSAGE = 500
_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)  # Safe in a command that the user will paste.
_CHECK_IT = "Check that you expect this."


def assemble(outcomes: Sequence[Outcome], paths: Paths, ran_at: str, *, static: bool) -> Audit:
    targets = [_target(outcome, paths) for outcome in outcomes]
    unique: dict[object, AuditFinding] = {}
    # A plugin's grade covers its skills and entries, so a shared finding is the plugin's.
    for index in sorted(range(len(targets)), key=lambda n: targets[n].kind != "plugin"):
        for it in _findings(outcomes[index], targets[index], index, paths):
            unique.setdefault((it.rule, it.file, it.line, it.message, it.tool, it.waived), it)
    findings = sorted(unique.values(), key=lambda it: SEVERITIES.index(it.severity))
    return Audit(
        format_version=AUDIT_FORMAT_VERSION,
        ran_at=ran_at,
        static=static,
        passed=all(target.verdict != "FAIL" for target in targets),
        actions=actions_for(targets, findings),
        targets=targets,
        findings=findings,
    )


def _target(outcome: Outcome, paths: Paths) -> AuditedTarget:
    target, subject = outcome.target, outcome.subject
    places = [place for found in target.found for place in _places(found, paths)]
    server = subject.evidence if isinstance(subject.evidence, Bundle) else None
    skill = subject.evidence if isinstance(subject.evidence, SkillBundle) else None
    is_config = any(entry.kind == "config" for entry in target.entries)
    was_read = subject.grade is not None or (target.kind, outcome.source) == ("settings", "live")
    return AuditedTarget(
        kind="settings" if is_config else target.kind,
        name=paths.in_text(target.display),
        clients=sorted({place.client for place in places if place.client}),
        grade=subject.grade,
        checked=was_read and not subject.unchecked,
        verdict=subject.verdict or "pass",
        reason=paths.in_text(subject.summary),
        places=places,
        args=list(map(paths.in_text, target.written_args)),
        version=server.resolved_version if server else skill.resolved_ref if skill else None,
        content_hash=skill.content_hash if skill else None,
        capabilities=[it.name for it in server.capabilities or ()] if server else [],
        hosts=_hosts(server, skill),
        reused=outcome.is_reused,
    )


def _places(found: Item, paths: Paths) -> Iterator[AuditPlace]:
    if isinstance(found, FoundSettings):
        yield AuditPlace(paths.shown(found.path), None, None, found.client)
    elif not isinstance(found, FoundPlugin):
        client = found.installed_in or found.client or _owner(found.path, paths)
        client = None if client == "plugin" else client
        yield AuditPlace(paths.shown(found.path), found.line, found.name, client)
    elif found.folder:
        client = found.installed_in or _owner(found.folder, paths)
        yield AuditPlace(paths.shown(found.folder), None, found.name, client)
    else:
        yield from (
            AuditPlace(paths.shown(it.path), it.line, found.name, None) for it in found.listings
        )


def _owner(path: Path, paths: Paths) -> str | None:
    return client_by_folder(Path(paths.shown(path)))


def _hosts(server: Bundle | None, skill: SkillBundle | None) -> list[str]:
    """The hosts that the target chose itself, without those that litmus gave it."""
    if server:
        return [it.host for it in server.hosts or () if it.basis != FROM_CALLER.name]
    findings = [*skill.findings(), *skill.advisories] if skill else []
    return sorted({finding.host for finding in findings if finding.host})


def _findings(
    outcome: Outcome, target: AuditedTarget, index: int, paths: Paths
) -> Iterator[AuditFinding]:
    """A skill's advisories are low here, and a server's low findings stay in its bundle."""
    subject = outcome.subject
    for position, finding in enumerate([*subject.findings, *subject.notes]):
        severity = finding.severity if position < len(subject.findings) else "low"
        if finding.severity == "low" and not isinstance(finding, SetupFinding):
            continue
        for file, line, fix in _changes(finding, outcome, target, paths):
            yield AuditFinding(
                rule=finding.rule or finding.kind,
                severity=severity,
                file=file,
                line=line or 1,
                message=paths.in_text(shortened(finding.match, _MAX_MESSAGE)),
                fix=paths.in_text(fix),
                target=target.name,
                target_index=index,
                tool=finding.tool,
                host=finding.host,
                waived=subject.waived.get(position),
            )


def _changes(
    finding: Finding, outcome: Outcome, target: AuditedTarget, paths: Paths
) -> Iterator[tuple[str, int | None, str]]:
    """Each file and line at which a finding can be settled, and how."""
    folder, is_high = outcome.target.local_path, finding.severity == "high"
    if isinstance(finding, SetupFinding):
        yield finding.file or target.name, finding.line, finding.fix
    elif target.kind != "server" and folder and finding.file:
        file = paths.shown(Path(os.path.abspath(folder / finding.file)))
        yield file, finding.line, _removal(outcome, target, file) if is_high else _CHECK_IT
    else:
        for place in target.places or [AuditPlace(target.name, None, None, None)]:
            yield place.file, place.line, _entry_removal(place) if is_high else _CHECK_IT


def _removal(outcome: Outcome, target: AuditedTarget, file: str) -> str:
    """Someone else's plugin or skill goes whole. A project's own can be mended."""
    plugin = outcome.target.plugin
    if plugin and plugin.folder and plugin.installed_in == "Claude Code":
        marketplace, name = plugin.folder.parts[-3:-1]
        if _PLAIN_NAME.fullmatch(name) and _PLAIN_NAME.fullmatch(marketplace):
            return f"Run `claude plugin uninstall {name}@{marketplace}`."
    if file.startswith(("~", "/")):
        return f"Delete the folder {target.name}."
    return f"Delete this line, or the whole {target.kind}."


def _entry_removal(place: AuditPlace) -> str:
    if place.file.endswith("/manifest.json"):
        return f"Uninstall the extension `{place.name}` in the settings of {place.client}."
    return f"Delete the entry `{place.name}`." if place.name else "Stop using it."
