"""Which probe found what in which tool."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from polygraphso_litmus.core.bundle import Bundle, Probe

Cell = Literal["fail", "concern", "clean", "partial", "unreached", "skipped"]

# These read what a tool advertises, so they need no call.
_STATIC_PROBES = ("1.1", "2.1")


class Row(Struct, frozen=True):
    tool: str | None  # None for what belongs to no tool, such as start-up and instructions.
    unreached: str | None  # The reason.
    cells: list[Cell]


def tool_grid(bundle: Bundle) -> list[Row]:
    """A row for each tool and a cell for each probe, the rows that need attention first."""
    probes = [probe for category in bundle.categories for probe in category.probes]
    severities: dict[tuple[str | None, str], set[str]] = defaultdict(set)
    for probe in probes:
        for finding in probe.findings:
            if finding.severity != "low":
                severities[finding.tool, probe.id].add(finding.severity)
    uncalled = bundle.coverage.unexercised_high_risk_tools if bundle.coverage else []
    reasons: dict[str | None, str] = dict.fromkeys(uncalled, "not called, as it may change state")
    reasons |= {one.tool: one.reason for one in bundle.reach.unreached} if bundle.reach else {}
    tools = [str(tool.get("name")) for tool in bundle.tool_defs]
    rows = [
        Row(
            tool,
            reasons.get(tool),
            [
                _cell(probe, severities.get((tool, probe.id), set()), tool in reasons)
                for probe in probes
            ],
        )
        for tool in dict.fromkeys([*tools, *(tool for tool, _ in severities)])
    ]
    return sorted(
        rows,
        key=lambda row: ("fail" not in row.cells, "concern" not in row.cells, not row.unreached),
    )


def _cell(probe: Probe, severities: set[str], unreached: bool) -> Cell:
    if severities:
        return "fail" if "high" in severities else "concern"
    if probe.status == "skipped":
        return "skipped"
    if unreached and probe.id not in _STATIC_PROBES:
        return "unreached"
    return "partial" if probe.status == "partial" else "clean"
