"""What a server is allowed: what its grade saw it need, and what the user grants besides."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import astuple, replace

from polygraphso_litmus.core.bundle import Bundle, Contact, Grade, Launch
from polygraphso_litmus.core.cures import AppliedCure
from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.core.rubric import grade_ignoring, is_failing
from polygraphso_litmus.core.skill_bundle import SkillBundle
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.knowledge.hosts import registrable
from polygraphso_litmus.probes.secrets.redaction import STAND_IN

PROGRAM = "polygraphso-litmus"  # As clients and advice name it.
IsWaived = Callable[[Finding], bool]

_HOST_PATTERN = re.compile(
    r"(?P<host>(?:\*\.)?[a-z0-9_-]+(?:\.[a-z0-9_-]+)*|\[[0-9a-f:.]+\])(?::(?P<port>[0-9]{1,5}))?"
)
_TLS_PORT, _HTTP_PORT = 443, 80
_SANDBOX_PORTS = (1, 53)  # Its own listener and resolver.


class NotApprovedError(LitmusError):
    """The server is not the one that was graded, or its grade is failing."""

    exit_code = 1


class Grants(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What the user allows beyond the evidence. Each field is the values of one flag."""

    allow_host: list[str] = []
    read: list[str] = []
    write: list[str] = []
    pass_secret: list[str] = []
    secret_host: list[str] = []  # NAME=HOST
    waive: list[str] = []  # RULE, or RULE:TOOL

    def joined(self, more: "Grants") -> "Grants":
        lists = zip(self.__struct_fields__, astuple(self), astuple(more), strict=True)
        return Grants(**{name: list(dict.fromkeys([*a, *b])) for name, a, b in lists})

    def flags(self) -> list[str]:
        lists = zip(self.__struct_fields__, astuple(self), strict=True)
        pairs = ((name.replace("_", "-"), value) for name, values in lists for value in values)
        return [word for name, value in pairs for word in (f"--{name}", value)]

    def waives(self, finding: Finding) -> bool:
        return waiver_of(finding) in self.waive

    def secret_names(self) -> list[str]:
        return [*self.pass_secret, *(pair.partition("=")[0] for pair in self.secret_host)]

    def loopback_hosts(self) -> dict[int, str]:
        """The granted ports of this machine, each with the name that it was granted under."""
        places = map(split_pattern, self.allow_host)
        return {port: host for host, port in places if port and is_loopback(host)}

    def validate(self) -> None:
        for pattern in self.allow_host:
            host, port = split_pattern(pattern)
            if is_loopback(host) and port in (None, *_SANDBOX_PORTS):
                raise UsageError(
                    f"--allow-host {pattern} needs the port of one service, other than 1 and 53.",
                    "Write it like localhost:5432.",
                )
        for pair in self.secret_host:
            name, equals, pattern = pair.partition("=")
            if not (name and equals):
                raise UsageError("--secret-host needs a variable and a host.", "Write NAME=HOST.")
            split_pattern(pattern)
        if any("=" in name for name in self.pass_secret):
            raise UsageError(
                "--pass-secret takes only a name.", "Give its value with --server-env."
            )


