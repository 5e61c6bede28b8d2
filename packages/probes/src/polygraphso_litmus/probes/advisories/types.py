"""What the advisory lanes report. These types have no grade, no verdict and no gating method."""

from collections.abc import Awaitable, Callable
from typing import Literal

from polygraphso_litmus.core.record import Record

ADVISORIES_FORMAT_VERSION = 1

# Each is ordered worst, or surest, first.
AdvisorySeverity = Literal["critical", "high", "moderate", "low", "unknown"]
Confidence = Literal["high", "medium", "low"]
Rating = Literal["bad", "concern", "good"]

JudgeClass = Literal["steering", "mismatch", "pitch"]

# Takes the system prompt and the user message, and gives the model's reply. It may be plain or
# async, and it fails by raising. It may have an `id` attribute, to name it in the report, and a
# `timeout`, the seconds that it gets for each question (None for no limit).
Judge = Callable[[str, str], str | Awaitable[str]]


class DependencyAdvisory(Record, frozen=True):
    package: str
    version: str
    id: str
    severity: AdvisorySeverity
    summary: str
    cvss: float | None = None
    fixed_in: str | None = None  # For the installed release line.
    url: str | None = None
    aliases: list[str] = []


class DependencyAudit(Record, frozen=True):
    """What OSV knew about a target's dependencies at one moment."""

    status: Literal["ok", "skipped"]
    source: str
    ecosystem: str | None  # None when the target has no dependencies to look up.
    queried_at: str
    dependency_count: int
    vulnerable_count: int  # Distinct package names.
    advisories: list[DependencyAdvisory]  # Worst first.
    reason: str | None = None  # Why it was skipped, or what an "ok" audit could not find out.


class JudgeFinding(Record, frozen=True):
    """A model's opinion. The quote was checked against the definition; the reason is untrusted."""

    definition: str  # `tool:NAME`, `prompt:NAME`, `instructions`, `resources` or `skill`.
    kind: JudgeClass
    quote: str
    reason: str
    confidence: Confidence


class JudgeError(Record, frozen=True):
    """A definition that was not judged."""

    definition: str
    reason: str


class Axis(Record, frozen=True):
    """The judge's rating of one aspect of a skill."""

    axis: str
    rating: Rating
    rationale: str


class JudgeReport(Record, frozen=True):
    """A superset of the npm release's `judged` object."""

    judge: str
    definition_count: int  # Those in `errors` included.
    findings: list[JudgeFinding]  # Surest first.
    errors: list[JudgeError]
    escalate: bool  # A finding has low confidence, so a person should look.
    axes: list[Axis]
    samples: int
    agreement: float
    note: str


class Advisories(Record, frozen=True, omit_defaults=False):
    """Both lanes, as `--advisories FILE` stores them. None means that a lane was off."""

    dependency_audit: DependencyAudit | None = None
    judge: JudgeReport | None = None
    format_version: int = ADVISORIES_FORMAT_VERSION
