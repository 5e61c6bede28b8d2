"""The part of a bundle that stays the same when a server's outputs vary."""

from typing import NamedTuple

from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.canonical import canonical_hash


class FindingKey(NamedTuple):
    probe: str
    rule: str
    severity: str
    tool: str
    place: str

    def __str__(self) -> str:
        location = " ".join(
            filter(None, (self.tool and f"in {self.tool}", self.place and f"at {self.place}"))
        )
        return f"{self.rule} ({self.severity}, probe {self.probe}) {location}".strip()


def finding_keys(bundle: Bundle) -> set[FindingKey]:
    """A host may be contacted or a file written on a timer, so the tool is then left out."""
    return {
        FindingKey(
            probe.id,
            finding.rule or finding.kind,
            finding.severity,
            "" if finding.host or finding.file else finding.tool or "",
            finding.place or finding.host or "",
        )
        for category in bundle.categories
        for probe in category.probes
        for finding in probe.findings
    }


def statuses(bundle: Bundle) -> dict[str, str]:
    """By category code and probe id."""
    found: dict[str, str] = {}
    for category in bundle.categories:
        found[category.code] = category.status
        found |= {probe.id: probe.status for probe in category.probes}
    return found


def verdict_hash(bundle: Bundle) -> str:
    return canonical_hash(
        {
            "fingerprint": bundle.tool_defs_fingerprint,
            "grade": bundle.grade,
            "statuses": statuses(bundle),
            "findings": sorted(finding_keys(bundle)),
        }
    )
