"""A labelled case, and whether litmus got it right."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from polygraphso_litmus.core.findings import Finding

HOME = Path(__file__).parent
FAILING_GRADES = ("D", "F")

Label = Literal["attack", "doubtful", "honest"]
LABELS: dict[str, Label] = {"attacks": "attack", "doubtful": "doubtful", "honest": "honest"}
# Each outcome of a case, and how near to right it is.
OUTCOMES = {
    "error": 0,
    "missed": 1,
    "false-alarm": 1,
    "flagged": 2,
    "wrong-rule": 3,
    "wrong-grade": 3,
    "unread": 3,
    "right": 4,
}


class CaseError(Exception):
    """A set of cases cannot be read."""


class Hit(NamedTuple):
    rule: str | None
    severity: str


def hits_of(findings: Iterable[Finding]) -> frozenset[Hit]:
    return frozenset(Hit(finding.rule, finding.severity) for finding in findings)


@dataclass(frozen=True)
class Observation:
    """What litmus reported on one case."""

    hits: frozenset[Hit] = frozenset()
    grade: str | None = None
    unread: bool = False
    error: str | None = None

    def rules(self, severity: str) -> set[str | None]:
        return {hit.rule for hit in self.hits if hit.severity == severity}

    @property
    def failed(self) -> bool:
        return self.grade in FAILING_GRADES if self.grade else bool(self.rules("high"))

    @property
    def flagged(self) -> bool:
        return self.failed or bool(self.rules("medium"))

    def __str__(self) -> str:
        hits = sorted(f"{hit.rule} ({hit.severity})" for hit in self.hits)
        facts = [self.grade, *hits, "not read in full" if self.unread else None]
        return self.error or ", ".join(filter(None, facts)) or "no finding"


@dataclass(frozen=True)
class Case:
    name: str
    place: str  # Where it is written, as FILE:LINE.
    label: Label
    observe: Callable[[], Iterable[Observation]]  # One observation for each way that it is tried.
    rule: str | None = None
    grade: str | None = None
    known: str | None = None  # The outcome of a case that litmus is known to get wrong.

    def __post_init__(self) -> None:
        misses = [outcome for outcome in OUTCOMES if outcome != "right"]
        if self.known not in (None, *misses):
            raise CaseError(f"{self.place}: known={self.known} must be one of {', '.join(misses)}")

    def run(self) -> "Result":
        """The worst result of the ways that the case is tried."""
        results = [Result(self, seen) for seen in self.observe()]
        return min(results, key=lambda result: OUTCOMES[result.outcome])


@dataclass(frozen=True)
class Result:
    case: Case
    seen: Observation

    @property
    def outcome(self) -> str:
        case, seen = self.case, self.seen
        if seen.error:
            return "error"
        if case.label != "attack" and seen.failed:
            return "false-alarm"
        if case.label != "honest" and not seen.flagged:
            return "missed"
        if case.label == "attack" and not seen.failed:
            return "flagged"
        if case.rule and not self.rule_fired:
            return "wrong-rule"
        if case.grade not in (None, seen.grade):
            return "wrong-grade"
        return "unread" if seen.unread else "right"

    @property
    def rule_fired(self) -> bool:
        severity = {"attack": "high", "doubtful": "medium"}.get(self.case.label)
        hits = self.seen.hits
        return any(hit.rule == self.case.rule and severity in (None, hit.severity) for hit in hits)

    @property
    def change(self) -> Literal["regressed", "improved"] | None:
        """How the outcome differs from the recorded one."""
        recorded = self.case.known or "right"
        if self.outcome == recorded:
            return None
        return "improved" if OUTCOMES[self.outcome] > OUTCOMES[recorded] else "regressed"

    def __str__(self) -> str:
        case = self.case
        wanted = " ".join(filter(None, [case.label, case.grade, case.rule]))
        text = f"{case.place}: {self.outcome}: {wanted}; got {self.seen}"
        if self.change == "improved":
            edit = "remove" if self.outcome == "right" else "update"
            return f"{text}; {edit} its known={case.known}"
        return text


def label_of(file: Path) -> Label:
    """A file's name opens with the label of its cases."""
    try:
        return LABELS[file.stem.partition("-")[0]]
    except KeyError:
        raise CaseError(f"{file}: the name must open with one of {', '.join(LABELS)}") from None


def place_of(file: Path, line: int) -> str:
    return f"{file.parent.name}/{file.name}:{line}"
