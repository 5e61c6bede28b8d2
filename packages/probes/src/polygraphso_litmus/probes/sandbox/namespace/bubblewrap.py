"""Starting bubblewrap, and holding what runs in it to its limits."""

import asyncio
import json
import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from polygraphso_litmus.probes.sandbox.guest.cpu import numbered_in
from polygraphso_litmus.probes.sandbox.limits import Limits, memory_in_words
from polygraphso_litmus.probes.sandbox.namespace.cgroup import Cgroup
from polygraphso_litmus.probes.sandbox.namespace.usage import exceeded_limit
from polygraphso_litmus.probes.sandbox.process import LocalProcess

# Bytes stand for a file descriptor from which bubblewrap reads them.
Options = list[str | bytes]


class Bubblewrap(LocalProcess):
    inner_pid: int | None = None  # Its first process. Known once the namespaces exist.

    async def enter(
        self,
        bwrap: Sequence[str],
        options: Options,
        argv: Sequence[str],
        env: Mapping[str, str] | None = None,
    ) -> None:
        """Run `argv`. The options travel in a memory file, so no process list shows them.

        `env` is for the command that leads up to bubblewrap.
        """
        report, report_end = os.pipe()
        # Until `go` is closed, the first process waits in our process group, where `kill` finds it.
        wait, go = os.pipe()
        with open(report, "rb", buffering=0) as pipe, open(go, "wb"):
            passed = [report_end, wait]
            try:
                words = [_passing(it, passed) if isinstance(it, bytes) else it for it in options]
                words += ["--die-with-parent", "--new-session"]
                words += ["--info-fd", str(report_end), "--block-fd", str(wait)]
                listed = _passing(b"".join(os.fsencode(word) + b"\0" for word in words), passed)
                await self.start([*bwrap, "--args", listed, "--", *argv], env or {}, "/", passed)
            finally:
                for descriptor in passed:
                    os.close(descriptor)
            try:
                self.inner_pid = await _reported_pid(pipe)
                if self.inner_pid:
                    await self._before_running(self.inner_pid)
            except BaseException:
                await self.stop()
                raise

    async def _before_running(self, pid: int) -> None:
        pass

    def kill(self) -> None:
        if self.inner_pid is None:
            super().kill()
        elif self.running:
            # Bubblewrap then exits only when the whole PID namespace is empty.
            with suppress(ProcessLookupError):
                os.kill(self.inner_pid, signal.SIGKILL)


class LimitedBubblewrap(Bubblewrap):
    """Has a PID namespace, all of which is killed once it is over a limit.

    It is measured even in a cgroup, so that the limits mean the same on every machine. An rlimit
    could cap only address space, of which V8 and the JVM reserve far more than they use.
    """

    measure_seconds = 0.1

    def __init__(self, limits: Limits, environ: Mapping[str, str]) -> None:
        super().__init__()
        self._limits = limits
        self._cgroup = Cgroup(environ)
        self._ended = threading.Event()
        self.other_wait: Callable[[], float] = float  # Seconds that it was kept waiting elsewhere.

    async def cpu_wait(self) -> float:
        return await super().cpu_wait() + self.other_wait()

    async def stop(self, grace: float = 0) -> None:
        try:
            await super().stop(grace)
        finally:
            await self._cgroup.remove()

    async def _before_running(self, pid: int) -> None:
        await self._cgroup.confine(pid, self._limits)
        # In a thread, as a target can make measuring slow.
        threading.Thread(
            target=self._monitor, args=[asyncio.get_running_loop()], daemon=True
        ).start()

    def _monitor(self, loop: asyncio.AbstractEventLoop) -> None:
        while not self._ended.wait(self.measure_seconds):
            if limit := self._kernel_limit() or exceeded_limit(self._processes(), self._limits):
                with suppress(RuntimeError):  # The loop has closed.
                    loop.call_soon_threadsafe(self.kill_for, limit)
                return

    def _kernel_limit(self) -> str | None:
        return memory_in_words(self._limits.memory) if self._cgroup.killed_for_memory() else None

    def _processes(self) -> list[str]:
        proc = f"/proc/{self.inner_pid}/root/proc"
        with suppress(OSError):
            # Until the sandbox has its root, that path leads to the host's /proc.
            if os.path.samefile(f"{proc}/1/ns/pid", f"/proc/{self.inner_pid}/ns/pid"):
                return numbered_in(proc)
        return []

    def process_exited(self) -> None:
        self._ended.set()
        super().process_exited()
        if limit := self._kernel_limit():
            self.kill_for(limit)


def _passing(data: bytes, passed: list[int]) -> str:
    descriptor = _memory_file()
    passed.append(descriptor)
    os.pwrite(descriptor, data, 0)
    return str(descriptor)


def _memory_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("litmus")
    # Portable builds of Python leave that call out.
    return os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR, 0o600)


async def _reported_pid(pipe: object) -> int | None:
    reader = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    try:
        return int(json.loads(await reader.readuntil(b"}"))["child-pid"])
    except asyncio.IncompleteReadError:
        return None
    finally:
        transport.close()
