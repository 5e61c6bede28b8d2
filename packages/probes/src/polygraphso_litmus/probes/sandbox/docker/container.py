"""A container's standard streams, through the engine's attach calls."""

import asyncio
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from polygraphso_litmus.probes.sandbox.docker.engine import FAILURES, Engine, in_thread
from polygraphso_litmus.probes.sandbox.limits import memory_in_words
from polygraphso_litmus.probes.sandbox.process import UNREAD_BYTES, Process

_STDOUT = 1
_FRAME_HEADER_BYTES = 8
_CHUNKS_IN_FLIGHT = 16
_KILLED = 137


class Container(Process):
    """The SDK's sockets, pipes and channels all block, so each has a thread.

    Input has a connection to itself: closing that ends the container's stdin, where a half-close
    would not pass through TLS or a Windows pipe.
    """

    def __init__(self, engine: Engine, name: str) -> None:
        super().__init__()
        self.name = name
        self.sample_cpu_wait: Callable[[], Awaitable[float]] | None = None
        self._api = engine.api
        self._loop = asyncio.get_running_loop()
        self._writer = ThreadPoolExecutor(1)
        self._stdin_open = True
        self._killed = False
        self._may_read = threading.Event()
        self._may_read.set()
        self._room = threading.Semaphore(_CHUNKS_IN_FLIGHT)
        self._attached: list[Any] = []

    async def start(self) -> None:
        try:
            await in_thread(self._attach_and_start)
        except BaseException:
            self._release()
            raise
        _in_background(self._read_output)
        _in_background(self._await_exit)

    async def write(self, data: bytes) -> None:
        if not (self._stdin_open and self.running):
            raise ConnectionResetError("Its stdin is closed.")
        try:
            await asyncio.shield(
                self._loop.run_in_executor(self._writer, self._stdin.sendall, data)
            )
        except OSError as error:
            raise ConnectionResetError("Its stdin is closed.") from error

    async def cpu_wait(self) -> float:
        return await self.sample_cpu_wait() if self.sample_cpu_wait else 0

    def kill(self) -> None:
        if not self._killed:
            self._killed = True
            self._may_read.set()
            if self.running:
                _in_background(self._ask_to_kill)

    def _close_stdin(self) -> None:
        if self._stdin_open:
            self._stdin_open = False
            self._writer.submit(_disconnect, self._stdin)

    def _set_reading(self, reading: bool) -> None:
        (self._may_read.set if reading or self._killed else self._may_read.clear)()

    def _release(self) -> None:
        self._stdin_open = False
        self._writer.shutdown(wait=False)
        while self._attached:
            attached = self._attached.pop()
            _disconnect(_underlying(attached))
            with suppress(AttributeError, OSError, ValueError):
                attached._response.close()  # The SDK offers no other way to free it.

    def _attach_and_start(self) -> None:
        self._stdin = self._attach("stdin")
        self._output = self._attach("stdout", "stderr")
        self._api.start(self.name)

    def _attach(self, *streams: str) -> Any:
        wanted = dict.fromkeys(("stream", *streams), 1)
        self._attached.append(self._api.attach_socket(self.name, wanted))
        connection = _underlying(self._attached[-1])
        connection.settimeout(None)
        return connection

    def _read_output(self) -> None:
        with suppress(OSError, EOFError):
            while True:
                header = self._receive(_FRAME_HEADER_BYTES)
                chunk = self._receive(int.from_bytes(header[4:]))
                self._may_read.wait()
                self._room.acquire()
                self._on_loop(self._deliver, header[0], chunk)
        self._on_loop(self._got_stdout, b"")
        self._on_loop(self._got_stderr, b"")

    def _receive(self, count: int) -> bytes:
        data = b""
        while len(data) < count:
            if not (more := self._output.recv(count - len(data))):
                raise EOFError
            data += more
        return data

    def _deliver(self, stream: int, chunk: bytes) -> None:
        self._room.release()
        if chunk and stream != _STDOUT:
            self._got_stderr(chunk)
        # Once it is killed nothing holds its output back, so what finds no room is dropped.
        elif chunk and not (self._killed and self._unread_size >= UNREAD_BYTES):
            self._got_stdout(chunk)

    def _await_exit(self) -> None:
        code = _KILLED
        with suppress(*FAILURES):
            code = self._api.wait(self.name, timeout=None)["StatusCode"]
            about = self._api.inspect_container(self.name)
            if about["State"]["OOMKilled"]:
                self._on_loop(self.kill_for, memory_in_words(about["HostConfig"]["Memory"]))
        self._on_loop(self._got_exit, code)

    def _ask_to_kill(self) -> None:
        with suppress(*FAILURES):  # It may just have ended.
            self._api.kill(self.name)

    def _on_loop(self, callback: Callable[..., None], *arguments: object) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            self._loop.call_soon_threadsafe(callback, *arguments)


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def _underlying(attached: Any) -> Any:
    """The SDK wraps a plain socket in a file object, and returns other kinds as they are."""
    return getattr(attached, "_sock", attached)


def _disconnect(connection: Any) -> None:
    with suppress(OSError, RuntimeError):
        connection.shutdown(socket.SHUT_RDWR)
