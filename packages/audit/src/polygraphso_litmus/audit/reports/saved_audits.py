"""Opening saved audits for a report: one in full, or many as a team's."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.audit.engine.record import Audit, AuditFinding
from polygraphso_litmus.audit.engine.store import audit_folders, bundle_files, read_audit
from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.reports.saved import open_subject
from polygraphso_litmus.audit.reports.subject import Origin, Subject
from polygraphso_litmus.audit.reports.team import team_of
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.errors import UsageError


def report_of_audits(sources: Sequence[object], project: Path) -> Report | None:
    """None if the sources are no audits. Raises UsageError if only some are."""
    found = [_audits_in(source) for source in sources]
    if not any(found):
        return None
    if not all(found):
        raise UsageError("Audits and bundles cannot share a report.", "Make one of each.")
    audits = list(
        {folder or id(it): (it, folder) for some in found for it, folder in some}.values()
    )
    subjects = [
        _subject(audit, index, file)
        for audit, folder in audits
        for index, file in enumerate(bundle_files(audit, folder))
    ]
    if len(audits) == 1:
        return Report(subjects, project, audit=audits[0][0])
    names = [folder.name if folder else "machine" for _, folder in audits]
    machines = {
        name if names.count(name) == 1 else f"{name} {number}": audit
        for number, (name, (audit, _)) in enumerate(zip(names, audits, strict=True), 1)
    }
    return Report(subjects, project, team=team_of(machines))


def _audits_in(source: object) -> list[tuple[Audit, Path | None]]:
    """Each audit with its folder, which has its bundles and names its machine."""
    if isinstance(source, Audit):
        return [(source, None)]
    folders = audit_folders(Path(source)) if isinstance(source, str | os.PathLike) else []
    return [(read_audit(folder), folder.resolve()) for folder in folders]


def _subject(audit: Audit, index: int, bundle: Path | None) -> Subject:
    target = audit.targets[index]
    findings = [finding for finding in audit.findings if finding.target_index == index]
    places = (Origin(Path(it.file), it.line, it.name) for it in target.places if it.line)
    subject = Subject(
        kind=target.kind,
        name=target.name,
        grade=target.grade,
        summary=target.reason,
        findings=list(map(_placed, findings)),
        origin=next(places, None),
        verdict=target.verdict,
        unchecked=not target.checked,
        waived={position: it.waived for position, it in enumerate(findings) if it.waived},
    )
    try:
        saved = open_subject(bundle) if bundle else subject
    except UsageError as error:
        return replace(subject, warnings=[error.message])
    if (saved.kind, saved.grade) != (subject.kind, subject.grade):
        return replace(subject, warnings=["Its bundle has another grade, or is of another kind."])
    return replace(subject, evidence=saved.evidence, warnings=saved.warnings)


def _placed(it: AuditFinding) -> SetupFinding:
    return SetupFinding(
        it.rule,
        it.severity,
        it.message,
        it.rule,
        tool=it.tool,
        host=it.host,
        file=it.file,
        line=it.line,
        fix=it.fix,
    )
