"""Advisories as text, set apart from the grade."""

from collections import Counter

from polygraphso_litmus.cli.terminal import styled
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.wording import counted, listed
from polygraphso_litmus.probes.advisories.types import (
    Advisories,
    DependencyAdvisory,
    DependencyAudit,
    JudgeError,
    JudgeFinding,
    JudgeReport,
)

_MOST_ADVISORIES = 20
_MOST_NAMES = 5
_SEVERITY_STYLES = {"critical": "red", "high": "red", "moderate": "yellow"}
_APART = "advisory, not part of the grade"


def advisory_lines(advisories: Advisories) -> list[str]:
    """One block for each advisory that was asked for, each after a blank line."""
    lines = []
    if advisories.dependency_audit:
        lines += ["", *_audit_lines(advisories.dependency_audit)]
    if advisories.judge:
        lines += ["", *_judge_lines(advisories.judge)]
    return lines


def _audit_lines(audit: DependencyAudit) -> list[str]:
    title = f"→ {styled('dependency audit', 'bold')} ({_APART}):"
    if audit.status == "skipped":
        return [f"{title} skipped. {visible(audit.reason or '', 400)}"]
    packages = counted(audit.dependency_count, "package")
    if audit.advisories:
        found = counted(len(audit.advisories), "advisory", "advisories")
        counts = Counter(advisory.severity for advisory in audit.advisories)
        split = ", ".join(f"{count} {severity}" for severity, count in counts.items())
        outcome = f"{found} ({split}) in {audit.vulnerable_count} of {packages}"
    else:
        outcome = f"no known advisories in {packages}"
    lines = [f"{title} {outcome}", f"  from {visible(audit.source)} at {audit.queried_at}"]
    if audit.reason:
        lines.append(f"  {styled('incomplete:', 'yellow')} {visible(audit.reason, 600)}")
    for advisory in audit.advisories[:_MOST_ADVISORIES]:
        lines += _dependency_lines(advisory)
    if (more := len(audit.advisories) - _MOST_ADVISORIES) > 0:
        lines.append(f"  and {more} more; --advisories FILE saves them all")
    return lines


def _dependency_lines(advisory: DependencyAdvisory) -> list[str]:
    severity = styled(f"{advisory.severity:<8}", _SEVERITY_STYLES.get(advisory.severity, "dim"))
    facts = [f"{advisory.package}@{advisory.version}", advisory.id]
    if advisory.cvss is not None:
        facts.append(f"CVSS {advisory.cvss:.1f}")
    if advisory.fixed_in:
        facts.append(f"fixed in {advisory.fixed_in}")
    below = [visible(text, 200) for text in (advisory.summary, advisory.url) if text]
    return [f"  {severity} {visible('  '.join(facts), 300)}", *(" " * 11 + text for text in below)]


def _judge_lines(report: JudgeReport) -> list[str]:
    judged = report.definition_count - len(report.errors)
    total = counted(report.definition_count, "definition")
    found = counted(len(report.findings), "finding")
    outcome = f"{found}; {judged} of {total} judged" if judged else "nothing was judged"
    lines = [
        f"→ {styled('judge', 'bold')} ({_APART}): {outcome}",
        f"  the opinion of {visible(report.judge, 200)}",
    ]
    for axis in report.axes:
        lines.append(f"  {axis.axis}: {axis.rating}. {visible(axis.rationale, 300)}")
    for finding in report.findings:
        lines += _finding_lines(finding)
    lines += _error_lines(report.errors)
    if report.escalate:
        lines.append(f"  {styled('escalate:', 'yellow')} have a person read the unsure findings")
    return lines


def _finding_lines(finding: JudgeFinding) -> list[str]:
    where = visible(finding.definition, 100)
    return [
        f"  advisory: {finding.kind} in {where} ({finding.confidence} confidence)",
        f'    "{visible(finding.quote, 300)}"',
        f"    {visible(finding.reason, 400)}",
    ]


def _error_lines(errors: list[JudgeError]) -> list[str]:
    """One line for each cause, since an outage fails every definition in the same way."""
    by_reason: dict[str, list[str]] = {}
    for error in errors:
        by_reason.setdefault(error.reason, []).append(visible(error.definition, 60))
    lines = []
    for reason, names in by_reason.items():
        where = listed(names, _MOST_NAMES)
        lines.append(f"  {styled('judge error', 'yellow')} for {where}: {visible(reason, 500)}")
    return lines
