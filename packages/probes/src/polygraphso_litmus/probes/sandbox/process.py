"""A running program's streams, with bounded buffers, whichever back end runs it."""

import asyncio
import os
import signal
import sys
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import cast

from polygraphso_litmus.probes.sandbox.cancellation import see_through
from polygraphso_litmus.probes.sandbox.guest.cpu import CpuWait, numbered_in
from polygraphso_litmus.probes.sandbox.interface import StepResult
from polygraphso_litmus.probes.sandbox.limits import MIB

TAIL_BYTES = 16 * 1024
UNREAD_BYTES = MIB
STEP_OUTPUT_BYTES = 16 * MIB
_STDERR_SECONDS = 1  # A child that outlives the program can hold its stderr open.


class Process(ABC):
    """Implements TargetProcess. A subclass feeds it through the `_got_` methods."""

    def __init__(self) -> None:
        self.exceeded_limit: str | None = None
        self._unread: deque[bytes] = deque()
        self._unread_size = 0
        self._readable = asyncio.Event()
        self._stdout_ended = False
        self._stderr = bytearray()
        self._stderr_ended = asyncio.Event()
        self._log = bytearray()
        self._exited = asyncio.Event()
        self._exit_code = 0

    @abstractmethod
    async def write(self, data: bytes) -> None: ...

    @abstractmethod
    async def cpu_wait(self) -> float: ...

    @abstractmethod
    def kill(self) -> None:
        """Begin to end the program and its children, without waiting."""

    @abstractmethod
    def _close_stdin(self) -> None: ...

    @abstractmethod
    def _set_reading(self, reading: bool) -> None:
        """Resume or pause taking its stdout."""

    @abstractmethod
    def _release(self) -> None:
        """Free the pipes of a program that has ended."""

    @property
    def running(self) -> bool:
        return not self._exited.is_set()

    async def read(self) -> bytes:
        while not self._unread:
            if self._stdout_ended:
                return b""
            self._readable.clear()
            await self._readable.wait()
        chunk = self._unread.popleft()
        self._unread_size -= len(chunk)
        if self._unread_size < UNREAD_BYTES <= self._unread_size + len(chunk):
            self._set_reading(True)
        return chunk

    def stderr_tail(self) -> str:
        return self._stderr.decode(errors="replace")

    async def wait(self) -> int:
        await self._exited.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(_STDERR_SECONDS):
                await self._stderr_ended.wait()
        return self._exit_code

    async def stop(self, grace: float = 0) -> None:
        try:
            self._close_stdin()
            if grace and self.running:
                with suppress(TimeoutError):
                    async with asyncio.timeout(grace):
                        await self._exited.wait()
        finally:
            self.kill()
            try:
                await see_through(self.wait())
            finally:
                self._release()
                self._got_stdout(b"")

    async def finish(self, timeout: float, *, close_stdin: bool = True) -> StepResult:
        """Let it run to its end with no input."""
        stdout = bytearray()
        exit_code = None
        try:
            if close_stdin:
                self._close_stdin()
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while chunk := await self.read():
                        stdout += chunk[: STEP_OUTPUT_BYTES - len(stdout)]
                    exit_code = await self.wait()
        finally:
            await self.stop()
        log = self._log.decode(errors="replace")
        return StepResult(exit_code, stdout.decode(errors="replace"), log)

    def kill_for(self, limit: str) -> None:
        if not self.exceeded_limit:
            self.exceeded_limit = limit
            self._got_stderr(f"\nlitmus: killed for using over {limit}\n".encode())
            self.kill()

    def _got_stdout(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        self._readable.set()
        if not chunk:
            self._stdout_ended = True
            return
        _keep_tail(self._log, chunk)
        self._unread.append(chunk)
        self._unread_size += len(chunk)
        if self._unread_size >= UNREAD_BYTES:
            self._set_reading(False)

    def _got_stderr(self, chunk: bytes) -> None:
        if not chunk:
            self._stderr_ended.set()
        _keep_tail(self._stderr, chunk)
        _keep_tail(self._log, chunk)

    def _got_exit(self, code: int) -> None:
        self._exit_code = code
        self._exited.set()


class LocalProcess(Process, asyncio.SubprocessProtocol):
    """A child of this process, in a process group of its own."""

    _transport: asyncio.SubprocessTransport

    def __init__(self) -> None:
        super().__init__()
        self._writable = asyncio.Event()
        self._writable.set()
        self._cpu = CpuWait()

    async def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        starting = asyncio.get_running_loop().subprocess_exec(
            lambda: self, *argv, env=env, cwd=cwd, pass_fds=pass_fds, start_new_session=True
        )
        try:
            # If cancelled itself, asyncio kills only the first process, and then waits for ever
            # on the pipes that its children hold.
            await see_through(starting)
        except asyncio.CancelledError:
            if hasattr(self, "_transport"):
                await self.stop()
            raise

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    async def write(self, data: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(data)
            await self._writable.wait()
        if self._stdin.is_closing():
            raise ConnectionResetError("Its stdin is closed.")

    async def cpu_wait(self) -> float:
        return self._cpu.sample(self._processes())

    def kill(self) -> None:
        if self.running:
            self._kill_group()

    def _processes(self) -> list[str]:
        """The folders in /proc of the program and its children."""
        found = []
        for folder in numbered_in("/proc"):
            with suppress(OSError):
                if os.getpgid(int(os.path.basename(folder))) == self.pid:
                    found.append(folder)
        return found

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._transport.kill()
            else:
                os.killpg(self.pid, signal.SIGKILL)

    @property
    def _stdin(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))

    def _close_stdin(self) -> None:
        self._stdin.close()

    def _set_reading(self, reading: bool) -> None:
        stdout = cast(asyncio.ReadTransport, self._transport.get_pipe_transport(1))
        (stdout.resume_reading if reading else stdout.pause_reading)()

    def _release(self) -> None:
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        (self._got_stdout if fd == 1 else self._got_stderr)(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 0:
            self._writable.set()
        else:
            self.pipe_data_received(fd, b"")

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()

    def process_exited(self) -> None:
        code = self._transport.get_returncode() or 0
        self._kill_group()
        self._got_exit(code if code >= 0 else 128 - code)


def _keep_tail(tail: bytearray, chunk: bytes) -> None:
    tail += chunk[-TAIL_BYTES:]
    del tail[:-TAIL_BYTES]
