"""One graded or scanned thing, in the one shape that every report reads."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.findings import SEVERITIES, Finding
from polygraphso_litmus.core.skill_bundle import SkillBundle

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.types import Advisories
    from polygraphso_litmus.probes.evidence.catalog import CatalogScan

TargetKind = Literal["server", "skill", "plugin", "settings"]
Verdict = Literal["pass", "warn", "FAIL"]


class Origin(Struct, frozen=True):
    """Where a subject is set up: a line of a config, a local file or a skill's folder."""

    path: Path
    line: int | None = None
    name: str | None = None  # The config's key for it.


class Subject(Struct, frozen=True, kw_only=True):
    kind: TargetKind | Literal["catalog"]
    name: str
    grade: Grade | None  # None for a static scan, for settings, and for what could not be graded.
    summary: str
    findings: list[Finding] = []  # Worst first.
    notes: list[Finding] = []  # A skill's findings that do not move its grade.
    evidence: "Bundle | SkillBundle | CatalogScan | None" = None
    advisories: "Advisories | None" = None
    origin: Origin | None = None
    warnings: list[str] = []
    # The rest is set only by `audit` and `ci`.
    verdict: Verdict | None = None
    unchecked: bool = False  # It could not be run or read, or none of its tools was reached.
    waived: Mapping[int, str] = {}  # The reason, by index into `findings`.

    @classmethod
    def of_server(cls, bundle: Bundle, advisories: "Advisories | None" = None) -> "Subject":
        drift = [bundle.surface_consistency] if bundle.surface_consistency else []
        version = f"@{bundle.resolved_version}" if bundle.resolved_version else ""
        return cls(
            kind="server",
            name=bundle.server_ref + version,
            grade=bundle.grade,
            summary=bundle.grade_rationale,
            findings=worst_first([*bundle.findings(), *drift]),
            evidence=bundle,
            advisories=advisories,
            origin=_local(bundle.server_ref),
        )

    @classmethod
    def of_skill(cls, bundle: SkillBundle, advisories: "Advisories | None" = None) -> "Subject":
        return cls(
            kind="skill" if bundle.kind == "skill" else "plugin",
            name=bundle.skill_ref,
            grade=bundle.grade,
            summary=bundle.grade_rationale,
            findings=worst_first(list(bundle.findings())),
            notes=worst_first(bundle.advisories),
            evidence=bundle,
            advisories=advisories,
            origin=_local(bundle.skill_ref),
        )

    @classmethod
    def of_scan(cls, scan: "CatalogScan", advisories: "Advisories | None" = None) -> "Subject":
        outcome = "failed" if scan.status == "fail" else "passed"
        return cls(
            kind="catalog",
            name=scan.source,
            grade=None,
            summary=f"The static scan {outcome}. Nothing was run, so there is no grade.",
            findings=worst_first(scan.findings),
            evidence=scan,
            advisories=advisories,
            origin=_local(scan.source),
        )

    def failures(self) -> list[Finding]:
        """The high findings that no waiver covers."""
        numbered = enumerate(self.findings)
        return [one for n, one in numbered if one.severity == "high" and n not in self.waived]


def worst_first(findings: list[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))


def _local(ref: str) -> Origin | None:
    # Unlike Path.exists, this answers False for a name that no file could have.
    return Origin(Path(ref)) if os.path.exists(ref) else None