class Approval(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """All that the guard needs to run one server. It holds no variable's value."""

    target: str  # A ref's key, a URL or a path.
    version: str | None = None
    grade: Grade
    verdict_hash: str | None = None
    waived: list[Finding] = []  # Without a waiver for each of these, the grade is failing.
    command: str | None = None  # Which of the package's commands was graded.
    args: list[str] = []  # As the user wrote them, without secrets.
    launch: Launch = Launch()  # As it was graded, among sample files.
    cures: list[AppliedCure] = []
    capabilities: dict[str, list[str]] = {}  # The tools seen to have each.
    hosts: list[str] = []  # Patterns. `<env:NAME>` is the host in that variable.
    secret_hosts: dict[str, list[str]] = {}
    data_folders: list[str] = []
    grants: Grants = Grants()
    surface: dict[str, list[str]] = {}  # The graded hashes of each part, such as `tool:search`.
    code: list[str] = []  # A local server's own files and folders.
    code_digest: str | None = None  # Of the source files among those.
    dependencies_digest: str | None = None
    dependencies: list[str] = []

    @property
    def pinned_target(self) -> str:
        is_pinned = self.version and is_package(self.target)
        return f"{self.target}@{self.version}" if is_pinned else self.target

    @property
    def is_pinned_by_digest(self) -> bool:
        """Whether `version` is the hash of all its code, as for an archive or a program."""
        return (self.version or "").startswith("sha256:")

    def names_of(self, kind: str) -> set[str]:
        """The names of the graded tools, or prompts."""
        parts = (part.partition(":") for part in self.surface)
        return {name for label, _, name in parts if label == kind}

    def require_waivers(self, is_waived: IsWaived) -> None:
        open_findings = [finding for finding in self.waived if not is_waived(finding)]
        if open_findings or (is_failing(self.grade) and not self.waived):
            raise _failing(self.target, self.grade, open_findings)


def approval_from(bundle: Bundle, is_waived: IsWaived) -> Approval:
    """Raises NotApprovedError for a D or an F that the waivers do not lift."""
    from polygraphso_litmus.probes.checks.hosts import FROM_CALLER
    from polygraphso_litmus.probes.checks.installs import DOWNLOAD

    _require_evidence(bundle)
    waived = findings_to_waive(bundle, bundle.server_ref, is_waived)
    passing = (FROM_CALLER.name, DOWNLOAD.name)  # Needed for one call, or only to install.
    contacts = (it for it in bundle.hosts or () if it.allowed and it.basis not in passing)
    hosts = [*bundle.target.declared_egress, *(p for it in contacts for p in _patterns_of(it))]
    surface = {part: [digest] for part, digest in (bundle.surface_digests or {}).items()}
    for part, digests in bundle.other_digests.items():
        surface[part] = [*surface.get(part, ()), *digests]
    return Approval(
        target=bundle.server_ref,
        version=bundle.resolved_version,
        grade=bundle.grade,
        verdict_hash=bundle.verdict_hash,
        waived=waived,
        command=bundle.target.command,
        launch=replace(bundle.target.launch or Launch(), allow_state_changing=False),
        cures=bundle.target.cures,
        capabilities={it.name: it.tools for it in bundle.capabilities or ()},
        hosts=sorted({it.strip().lower() for it in hosts if _has_one_owner(it)}),
        secret_hosts=bundle.secret_hosts,
        data_folders=bundle.target.writable,
        # Resources come and go with a server's data, so they are scanned as its answers are.
        surface={
            part: surface[part] for part in sorted(surface) if not part.startswith("resource")
        },
        dependencies_digest=bundle.dependencies_digest,
    )


def waiver_of(finding: Finding) -> str:
    """The value of --waive that covers it."""
    return ":".join(filter(None, (finding.rule or finding.kind, finding.tool)))


def pattern_for(host: str, port: int | None) -> str:
    name = f"[{host}]" if ":" in host else host
    return f"{name}:{port}" if port else name


def split_pattern(pattern: str) -> tuple[str, int | None]:
    """The host and port of `--allow-host`. Raises UsageError."""
    found = _HOST_PATTERN.fullmatch(pattern.lower())
    if not found or not 0 < int(found["port"] or 1) < 2**16:
        raise UsageError(
            f"{visible(pattern, 80)} is not a host.",
            "Write HOST, *.DOMAIN or [IPV6], with an optional :PORT.",
        )
    return found["host"].strip("[]"), int(found["port"]) if found["port"] else None


def _require_evidence(bundle: Bundle) -> None:
    from polygraphso_litmus.probes.evidence.verify import inconsistencies

    again = "Grade the server again, with `polygraphso-litmus litmus TARGET --out FILE`."
    if not bundle.surface_digests:
        raise UsageError(
            "The bundle does not list the hashes of what the server advertised.", again
        )
    if problems := inconsistencies(bundle):
        raise UsageError(f"The bundle contradicts itself. {problems[0]}", again)


def grade_with_waivers(bundle: Bundle | SkillBundle, is_waived: IsWaived) -> Grade:
    """The rubric's grade, as if the waived findings were absent."""
    from polygraphso_litmus.probes.checks.run import MAX_FINDINGS

    def are_waived(findings: Sequence[Finding]) -> bool:
        high = [finding for finding in findings if finding.severity == "high"]
        # A list of MAX_FINDINGS may have been cut, hiding findings that no waiver covers.
        return 0 < len(high) < MAX_FINDINGS and all(map(is_waived, high))

    return grade_ignoring(bundle, are_waived)


def findings_to_waive(
    bundle: Bundle | SkillBundle, name: str, is_waived: IsWaived
) -> list[Finding]:
    """The findings behind a failing grade. Raises NotApprovedError unless all are waived."""
    if not is_failing(bundle.grade):
        return []
    high = [finding for finding in bundle.findings() if finding.severity == "high"]
    if is_failing(grade_with_waivers(bundle, is_waived)):
        raise _failing(name, bundle.grade, [it for it in high if not is_waived(it)])
    brief = {
        (it.rule, it.tool, it.host): Finding(
            it.kind, "high", "", it.rule, tool=it.tool, host=it.host
        )
        for it in filter(is_waived, high)
    }
    return list(brief.values())


def _failing(target: str, grade: Grade, findings: list[Finding]) -> NotApprovedError:
    waivers = dict.fromkeys(visible(waiver_of(finding), 120) for finding in findings)
    flags = " ".join(f"--waive {shlex.quote(waiver)}" for waiver in waivers)
    advice = f"`audit` shows the findings. To accept them all the same, name it and add {flags}"
    return NotApprovedError(
        f"{target} is graded {grade}, which is failing.", advice if flags else ""
    )


def _patterns_of(contact: Contact) -> Iterator[str]:
    if STAND_IN.search(contact.host):  # The variable also says which port.
        yield contact.host
        return
    is_web = set(contact.ports) <= {_HTTP_PORT}  # Plain HTTP usually redirects to TLS.
    yield from (pattern_for(contact.host, port) for port in (*contact.ports, *[_TLS_PORT] * is_web))


def _has_one_owner(pattern: str) -> bool:
    """Anyone can get a host under `*.com`, or under a hosting service's domain."""
    if "*" not in pattern:
        return True
    found = _HOST_PATTERN.fullmatch(STAND_IN.sub("its.own.test", pattern.strip().lower()))
    return bool(found and registrable(found["host"].removeprefix("*.")))
