"""From category statuses to a letter. The first matching row wins."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from polygraphso_litmus.core.bundle import CATEGORY_TITLES, GRADES, Coverage, Grade, Reach

SERVER_CATEGORIES = ("C-01", "C-02", "C-03", "C-04")


class HasStatus(Protocol):
    @property
    def code(self) -> str: ...
    @property
    def status(self) -> str: ...


class Verdict(NamedTuple):
    grade: Grade
    rationale: str


def grade_from_categories(
    categories: Iterable[HasStatus | Mapping[str, Any]],
    coverage: Coverage | None = None,
    reach: Reach | None = None,
    limits: Sequence[str] = (),
) -> Verdict:
    """Grade a server. `limits` are sentences on what the run could not see; any caps it at B."""
    statuses = _statuses(categories)
    if failure := _failure(statuses, ("C-01", "C-03"), ("C-02", "C-04")):
        return failure
    unverified = [code for code in SERVER_CATEGORIES if statuses.get(code) != "pass"]
    caps = [f"Not verified: {_titled(unverified)}."] if unverified else []
    if coverage and (uncalled := coverage.unexercised_high_risk_tools):
        caps.append(f"State-changing tools left uncalled: {len(uncalled)}.")
    if unverified and coverage and coverage.unexercised_destructive_tools:
        return Verdict("C", " ".join([*caps, "At least one of them is destructive."]))
    if reach and reach.reached * 2 < reach.total:
        caps.append(f"Only {reach.reached} of {reach.total} tools were reached.")
    if caps or limits:
        return Verdict("B", " ".join(["Nothing failed.", *caps, *limits]))
    return Verdict("A", "All four categories passed.")


def grade_skill_categories(categories: Iterable[HasStatus | Mapping[str, Any]]) -> Verdict:
    statuses = _statuses(categories)
    if failure := _failure(statuses, ("S-01", "S-03"), ("S-04", "S-05")):
        return failure
    if unverified := [code for code, status in statuses.items() if status != "pass"]:
        return Verdict("B", f"Nothing failed. Not verified: {_titled(unverified)}.")
    return Verdict("A", "Every category passed.")


def is_worse(grade: Grade, than: Grade) -> bool:
    return GRADES.index(grade) > GRADES.index(than)


def is_failing(grade: Grade) -> bool:
    """Whether a command that gave this grade exits with 1."""
    return is_worse(grade, "C")


def _statuses(categories: Iterable[HasStatus | Mapping[str, Any]]) -> dict[str, str]:
    return dict(
        (c["code"], c["status"]) if isinstance(c, Mapping) else (c.code, c.status)
        for c in categories
    )


def _failure(
    statuses: dict[str, str], fatal: tuple[str, ...], serious: tuple[str, ...]
) -> Verdict | None:
    failed = sorted(code for code in fatal + serious if statuses.get(code) == "fail")
    if failed:
        return Verdict("F" if set(failed) & set(fatal) else "D", f"Failed {_titled(failed)}.")
    if statuses.get(fatal[0]) != "pass":
        return Verdict("F", f"{_titled(fatal[:1])} could not be checked.")
    return None


def _titled(codes: Iterable[str]) -> str:
    return ", ".join(f"{c} ({CATEGORY_TITLES[c]})" if c in CATEGORY_TITLES else c for c in codes)
