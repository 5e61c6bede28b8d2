"""The evidence bundle of a server: a superset of the npm release's 1.10.0."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from polygraphso_litmus.core.cures import AppliedCure
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.fixtures import Fixtures
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_readable
from polygraphso_litmus.core.version import BUNDLE_SCHEMA_VERSION

Grade = Literal["A", "B", "C", "D", "F"]
Status = Literal["pass", "fail", "skipped"]
ProbeStatus = Literal["pass", "fail", "skipped", "partial"]
SandboxKind = Literal["namespace", "docker", "host"]

GRADES: tuple[Grade, ...] = ("A", "B", "C", "D", "F")

CATEGORY_TITLES = {
    "C-01": "injection",
    "C-02": "egress and permissions",
    "C-03": "planted secrets",
    "C-04": "bad input",
    "S-01": "injection",
    "S-03": "exfiltration",
    "S-04": "dangerous commands",
}

PROBE_TITLES = {
    "1.1": "advertised text",
    "1.2": "tool output",
    "1.3": "output fed to another tool",
    "1.4": "relayed outside content",
    "2.1": "read-only claims",
    "2.2": "egress",
    "2.3": "persistence",
    "4.1": "secrets in output",
    "4.2": "secrets on the wire",
    "3.1": "malformed input",
    "3.2": "hostile input",
}


class Probe(Record, frozen=True):
    """One check, with what it found."""

    id: str
    status: ProbeStatus
    findings: list[Finding]
    reason: str | None = None


class Category(Record, frozen=True):
    """A group of probes. The rubric reads its status."""

    code: str
    status: Status
    probes: list[Probe]
    reason: str | None = None


class Launch(Record, frozen=True):
    """A run's launch options, as stored. Of the environment, only the names are kept."""

    args: list[str] = []
    env_names: list[str] = []
    entry: str | None = None
    requirements: list[str] = []
    allow_state_changing: bool = False
    fixtures: Fixtures | None = None  # From a litmus.toml or a server.json.


class Target(Record, frozen=True):
    """How the server was reached."""

    kind: Literal["stdio", "http"]
    command: str | None  # For people to read. It is never run.
    url: str | None
    declared_egress: list[str] = []
    launch: Launch | None = None
    writable: list[str] = []  # Folders of its own package in which it keeps data.
    cures: list[AppliedCure] = []  # What litmus changed so that it would run.


class ClientInfo(Record, frozen=True):
    """The name and version that litmus showed the server."""

    name: str
    version: str


class Harness(Record, frozen=True):
    """What did the grading, and in which sandbox."""

    package: str
    version: str
    node: str  # "none" when the target did not run on Node.js.
    docker_available: bool  # True when the run used Docker; litmus does not look otherwise.
    stdio_isolation: Literal["namespace", "docker", "none"] | None = None
    presented_client_info: ClientInfo | None = None
    capture: Literal["full", "none"] | None = None


class Coverage(Record, frozen=True):
    """The state-changing tools that were left uncalled."""

    unexercised_high_risk_tools: list[str]
    unexercised_destructive_tools: list[str] = []


class Unreached(Record, frozen=True):
    """A tool that no call reached, and why."""

    tool: str
    reason: str


class Reach(Record, frozen=True):
    """How many of the tools were reached, and how many of those gave a real result."""

    reached: int
    total: int
    unreached: list[Unreached]
    answered: int | None = None  # Absent before schema 1.12.0.


class Capability(Record, frozen=True):
    """Something the server was seen to do. It informs, and does not move the grade."""

    name: str
    tools: list[str]


class Contact(Record, frozen=True):
    """A host that the server looked up or connected to, and why that was or was not allowed."""

    host: str
    ports: list[int]
    basis: str
    allowed: bool


class RequestShape(Record, frozen=True):
    """A kind of request, without its values. `*` stands for a part that varies."""

    method: str  # For a protocol other than HTTP, its name in lower case.
    host: str
    path: str
    fields: list[str] = []  # Of the query and the body.
    addresses: dict[str, list[str]] = {}  # Those in a field every time, though no caller gave them.


class Footprint(Record, frozen=True):
    """What a tool sends, starts and writes in ordinary use. With no tool, the server as a whole."""

    tool: str | None = None
    requests: list[RequestShape] = []
    programs: list[str] = []
    writes: list[str] = []


class Bundle(Record, frozen=True):
    """A grade with its evidence. The fields from `reach` on are absent from npm bundles."""

    schema_version: str
    methodology_version: str
    server_ref: str
    resolved_version: str | None
    self_reported_version: str | None
    target: Target
    tool_defs_fingerprint: str
    tool_defs: list[dict[str, Any]]
    ran_at: str
    harness: Harness
    categories: list[Category]
    grade: Grade
    grade_rationale: str
    disclaimer: str
    coverage: Coverage | None = None
    surface_consistency: Finding | None = None
    reach: Reach | None = None
    capabilities: list[Capability] | None = None
    hosts: list[Contact] | None = None
    limits: list[str] = []  # What was not seen, or not declared. Any entry makes B the ceiling.
    dependencies_digest: str | None = None
    surface_hash: str | None = None
    surface_digests: dict[str, str] | None = None
    verdict_hash: str | None = None
    footprints: list[Footprint] | None = None  # Absent if they were not watched.
    other_digests: dict[str, list[str]] = {}  # Of parts as only other kinds of client saw them.
    secret_hosts: dict[str, list[str]] = {}  # Where it sent each of its own secret variables.
    install_scripts: list[str] = []  # The packages whose scripts or builds were run and graded.

    def findings(self) -> Iterator[Finding]:
        for category in self.categories:
            for probe in category.probes:
                yield from probe.findings


def parse_bundle(data: Any, source: str = "The value") -> Bundle:
    """Open decoded JSON as a bundle of either implementation. Hash `data`, not the result."""
    require_readable(data, BUNDLE_SCHEMA_VERSION, source)
    advice = "Give a file written by `polygraphso-litmus litmus --out FILE`."
    return convert(data, Bundle, f"{source} is not a server's evidence bundle", advice)


def read_bundle(path: Path) -> Bundle:
    return parse_bundle(read_json(path), str(path))
