"""The harness's end of the supervisor's protocol, which `guest.supervisor` describes."""

import asyncio
import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import msgspec

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.events import Observed, ReplyRule
from polygraphso_litmus.probes.knowledge.layout import HOME, PROJECT
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.notices import Replies
from polygraphso_litmus.probes.sandbox.process import Process
from polygraphso_litmus.probes.sandbox.sidecars import Sidecars

GUEST_SOURCE = Path(__file__).with_name("guest")
_REPLY_SECONDS = 60
_CERTIFI_PLACES = ("", "*/", "lib*/python*/*-packages/", "*/lib*/python*/*-packages/")


class _Reply(Observed, frozen=True):
    cpu_wait: float = 0
    refused: list[int] = []


_DECODER = msgspec.json.Decoder(_Reply)


def guest_command(python: str, folders: list[str], module: str) -> list[str]:
    """Runs a module of `guest`, given the folders that hold the package and its libraries."""
    code = f"import sys; sys.path += {folders!r}; from guest.{module} import main; main()"
    return [python, "-I", "-S", "-X", "utf8", "-c", code]


def certifi_bundles(mount: Mount) -> list[PurePosixPath]:
    """Where a mount has certifi's CA file. Many clients trust only that, whatever is set."""
    source = mount.source.resolve()
    found = (it for place in _CERTIFI_PLACES for it in source.glob(f"{place}certifi/cacert.pem"))
    plain = (it for it in found if it.is_file() and it.resolve() == it)
    names = (PurePosixPath(it.relative_to(source).as_posix()) for it in plain)
    return [it for it in names if not any(map(it.is_relative_to, mount.hidden))]


class SupervisedSession(ABC):
    """What the sessions of both sandboxes share."""

    home = HOME

    def __init__(self, supervisor: Process, world: World, cache: Path) -> None:
        self._process = supervisor
        self.services = Sidecars(self._start_sidecar, self._route, world.seeds, cache)
        self._output = Replies(supervisor, self.services.start)
        self._certificate = ""  # Of the fake network's CA, once it has started.
        self._turn = asyncio.Lock()
        self._received = bytearray()
        self._owed = 0  # Replies asked for. A cancelled call leaves its own to the next.
        self._replies: list[_Reply] = []  # Since the last observation.

    async def start(self, world: World) -> None:
        # Made here while the supervisor starts, which spares it a slow import of cryptography.
        from polygraphso_litmus.probes.sandbox.guest.authority import Authority

        secret = 1 + secrets.randbits(255)
        self._certificate = Authority(secret).certificate().decode()
        description = {
            "home": HOME,
            "files": {f"{PROJECT}/": b"", **world.files},
            "pages": dict(world.pages),
            "replies": list(world.replies),
            "secret": f"{secret:x}",
            "certificate": self._certificate,
            "bundle": CA_BUNDLE,
        }
        await self._ask(msgspec.json.encode(description) + b"\n")

    async def observe(self) -> Observed:
        await self._ask(b"\n")
        services = await self.services.observe()
        batches, self._replies = self._replies, []
        return Observed(
            network=[event for batch in batches for event in batch.network],
            files=[event for batch in batches for event in batch.files],
            programs=[event for batch in batches for event in batch.programs],
            programs_unseen=any(batch.programs_unseen for batch in batches),
            changes=services.changes,
            unseen=services.unseen,
            overflowed=any(batch.overflowed for batch in batches),
        )

    async def set_replies(self, rules: Sequence[ReplyRule]) -> None:
        # The supervisor would take a request that followed too soon for part of this line.
        await asyncio.shield(self._ask(b"r" + msgspec.json.encode(list(rules)) + b"\n"))

    async def set_links(self, links: Mapping[str, str]) -> None:
        await asyncio.shield(self._ask(b"l" + msgspec.json.encode(dict(links)) + b"\n"))

    async def refused_ports(self) -> list[int]:
        await asyncio.shield(self._ask(b"\n"))
        return self._replies[-1].refused

    async def set_web_ports(self, ports: Sequence[int]) -> None:
        await asyncio.shield(self._ask(b"h" + msgspec.json.encode(list(ports)) + b"\n"))

    async def cpu_wait(self) -> float:
        """Of the other processes in the supervisor's PID namespace."""
        await self._ask(b"w")
        return self._replies.pop().cpu_wait + self.services.seconds_starting()

    @abstractmethod
    async def _start_sidecar(self, service: str) -> tuple[Process, str | None]: ...

    async def _route(self, ports: Mapping[int, str], ready: Sequence[str]) -> None:
        line = msgspec.json.encode({"ports": ports, "ready": ready})
        await asyncio.shield(self._ask(b"s" + line + b"\n"))

    async def _ask(self, request: bytes) -> None:
        async with self._turn:
            self._owed += 1
            with suppress(TimeoutError, ConnectionError):
                async with asyncio.timeout(_REPLY_SECONDS):
                    await self._process.write(request)
                    return await self._read_replies()
            await self._process.stop(grace=1)
            raise SandboxError(
                "The sandbox's supervisor stopped, so the target cannot be watched.",
                "Run again. If it repeats, `polygraphso-litmus doctor` checks the sandbox.",
                self._process.stderr_tail(),
            )

    async def _read_replies(self) -> None:
        complete = self._received.count(b"\n")
        while complete < self._owed:
            chunk = await self._output.read()
            if not chunk:
                raise ConnectionResetError
            self._received += chunk
            complete += chunk.count(b"\n")
        self._replies += _DECODER.decode_lines(self._received)
        self._received, self._owed = bytearray(), 0
