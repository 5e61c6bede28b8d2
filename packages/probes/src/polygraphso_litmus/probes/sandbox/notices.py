"""Reading the supervisor all the time, as it may speak without being asked."""

import asyncio
from collections.abc import Callable

from polygraphso_litmus.probes.sandbox.guest.service_routes import NOTICE
from polygraphso_litmus.probes.sandbox.process import Process


class Replies:
    """A process's lines, without its notices. It stops reading when the process ends."""

    def __init__(self, process: Process, on_notice: Callable[[str], None]) -> None:
        self._lines: asyncio.Queue[bytes] = asyncio.Queue()
        self._reading = asyncio.create_task(self._read_all(process, on_notice))

    async def read(self) -> bytes:
        """The next line; empty at the end."""
        if self._reading.done() and self._lines.empty():
            return b""
        return await self._lines.get()

    async def _read_all(self, process: Process, on_notice: Callable[[str], None]) -> None:
        line = bytearray()
        while chunk := await process.read():
            for piece in chunk.splitlines(keepends=True):
                line += piece
                if not piece.endswith(b"\n"):
                    continue
                if line.startswith(NOTICE.encode()):
                    on_notice(line[1:-1].decode())
                else:
                    self._lines.put_nowait(bytes(line))
                line.clear()
        self._lines.put_nowait(b"")
