"""Findings, and the rules that produce them."""

from typing import Any, Literal

from msgspec import Struct

from polygraphso_litmus.core.record import Record

Severity = Literal["low", "medium", "high"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


class Call(Record, frozen=True):
    """A JSON-RPC request that reproduces a finding."""

    method: str
    params: dict[str, Any]


class Finding(Record, frozen=True):
    """One thing seen. Only a high finding fails its probe. Its text is the target's: untrusted."""

    kind: str
    severity: Severity
    match: str
    rule: str | None = None  # Absent in the npm release's bundles.
    place: str | None = None  # Such as "description" or "result"; stable from run to run.
    offset: int | None = None  # In UTF-16 units.
    context: str | None = None
    tool: str | None = None
    file: str | None = None
    line: int | None = None
    host: str | None = None
    port: int | None = None
    first_bytes: str | None = None
    call: Call | None = None
    doubt: bool = False  # It does not fail, and makes B the ceiling.


class Rule(Struct, frozen=True, kw_only=True):
    """A kind of behaviour that litmus reports. `rules` and docs/rules.md are made from these."""

    id: str
    kind: str  # The npm release's name for this family of findings.
    severity: Severity  # The worst that the rule gives.
    summary: str
    remedy: str
    failing: str
    passing: str
    owasp: str | None = None  # OWASP MCP Top 10, such as "MCP03".

    def finding(self, match: str, severity: Severity | None = None, **where: Any) -> Finding:
        return Finding(self.kind, severity or self.severity, match, self.id, **where)
