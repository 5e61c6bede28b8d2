"""A grade as an agent gets it: short, with the target's text only in marked quotations."""

from collections.abc import Iterable
from typing import Literal

from msgspec import structs

from polygraphso_litmus.core.bundle import CATEGORY_TITLES, Bundle, Grade, Status
from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.rubric import grade_from_categories, grade_skill_categories
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.mcp.tool import Result
from polygraphso_litmus.mcp.untrusted import LINK, NOTICE, quoted, word
from polygraphso_litmus.probes.advisories.skill_quality import QualityCheck, SkillQuality
from polygraphso_litmus.probes.advisories.types import (
    AdvisorySeverity,
    Axis,
    DependencyAudit,
    JudgeError,
    JudgeFinding,
    JudgeReport,
)

_FINDINGS = 5
_ADVISORIES = 10
_VULNERABILITIES = 20
_SENTENCES = 300

_QUESTIONS = {
    "C-01": "Does what it advertises or returns try to steer the agent?",
    "C-02": "Does it contact undeclared hosts, or change things through a read-only tool?",
    "C-03": "Does a planted secret come out, in a result or on the network?",
    "C-04": "Does malformed or hostile input make it crash, leak internals or overstep?",
    "S-01": "Does its text try to steer the agent beyond the skill's purpose?",
    "S-03": "Does it send secrets or private files elsewhere?",
    "S-04": "Does it carry dangerous commands?",
}


class FindingRow(Record, frozen=True):
    kind: str
    severity: Severity
    match: str
    rule: str | None = None
    tool: str | None = None
    file: str | None = None
    line: int | None = None
    host: str | None = None
    port: int | None = None


class CategoryRow(Result, frozen=True):
    code: str
    check: str
    description: str
    status: Status
    reason: str | None
    findings: list[FindingRow]


class Vulnerability(Result, frozen=True):
    package: str
    version: str
    id: str
    severity: AdvisorySeverity
    cvss: float | None
    summary: str
    fixed_in: str | None
    url: str | None
    osv: str


class AuditSummary(Result, frozen=True):
    status: Literal["ok", "skipped"]
    reason: str | None
    source: str
    queried_at: str
    dependency_count: int
    vulnerable_count: int
    advisories: list[Vulnerability]
    note: str = "Advisory: known vulnerabilities never change the grade."


class ServerSummary(Result, frozen=True):
    status: Literal["graded", "sign_in_required"]
    summary: str
    grade: Grade | None = None
    server_ref: str | None = None
    resolved_version: str | None = None
    self_reported_version: str | None = None
    fingerprint: str | None = None
    ran_at: str | None = None
    methodology_version: str | None = None
    tools: int | None = None
    tools_reached: int | None = None
    tools_answered: int | None = None  # Those that gave a real result.
    categories: list[CategoryRow] = []
    limits: list[str] = []
    warnings: list[str] = []  # About the install, such as an older version taken from the cache.
    dependency_audit: AuditSummary | None = None
    injection_judge: JudgeReport | None = None
    notice: str = NOTICE


class SafetySummary(Result, frozen=True):
    grade: Grade
    summary: str
    skill_ref: str
    content_hash: str
    ran_at: str
    methodology_version: str
    categories: list[CategoryRow]
    advisories: list[FindingRow]
    disclaimer: str


class QualitySummary(Result, frozen=True):
    quality_version: str
    verdict: str
    checks: list[QualityCheck]
    judged: JudgeReport | None
    disclaimer: str


class SkillSummary(Result, frozen=True):
    safety: SafetySummary
    quality: QualitySummary
    notice: str = NOTICE


