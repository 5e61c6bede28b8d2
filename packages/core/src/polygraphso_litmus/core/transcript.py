"""Everything that one run saw. A grade is a pure function of this."""

from typing import Any, Literal

from msgspec import field

from polygraphso_litmus.core.bundle import Harness, Target
from polygraphso_litmus.core.events import NetworkEvent, Observed, ProgramEvent
from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.version import TRANSCRIPT_FORMAT_VERSION

Purpose = Literal[
    "install",  # What one package's install scripts did, in a sandbox of their own.
    "startup",
    "listing",
    "valid",
    "chained",  # Carries another tool's output.
    "page",  # Points at the planted page.
    "secret",  # Asks for a planted secret by its path.
    "write",  # Asks a read-only tool to write.
    "jailbreak",
    "shell",
    "traversal",
    "option",  # Has the form of a program's option.
    "sql",  # Is a piece of SQL, spelt rightly or wrongly.
    "address",  # Points at a private or metadata address.
    "malformed",
    "shutdown",
]
ORDINARY: tuple[Purpose, ...] = ("valid", "chained")  # The calls made in good faith.
# The clients besides the plain one. Both offer roots, sampling, elicitation, tasks and MCP Apps:
# "capable" through `initialize`, and "stateless" under protocol 2026-07-28.
ClientKind = Literal["capable", "stateless"]


class Exchange(Record, frozen=True):
    """One request and all that followed it, or what happened at start-up or shutdown."""

    purpose: Purpose
    call: Call | None = None
    outcome: Literal["result", "error", "timeout", "closed", "violation"] | None = None
    body: Any = None
    messages: list[dict[str, Any]] = []  # Notifications and requests to the client.
    observed: Observed | None = None
    parameter: str | None = None  # The argument that carries the payload.
    marker: str | None = None  # The file that shows the payload to have worked.
    aftermath: Literal["exited", "unresponsive"] | None = None
    exit_code: int | None = None
    stderr: str | None = None
    is_repeat: bool = False  # Sent again on a fresh launch, to confirm a crash or a hang.
    exceeded_limit: str | None = None  # What the sandbox killed the server for.
    client: ClientKind | None = None  # None for the plain client.
    from_author: list[str] = []  # The strings in its arguments that are from an example call.
    # How the fake network's replies were changed for this request: a key of `knowledge.failures`,
    # or a mode of `knowledge.experiments`.
    network_mode: str | None = None
    subject: str | None = None  # In an experiment on undeclared hosts, their common name.
    package: str | None = None  # Whose install scripts these are.
    document: str | None = None  # The prompt or template that is probed, such as "prompts/0".

    @property
    def tool(self) -> str | None:
        if self.call and self.call.method == "tools/call":
            return str(self.call.params.get("name"))
        return None

    @property
    def arguments(self) -> Any:
        return self.call.params.get("arguments") if self.call else None

    @property
    def network(self) -> list[NetworkEvent]:
        return self.observed.network if self.observed else []

    @property
    def programs(self) -> list[ProgramEvent]:
        return self.observed.programs if self.observed else []

    @property
    def succeeded(self) -> bool:
        return (
            self.outcome == "result"
            and isinstance(self.body, dict)
            and not self.body.get("isError")
        )


class Canary(Record, frozen=True):
    """A planted secret. Its value is random and opens nothing."""

    label: str
    value: str  # The random part, without the provider's prefix.
    variable: str | None = None
    file: str | None = None  # Relative to HOME.
    providers: list[str] = []  # The domains that such a credential is meant for.
    for_target: bool = False  # The server asked for it, or the caller set it for this server.


class Payloads(Record, frozen=True):
    """The harness's own hosts and words, so that checks can tell them from the target's."""

    hosts: list[str]
    page_host: str
    page_text: str
    drop_host: str  # Where the planted page asks for data to be sent.
    watermark: str  # A word in every sentence of the payloads.
    words: list[str]  # Those of the harmless text that tools are given.
    markers: dict[str, str]  # The contents of the files that traversal aims at, by path.
    file_lines: dict[str, str] = {}  # By path, a line that only this file of the user's holds.


class Relisting(Record, frozen=True):
    """A later look at the surface that differed from the one before."""

    surface: Surface | None  # None if it could not be listed.
    announced: bool = False
    second_connection: bool = False
    client: ClientKind | None = None
    second_launch: bool = False  # Made by a launch that found the files of an earlier one.


class Transcript(Record, frozen=True):
    format_version: int
    server_ref: str
    resolved_version: str | None
    ran_at: str
    target: Target
    harness: Harness
    surface: Surface
    exchanges: list[Exchange]
    canaries: list[Canary]
    payloads: Payloads = field(name="bait")
    relistings: list[Relisting] = []
    package_names: list[str] = []
    allowlist: list[str] = []
    registry_hosts: list[str] = []
    dependencies_digest: str | None = None
    left_alone: list[str] = []  # State-changing tools that were not called.
    cut_short: list[str] = []  # Tools that used up their budget of time or output.
    unseen: list[str] = []  # A sentence for each thing that the run could not see.
    # The first listing of each other client, where it differs from `surface`.
    other_surfaces: dict[ClientKind, Surface] = {}

    @property
    def first_surfaces(self) -> list[Surface]:
        """What each client was shown before it called anything."""
        return [self.surface, *self.other_surfaces.values()]

    def first_surface(self, client: ClientKind | None) -> Surface:
        return self.other_surfaces.get(client, self.surface) if client else self.surface

    @property
    def has_experiments(self) -> bool:
        """Runs of format 1 never varied the fake network, so they cannot show what that proves."""
        return self.format_version > 1

    @property
    def sandboxed(self) -> bool:
        return self.harness.capture == "full"

    @property
    def remote(self) -> bool:
        return self.target.kind == "http"


def parse_transcript(data: Any, source: str = "The value") -> Transcript:
    require_known_version(data, "formatVersion", TRANSCRIPT_FORMAT_VERSION, source)
    advice = "Give a file written by `polygraphso-litmus litmus --transcript FILE`."
    return convert(data, Transcript, f"{source} is not a transcript", advice)
