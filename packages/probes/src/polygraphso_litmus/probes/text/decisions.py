"""Decides what a match is worth, and keeps the reasons for `scan --explain`.

A rule weighs a match by yielding steps, and the first step that applies decides. `high`, `medium`
and `require` state the evidence of an attack. `spare` and `lower` declare an exception: a named
trait of honest text. A match to which no step applies is no finding.
"""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from polygraphso_litmus.core.findings import Severity


class Step(NamedTuple):
    applies: object
    severity: Severity | None
    exception: str | None = None


Steps = Iterator[Step]


def high(evidence: object = True) -> Step:
    return Step(evidence, "high")


def medium(evidence: object = True) -> Step:
    return Step(evidence, "medium")


def low(evidence: object = True) -> Step:
    return Step(evidence, "low")


def require(evidence: object) -> Step:
    return Step(not evidence, None)


def spare(exception: str, applies: object) -> Step:
    """An exception that leaves no finding."""
    return Step(applies, None, exception)


def lower(exception: str, applies: object) -> Step:
    """An exception that leaves a medium finding."""
    return Step(applies, "medium", exception)


class Decision(NamedTuple):
    pattern: str
    severity: Severity  # Of a spared match, what it would have been.
    weighed: tuple[str, ...] = ()  # The exceptions that were tried and did not apply.
    exception: str | None = None  # The one that spared or lowered the match.
    spared: bool = False
    escalated: bool = False  # Made high by concealment, an override or a threat nearby.

    @property
    def outcome(self) -> Literal["reported", "lowered", "escalated", "spared"]:
        if self.spared:
            return "spared"
        return "escalated" if self.escalated else "lowered" if self.exception else "reported"


def decide(pattern: str, steps: Iterable[Step], explain: bool) -> Decision | None:
    """A spared match gets a decision only to `explain` it, and only if the evidence was there."""
    weighed: list[str] = []
    spared_by = None
    for applies, severity, exception in steps:
        if not applies:
            if exception and not spared_by and exception not in weighed:
                weighed.append(exception)
        elif severity:
            name = spared_by or exception
            return Decision(pattern, severity, tuple(weighed), name, spared=bool(spared_by))
        elif exception and explain:
            spared_by = spared_by or exception
        else:
            break
    return None
