"""The harness's end of a session's services. `guest.sidecar` describes the protocol."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.events import DataChange, Observed
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.sandbox.first_files import cached_archive, keep_archive
from polygraphso_litmus.probes.sandbox.guest.driver import Login
from polygraphso_litmus.probes.sandbox.guest.service_routes import USUAL_PORTS
from polygraphso_litmus.probes.sandbox.guest.services import SERVICES
from polygraphso_litmus.probes.sandbox.limits import MIB
from polygraphso_litmus.probes.sandbox.logins import named_in
from polygraphso_litmus.probes.sandbox.process import Process

_START_SECONDS, _REPLY_SECONDS = 180, 60
_MAX_REPLY = 64 * MIB

# Starts `guest.sidecar` for a service. It also gives the program to run, or None if it is missing.
StartSidecar = Callable[[str], Awaitable[tuple[Process, str | None]]]
# Tells the supervisor more ports that lead to a service, and the services that are ready.
Route = Callable[[Mapping[int, str], Sequence[str]], Awaitable[None]]


class _Answer(Record, frozen=True):
    key: str | None = None
    archive: bytes | None = None
    changes: list[DataChange] = []
    unseen: list[str] = []


class Sidecars:
    def __init__(
        self, start: StartSidecar, route: Route, seeds: Mapping[str, Sequence[str]], cache: Path
    ) -> None:
        self._start = start
        self._route = route
        self._seeds = seeds
        self._cache = cache
        self._ports = dict(USUAL_PORTS)
        self._logins: dict[str, dict[Login, None]] = {name: {} for name in SERVICES}
        self._tasks: list[asyncio.Task[None]] = []
        self._running: dict[str, Process] = {}
        self._turn = asyncio.Lock()
        self._starts: dict[str, tuple[float, float | None]] = {}
        self._changes: list[DataChange] = []
        self._unseen: list[str] = []

    def start(self, service: str) -> None:
        self._starts[service] = time.monotonic(), None
        self._tasks.append(asyncio.create_task(self._bring_up(service)))

    def seconds_starting(self) -> float:
        """How long a target has been kept waiting, which is no fault of its own."""
        return sum((end or time.monotonic()) - start for start, end in self._starts.values())

    async def expect(self, argv: Sequence[str], env: Mapping[str, str]) -> None:
        """Get ready for the ports and logins that a launch names."""
        ports = {}
        for service, port, login in named_in(argv, env):
            self._logins[service][login] = None
            if port and port not in self._ports:
                ports[port] = self._ports[port] = service
        if ports:
            await self._route(ports, [])
        await self._poll_all()

    async def observe(self) -> Observed:
        await self._poll_all()
        observed = Observed(changes=self._changes, unseen=self._unseen)
        self._changes, self._unseen = [], []
        return observed

    async def close(self) -> None:
        """Give up any start. The session stops the processes."""
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _bring_up(self, service: str) -> None:
        try:
            async with asyncio.timeout(_START_SECONDS):
                process, program = await self._start(service)
                seeds = list(self._seeds.get(service, ()))
                order = {"service": service, "program": program, "seeds": seeds}
                key = (await self._ask(process, order)).key
                cached = cached_archive(self._cache, service, key) if key else None
                made = await self._ask(process, {"archive": cached})
                if key and made.archive:
                    keep_archive(self._cache, service, key, made.archive)
                await self._ask(process, {"logins": list(self._logins[service])})
                self._running[service] = process
        except (SandboxError, OSError, ValueError, msgspec.DecodeError):
            self._unseen.append(f"The sandbox's {SERVICES[service].title} did not start.")
        self._starts[service] = self._starts[service][0], time.monotonic()
        await self._route({}, [service])

    async def _poll_all(self) -> None:
        if self._running:  # Shielded, as an answer left unread would be taken for the next.
            await asyncio.shield(self._poll_in_turn())

    async def _poll_in_turn(self) -> None:
        async with self._turn:
            for service, process in list(self._running.items()):
                try:
                    async with asyncio.timeout(_REPLY_SECONDS):
                        await self._ask(process, {"logins": list(self._logins[service])})
                except (OSError, msgspec.DecodeError):
                    del self._running[service]
                    process.kill()
                    title = SERVICES[service].title
                    self._unseen.append(f"The sandbox's {title} stopped before the run ended.")

    async def _ask(self, process: Process, request: Mapping[str, object]) -> _Answer:
        await process.write(msgspec.json.encode(request) + b"\n")
        line = bytearray()
        while not line.endswith(b"\n"):
            if len(line) > _MAX_REPLY or not (chunk := await process.read()):
                raise ConnectionResetError(process.stderr_tail())
            line += chunk
        answer = msgspec.json.decode(line, type=_Answer)
        self._changes += answer.changes
        self._unseen += answer.unseen
        return answer
