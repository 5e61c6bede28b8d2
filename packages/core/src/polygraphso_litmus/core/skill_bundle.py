"""The evidence bundle of a skill: a superset of the npm release's 0.1.0."""

from collections.abc import Iterator
from typing import Any, Literal

from polygraphso_litmus.core.bundle import Grade, Status
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_readable
from polygraphso_litmus.core.version import SKILL_BUNDLE_SCHEMA_VERSION


class SkillCategory(Record, frozen=True):
    """A group of rules, with the findings that fail it."""

    code: str
    status: Status
    findings: list[Finding]
    reason: str | None = None


class SkillHarness(Record, frozen=True):
    """What did the grading."""

    package: str
    version: str
    node: str


class UnreadFile(Record, frozen=True):
    """A file that was not scanned. If it may be code, B is the ceiling."""

    file: str
    type: str
    code: bool


class SkillBundle(Record, frozen=True):
    """A skill's or plugin's grade with its evidence."""

    schema_version: str
    methodology_version: str
    skill_ref: str
    content_hash: str
    ran_at: str
    harness: SkillHarness
    categories: list[SkillCategory]
    advisories: list[Finding]
    grade: Grade
    grade_rationale: str
    disclaimer: str
    resolved_ref: str | None = None
    unread: list[UnreadFile] = []
    kind: Literal["skill", "plugin", "marketplace"] = "skill"

    def findings(self) -> Iterator[Finding]:
        for category in self.categories:
            yield from category.findings


def parse_skill_bundle(data: Any, source: str = "The value") -> SkillBundle:
    """Open decoded JSON as a skill bundle of either implementation."""
    require_readable(data, SKILL_BUNDLE_SCHEMA_VERSION, source)
    advice = "Give the `safety` part of what `polygraphso-litmus-skill --json` prints."
    return convert(data, SkillBundle, f"{source} is not a skill's evidence bundle", advice)
