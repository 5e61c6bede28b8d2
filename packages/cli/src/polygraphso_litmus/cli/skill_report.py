"""A skill's grade as text."""

from collections.abc import Iterator, Sequence

from polygraphso_litmus.cli.terminal import (
    SEVERITY_STYLES,
    STATUS_STYLES,
    labelled_lines,
    more_in_json,
    styled,
    styled_grade,
)
from polygraphso_litmus.core.bundle import CATEGORY_TITLES
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.advisories.skill_quality import SkillQuality
from polygraphso_litmus.probes.skills.rules import RULES as SKILL_RULES
from polygraphso_litmus.probes.text.rules import RULES as TEXT_RULES

_SHOWN = 20
_ADVISORY_TITLES = {
    True: "Check these yourself (they make B the ceiling):",
    False: "Advisories (they do not move the grade):",
}
_RULES = {rule.id: rule for rule in (*SKILL_RULES, *TEXT_RULES)}


def skill_lines(safety: SkillBundle, quality: SkillQuality) -> Iterator[str]:
    yield f"grade: {styled_grade(safety.grade)}"
    yield visible(safety.grade_rationale)
    yield ""
    yield f"{safety.kind + ':':7} {visible(safety.skill_ref)}"
    if safety.resolved_ref:
        yield f"commit: {safety.resolved_ref}"
    yield f"hash:   {safety.content_hash}"
    yield ""
    for category in safety.categories:
        status = styled(category.status, STATUS_STYLES[category.status])
        yield f"{category.code} {CATEGORY_TITLES[category.code]:<19} {status}"
        yield from _finding_lines(category.findings)
    for doubt, title in _ADVISORY_TITLES.items():
        if findings := [finding for finding in safety.advisories if finding.doubt == doubt]:
            yield f"\n{title}"
            yield from _finding_lines(findings)
    if safety.unread:
        yield "\nNot read:"
        for entry in sorted(safety.unread, key=lambda entry: not entry.code)[:_SHOWN]:
            cap = "; it may be code, so B is the ceiling" if entry.code else ""
            yield f"  {visible(entry.file)}: {entry.type}{cap}"
        yield from more_in_json(len(safety.unread) - _SHOWN)
    yield f"\nquality: {quality.verdict} (it does not move the grade)"
    for check in quality.checks:
        if check.status != "pass":
            yield f"  {check.status} {check.id}: {visible(check.detail)}"


def _finding_lines(findings: Sequence[Finding]) -> Iterator[str]:
    for finding in findings[:_SHOWN]:
        name = styled(finding.rule or finding.kind, SEVERITY_STYLES[finding.severity])
        rule = _RULES.get(finding.rule or "") if finding.severity == "high" else None
        source = finding.context or ""
        rows = {
            "evidence": visible(finding.match, 300),
            "source": finding.match not in source and visible(source, 200),
            "why": rule and rule.summary,
            "remedy": rule and rule.remedy,
        }
        yield f"  {name} at {visible(finding.file or '')}:{finding.line}"
        yield from labelled_lines(rows)
    yield from more_in_json(len(findings) - _SHOWN)
