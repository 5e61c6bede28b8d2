"""An audit as it is printed, saved and given to programs. Its text is untrusted.

Paths start at the project's repository, or else at `~`. No secret of a config is in it.
"""

from polygraphso_litmus.audit.reports.subject import TargetKind, Verdict
from polygraphso_litmus.audit.rules.combinations import Combination
from polygraphso_litmus.audit.rules.declared import Verb
from polygraphso_litmus.core.bundle import Grade
from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.core.record import Record

AUDIT_FORMAT_VERSION = 1


class _Explicit(Record, frozen=True, omit_defaults=False):
    """Every field is written, so that a reader need not know the defaults."""


class AuditPlace(_Explicit, frozen=True):
    """Where a target is set up."""

    file: str
    line: int | None
    name: str | None  # The config's key for a server, or a plugin's name.
    client: str | None


class AuditedTarget(_Explicit, frozen=True, kw_only=True):
    """A server, skill, plugin or settings file that an audit found."""

    kind: TargetKind
    name: str
    clients: list[str]
    grade: Grade | None  # None for settings, and for what could not be graded.
    checked: bool
    verdict: Verdict
    reason: str
    places: list[AuditPlace]
    args: list[str] = []
    version: str | None = None
    content_hash: str | None = None
    capabilities: list[str] = []
    hosts: list[str] = []
    reused: bool = False  # Its grade is that of an earlier audit.
    bundle: str | None = None  # In a saved audit, the file that holds its evidence.

    @property
    def label(self) -> str:
        """What its user calls it."""
        return next((place.name for place in self.places if place.name), self.name)


class AuditFinding(_Explicit, frozen=True, kw_only=True):
    """Something to know about a target, at the line where it can be changed."""

    rule: str
    severity: Severity
    file: str
    line: int
    message: str
    fix: str
    target: str
    target_index: int
    tool: str | None = None
    host: str | None = None
    waived: str | None = None  # The waiver's reason.


class AuditAction(_Explicit, frozen=True):
    """One thing to do, with the findings that it settles."""

    verb: Verb
    severity: Severity
    title: str
    findings: list[AuditFinding]


class Audit(_Explicit, frozen=True, kw_only=True):
    """What is set up in a project or on a machine, and what to do about it."""

    format_version: int
    ran_at: str
    static: bool
    passed: bool
    actions: list[AuditAction]  # The most urgent first.
    targets: list[AuditedTarget]
    findings: list[AuditFinding]  # The worst first.
    combinations: list[Combination] = []
    warnings: list[str] = []
