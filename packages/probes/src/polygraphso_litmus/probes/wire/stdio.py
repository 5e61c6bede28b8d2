"""MCP over a process's stdin and stdout."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.sandbox.interface import TargetProcess
from polygraphso_litmus.probes.wire.client import ProbingClient
from polygraphso_litmus.probes.wire.interface import Client, HandshakeError, Reply
from polygraphso_litmus.probes.wire.lines import LineSplitter
from polygraphso_litmus.probes.wire.messages import encode, too_long
from polygraphso_litmus.probes.wire.peer import CLOSED, Peer

MAX_UNSENT_BYTES = 16 * 2**20
# How long the last output of an ended process may take, when a child keeps its stdout open.
_DRAIN_WAIT = 0.5
# Time spent waiting for a CPU does not count, until a request has taken this many timeouts.
MAX_STRETCH = 8
_CPU_SAMPLE_WAIT = 0.5
_TOO_BUSY = "This machine was too busy to tell a slow answer from a hang."


@asynccontextmanager
async def connect_stdio(
    process: TargetProcess,
    identity: ClientInfo,
    roots: Sequence[str],
    *,
    stateless: bool = False,
    capable: bool = False,
) -> AsyncIterator[Client]:
    """Talk to a running process. Stopping it is left to the caller.

    `stateless` and `capable` are those of `ProbingClient`.
    """
    peer = _StdioPeer(process, roots)
    running = asyncio.create_task(peer.run())
    try:
        yield ProbingClient(peer, identity, stateless=stateless, capable=capable)
    finally:
        peer.end(CLOSED)
        running.cancel()
        await asyncio.wait([running])
    if not running.cancelled():
        running.result()  # A failure of the sandbox must not pass for the server's.


class _StdioPeer(Peer):
    def __init__(self, process: TargetProcess, roots: Sequence[str]) -> None:
        super().__init__(roots)
        self._process = process
        self._outbox: asyncio.Queue[bytes] = asyncio.Queue()
        self._unsent = 0
        self._cpu_wait = 0.0  # During requests.
        self._other_output: deque[bytes] = deque(maxlen=5)

    def transmit(self, message: JsonObject) -> None:
        # Only a server that has stopped reading gets this far behind, and it misses nothing.
        if self._unsent <= MAX_UNSENT_BYTES:
            line = encode(message) + b"\n"
            self._unsent += len(line)
            self._outbox.put_nowait(line)

    def clock(self) -> float:
        return time.monotonic() - self._cpu_wait

    async def wait_for(self, reply: asyncio.Future[Reply], timeout: float) -> Reply:
        began, earlier, excused = time.monotonic(), self._cpu_wait, 0.0
        baseline = None
        while (left := began + timeout + excused - time.monotonic()) > 0:
            await asyncio.wait([reply], timeout=min(left, _CPU_SAMPLE_WAIT))
            if reply.done():
                break
            waited, now = await self._process.cpu_wait(), time.monotonic()
            if baseline is None:
                baseline = waited, now
            elif now - baseline[1] >= _CPU_SAMPLE_WAIT:
                # Sampling costs too much for quick requests, so the start is extrapolated.
                excused = (waited - baseline[0]) / (now - baseline[1]) * (now - began)
                self._cpu_wait = max(self._cpu_wait, earlier + excused)
            if excused > timeout * (MAX_STRETCH - 1):
                self.unread.add(_TOO_BUSY)
                return Reply("timeout", _TOO_BUSY)
        return Reply("timeout")

    def handshake_error(
        self, problem: str, kind: type[HandshakeError] = HandshakeError
    ) -> TargetError:
        advice = (
            "Check that it speaks MCP on stdio; --server-arg passes it an argument, "
            "and --start-timeout allows it longer."
        )
        return kind(problem, advice, b"\n".join(self._other_output).decode(errors="replace"))

    async def run(self) -> None:
        """Move messages until stdout ends, stdin closes or the process exits."""
        reading = asyncio.create_task(self._read())
        tasks = (reading, asyncio.create_task(self._write()), asyncio.create_task(self._exit()))
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done, _ = await asyncio.wait([reading], timeout=_DRAIN_WAIT)
            for task in done:
                task.result()
        finally:
            self.end(CLOSED)
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)

    async def _read(self) -> None:
        splitter = LineSplitter()
        with suppress(ConnectionError):
            while chunk := await self._process.read():
                self.meter(chunk)
                if self.ending:
                    return
                for line in splitter.feed(chunk):
                    self._take_line(line)
                await asyncio.sleep(0)  # A read that never waits must not starve the timeouts.
        self._take_line(splitter.take_rest())

    def _take_line(self, line: bytes | None) -> None:
        if line is None:
            self.violated(too_long())
        elif line and not self.receive(line):
            self._other_output.append(line[:300])

    async def _write(self) -> None:
        with suppress(ConnectionError):
            while True:
                line = await self._outbox.get()
                await self._process.write(line)
                self._unsent -= len(line)

    async def _exit(self) -> None:
        # Cancelling this task must not cancel a future that the process shares with others.
        await asyncio.shield(self._process.wait())
