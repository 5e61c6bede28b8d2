"""From findings to category statuses, and from those to a letter. The first matching row wins."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from msgspec.structs import replace

from polygraphso_litmus.core.bundle import (
    CATEGORY_TITLES,
    GRADES,
    Bundle,
    Category,
    Coverage,
    Grade,
    Probe,
    Reach,
    Status,
)
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.skill_bundle import SkillBundle, UnreadFile

SERVER_CATEGORIES = ("C-01", "C-02", "C-03", "C-04")
# The probe without which a category says nothing.
DECIDING_PROBE = {"C-01": "1.1", "C-02": "2.2", "C-03": "4.1", "C-04": "3.1"}
_TO_CHECK = "Findings for a person to check: {}."


class HasStatus(Protocol):
    """A category as the rubric reads it."""

    @property
    def code(self) -> str: ...
    @property
    def status(self) -> str: ...


class GradeResult(NamedTuple):
    """A letter, and the reason for it in a sentence or two."""

    grade: Grade
    rationale: str


def category_status(code: str, probes: Sequence[Probe]) -> Status:
    if any(probe.status == "fail" for probe in probes):
        return "fail"
    skipped = {probe.id for probe in probes if probe.status == "skipped"}
    return "skipped" if DECIDING_PROBE.get(code) in skipped else "pass"


def skill_category_status(
    code: str, findings: Iterable[Finding], unread: Iterable[UnreadFile]
) -> Status:
    if any(finding.severity == "high" for finding in findings):
        return "fail"
    return "skipped" if code == "S-04" and any(file.code for file in unread) else "pass"


def grade_from_categories(
    categories: Iterable[HasStatus | Mapping[str, Any]],
    coverage: Coverage | None = None,
    reach: Reach | None = None,
    limits: Sequence[str] = (),
) -> GradeResult:
    """Grade a server. `limits` are sentences on what the run could not see; any caps it at B."""
    categories = list(categories)
    statuses = _statuses(categories)
    if failure := _failure(statuses, ("C-01", "C-03"), ("C-02", "C-04")):
        return failure
    unverified = [code for code in SERVER_CATEGORIES if statuses.get(code) != "pass"]
    caps = [f"Not verified: {_titled(unverified)}."] if unverified else []
    if coverage and (uncalled := coverage.unexercised_high_risk_tools):
        caps.append(f"State-changing tools left uncalled: {len(uncalled)}.")
    if unverified and coverage and coverage.unexercised_destructive_tools:
        return GradeResult("C", " ".join([*caps, "At least one of them is destructive."]))
    if reach and reach.reached * 2 < reach.total:
        caps.append(f"Only {reach.reached} of {reach.total} tools were reached.")
    if doubts := sum(map(_doubts_in, categories)):
        caps.append(_TO_CHECK.format(doubts))
    if caps or limits:
        return GradeResult("B", " ".join(["Nothing failed.", *caps, *limits]))
    return GradeResult("A", "All four categories passed.")


def grade_skill_categories(
    categories: Iterable[HasStatus | Mapping[str, Any]], advisories: Iterable[Finding] = ()
) -> GradeResult:
    """Grade a skill. An advisory that is marked as a doubt makes B the ceiling."""
    statuses = _statuses(categories)
    if failure := _failure(statuses, ("S-01", "S-03"), ("S-04", "S-05")):
        return failure
    unverified = [code for code, status in statuses.items() if status != "pass"]
    caps = [f"Not verified: {_titled(unverified)}."] if unverified else []
    if doubts := sum(finding.doubt for finding in advisories):
        caps.append(_TO_CHECK.format(doubts))
    if caps:
        return GradeResult("B", " ".join(["Nothing failed.", *caps]))
    return GradeResult("A", "Every category passed.")


def grade_ignoring(
    bundle: Bundle | SkillBundle, is_ignored: Callable[[Sequence[Finding]], bool]
) -> Grade:
    """The grade that a bundle would have without the lists of findings that `is_ignored` picks."""
    if isinstance(bundle, SkillBundle):
        regraded = (
            replace(category, status=skill_category_status(category.code, (), bundle.unread))
            if is_ignored(category.findings)
            else category
            for category in bundle.categories
        )
        return grade_skill_categories(regraded, bundle.advisories).grade
    categories = []
    for category in bundle.categories:
        probes = [
            replace(p, status="pass") if is_ignored(p.findings) else p for p in category.probes
        ]
        categories.append(replace(category, status=category_status(category.code, probes)))
    return grade_from_categories(categories, bundle.coverage, bundle.reach, bundle.limits).grade


def is_worse(grade: Grade, than: Grade) -> bool:
    return GRADES.index(grade) > GRADES.index(than)


def is_failing(grade: Grade) -> bool:
    """Whether a command that gave this grade exits with 1."""
    return is_worse(grade, "C")


def _doubts_in(category: HasStatus | Mapping[str, Any]) -> int:
    if isinstance(category, Mapping):
        findings = (f for probe in category.get("probes", ()) for f in probe.get("findings", ()))
        return sum(bool(finding.get("doubt")) for finding in findings)
    probes = category.probes if isinstance(category, Category) else ()
    return sum(finding.doubt for probe in probes for finding in probe.findings)


def _statuses(categories: Iterable[HasStatus | Mapping[str, Any]]) -> dict[str, str]:
    return dict(
        (c["code"], c["status"]) if isinstance(c, Mapping) else (c.code, c.status)
        for c in categories
    )


def _failure(
    statuses: dict[str, str], fatal: tuple[str, ...], serious: tuple[str, ...]
) -> GradeResult | None:
    failed = sorted(code for code in fatal + serious if statuses.get(code) == "fail")
    if failed:
        return GradeResult("F" if set(failed) & set(fatal) else "D", f"Failed {_titled(failed)}.")
    if statuses.get(fatal[0]) != "pass":
        return GradeResult("F", f"{_titled(fatal[:1])} could not be checked.")
    return None


def _titled(codes: Iterable[str]) -> str:
    return ", ".join(f"{c} ({CATEGORY_TITLES[c]})" if c in CATEGORY_TITLES else c for c in codes)
