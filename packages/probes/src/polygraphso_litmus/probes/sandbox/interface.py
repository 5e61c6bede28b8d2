"""The seam between the harness and wherever a target's code runs.

A back end runs one-off steps for staging and opens sessions for grading. It holds no rule: it
returns bounded observations. Whatever comes out of it is untrusted. Leaving a context, also by
cancellation, ends every process and removes every file and container that it made.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.events import Observed, ReplyRule


class Mount(Struct, frozen=True):
    """A host folder, or one file, that a step or target may see."""

    source: Path
    at: str  # Where a sandbox shows it. Ask `Backend.path_of`: the host shows it at `source`.
    writable: bool = False  # A step's folder only. `source` has the changes when the step returns.
    hidden: Sequence[str] = ()  # Files and folders, relative to `source`, that appear empty.


class Step(Struct, frozen=True, kw_only=True):
    """One staging command. `node`, `npm`, `python3`, `uv` and `git` are on its PATH."""

    argv: Sequence[str]
    mounts: Sequence[Mount] = ()
    cwd: str | None = None
    env: Mapping[str, str] = {}  # Added to a minimal environment; never on a command line.
    # With the host's network, proxies and CAs. Only for tools that run no package code.
    network: bool = False
    timeout: float = 600


class StepResult(Struct, frozen=True):
    exit_code: int | None  # None if the step ran out of time.
    stdout: str  # Up to 16 MiB.
    log: str  # The end of stdout and stderr together.


class World(Struct, frozen=True, kw_only=True):
    """What a target finds around it."""

    files: Mapping[str, bytes] = {}  # By path relative to HOME; a path ending in "/" is a folder.
    pages: Mapping[str, str] = {}  # The fake network's HTML for a host and its subdomains.
    replies: Sequence[ReplyRule] = ()  # For the whole session. The first that matches wins.
    # The scripts that fill each database, by service. The first is run again if its data is lost.
    seeds: Mapping[str, Sequence[str]] = {}
    mounts: Sequence[Mount] = ()


class TargetProcess(Protocol):
    """A running target. Its stderr is drained all the time, so it never blocks there."""

    @property
    def exceeded_limit(self) -> str | None:
        """The limit that it was killed for, such as "2048 MiB of memory". Final after `wait`."""

    async def cpu_wait(self) -> float:
        """Seconds so far that it was ready to run, but other work or a quota had the CPUs.

        The time that a database took to start counts too.
        Each call takes a sample, so compare two calls about a second apart. It stays 0 where the
        system keeps no such figure.
        """

    async def write(self, data: bytes) -> None:
        """Send to its stdin. Raises ConnectionError once that is closed."""

    async def read(self) -> bytes:
        """The next chunk of its stdout; empty at the end. Unread output is not piled up."""

    def stderr_tail(self) -> str:
        """The last 16 KiB of its stderr."""

    async def wait(self) -> int:
        """Its exit code, 128 + N for signal N. By then `stderr_tail` is complete."""

    async def finish(self, timeout: float) -> StepResult:
        """Let it run to its end with no input."""

    async def stop(self, grace: float = 0) -> None:
        """Close its stdin, give it up to `grace` seconds to exit, then kill it and its children."""


class Session(Protocol):
    """One world with one fake network. Its files last from one launch to the next."""

    @property
    def home(self) -> str:
        """HOME as the target sees it: the constant above, or a temporary folder on the host."""

    async def launch(
        self, argv: Sequence[str], env: Mapping[str, str], scratch: Sequence[str] = ()
    ) -> TargetProcess:
        """Start a program in the working directory. `env` never shows in a process list.

        From this launch on, each `scratch` folder is a writable copy of itself, unwatched. One that
        is too large, or is not a real folder inside a mount, stays as it is, as all do on the host.
        """

    async def observe(self) -> Observed:
        """Whatever happened since the last call, including all that the target has done by now.

        It is called after every request, so it costs one round trip and never sleeps.
        """

    async def set_replies(self, rules: Sequence[ReplyRule]) -> None:
        """Put these before the world's own, in place of the last ones set. The host ignores it."""

    async def set_links(self, links: Mapping[str, str]) -> None:
        """Have these symbolic links, by path, in place of the last ones set. Not on the host."""

    async def refused_ports(self) -> list[int]:
        """Those on its loopback whose latest connection found nobody. None on the host."""

    async def set_web_ports(self, ports: Sequence[int]) -> None:
        """Have the fake network answer these on loopback, where the target does not listen."""


class Backend(Protocol):
    @property
    def kind(self) -> SandboxKind: ...

    def path_of(self, mount: Mount) -> str:
        """Where a step or target finds this mount."""

    def use_node(self, node: Path | None) -> None:
        """Later steps and sessions get this Node, or with None the usual one. Not for Docker."""

    async def runtime_id(self, runtime: str) -> str:
        """Names the `node` or `python` that runs here, to key the cache: `v20.20.2 linux-x86_64`.

        The version comes first. It is cheap when warm. Raises SandboxError, saying how to get the
        runtime, if there is none.
        """

    async def run_step(self, step: Step) -> StepResult: ...

    def session(self, world: World) -> AbstractAsyncContextManager[Session]: ...