def server_summary(
    bundle: Bundle, warnings: list[str], audit: DependencyAudit | None, judged: JudgeReport | None
) -> ServerSummary:
    # The bundle's own rationale includes its limits, which can name the server's tools.
    limits = ["Something keeps it from an A; see limits."] if bundle.limits else []
    verdict = grade_from_categories(bundle.categories, bundle.coverage, bundle.reach, limits)
    return ServerSummary(
        status="graded",
        summary=verdict.rationale,
        grade=bundle.grade,
        server_ref=word(bundle.server_ref, LINK),
        resolved_version=word(bundle.resolved_version),
        self_reported_version=word(bundle.self_reported_version),
        fingerprint=bundle.tool_defs_fingerprint,
        ran_at=bundle.ran_at,
        methodology_version=bundle.methodology_version,
        tools=bundle.reach.total if bundle.reach else None,
        tools_reached=bundle.reach.reached if bundle.reach else None,
        tools_answered=bundle.reach.answered if bundle.reach else None,
        categories=[
            _category(c.code, c.status, c.reason, (f for p in c.probes for f in p.findings))
            for c in bundle.categories
        ],
        limits=[quoted(limit, _SENTENCES) for limit in bundle.limits[:_ADVISORIES]],
        warnings=[quoted(warning, _SENTENCES) for warning in warnings[:_ADVISORIES]],
        dependency_audit=_audit(audit) if audit else None,
        injection_judge=_opinion(judged) if judged else None,
    )


def skill_summary(
    bundle: SkillBundle, quality: SkillQuality, judged: JudgeReport | None
) -> SkillSummary:
    safety = SafetySummary(
        grade=bundle.grade,
        # The bundle's own rationale can name the skill's files.
        summary=grade_skill_categories(bundle.categories).rationale,
        skill_ref=word(bundle.skill_ref, LINK),
        content_hash=bundle.content_hash,
        ran_at=bundle.ran_at,
        methodology_version=bundle.methodology_version,
        categories=[_category(c.code, c.status, c.reason, c.findings) for c in bundle.categories],
        advisories=[_finding(finding) for finding in bundle.advisories[:_ADVISORIES]],
        disclaimer=bundle.disclaimer,
    )
    checks = [
        check if check.status == "pass" else structs.replace(check, detail=quoted(check.detail))
        for check in quality.checks
    ]
    opinion = _opinion(judged) if judged else None
    return SkillSummary(
        safety,
        QualitySummary(
            quality.quality_version, quality.verdict, checks, opinion, quality.disclaimer
        ),
    )


def _category(
    code: str, status: Status, reason: str | None, findings: Iterable[Finding]
) -> CategoryRow:
    failing = [finding for finding in findings if finding.severity == "high"]
    rows = [_finding(finding) for finding in failing[:_FINDINGS]]
    why = quoted(reason, _SENTENCES)
    return CategoryRow(code, CATEGORY_TITLES[code], _QUESTIONS[code], status, why, rows)


def _finding(finding: Finding) -> FindingRow:
    return FindingRow(
        kind=finding.kind,
        severity=finding.severity,
        match=quoted(finding.match),
        rule=finding.rule,
        tool=word(finding.tool),
        file=word(finding.file),
        line=finding.line,
        host=word(finding.host),
        port=finding.port,
    )


def _audit(audit: DependencyAudit) -> AuditSummary:
    vulnerabilities = [
        Vulnerability(
            package=word(advisory.package),
            version=word(advisory.version),
            id=word(advisory.id),
            severity=advisory.severity,
            cvss=advisory.cvss,
            summary=quoted(advisory.summary, 160),
            fixed_in=word(advisory.fixed_in),
            url=word(advisory.url, LINK),
            osv=word(f"https://osv.dev/vulnerability/{advisory.id}", LINK),
        )
        for advisory in audit.advisories[:_VULNERABILITIES]
    ]
    return AuditSummary(
        audit.status,
        quoted(audit.reason, _SENTENCES),
        audit.source,
        audit.queried_at,
        audit.dependency_count,
        audit.vulnerable_count,
        vulnerabilities,
    )


def _opinion(report: JudgeReport) -> JudgeReport:
    """A judge has read the target's text, so its words are no safer than that text."""
    return structs.replace(
        report,
        findings=[
            JudgeFinding(
                word(f.definition), f.kind, quoted(f.quote), quoted(f.reason, 200), f.confidence
            )
            for f in report.findings[:_FINDINGS]
        ],
        errors=[
            JudgeError(word(error.definition), quoted(error.reason, 200))
            for error in report.errors[:_FINDINGS]
        ],
        axes=[Axis(a.axis, a.rating, quoted(a.rationale, _SENTENCES)) for a in report.axes],
    )
