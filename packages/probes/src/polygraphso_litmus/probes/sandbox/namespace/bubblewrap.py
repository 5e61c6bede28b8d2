"""Starting bubblewrap, and holding what runs in it to its limits."""

import asyncio
import json
import os
import re
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.probes.sandbox.guest.cpu import processes_in
from polygraphso_litmus.probes.sandbox.limits import MIB, Limits
from polygraphso_litmus.probes.sandbox.process import LocalProcess

# Bytes stand for a file descriptor from which bubblewrap reads them.
Options = list[str | bytes]

_PATROL_SECONDS = 0.1
_USAGE = re.compile(rb"^(RssAnon|RssShmem|Threads):\s*(\d+)", re.MULTILINE)


class Bubblewrap(LocalProcess):
    inner_pid: int | None = None  # Its first process. Known once the namespaces exist.
    _patrol: asyncio.TimerHandle | None = None

    async def enter(self, bwrap: Sequence[str], options: Options, argv: Sequence[str]) -> None:
        """Run `argv`. The options travel in a memory file, so no process list shows them."""
        report, report_end = os.pipe()
        with open(report, "rb", buffering=0) as pipe:
            passed = [report_end]
            try:
                words = [_passing(it, passed) if isinstance(it, bytes) else it for it in options]
                words += ["--die-with-parent", "--new-session", "--info-fd", str(report_end)]
                listed = _passing(b"".join(os.fsencode(word) + b"\0" for word in words), passed)
                await self.start([*bwrap, "--args", listed, "--", *argv], {}, "/", passed)
            finally:
                for descriptor in passed:
                    os.close(descriptor)
            try:
                self.inner_pid = await _reported_pid(pipe)
            except BaseException:
                await self.stop()
                raise

    def hold_to(self, limits: Limits) -> None:
        """Kill it once it is over a limit.

        Without a cgroup the kernel can cap only address space, of which V8 and the JVM reserve
        far more than they use, and it exempts root from the cap on processes.
        """
        memory, tasks = _usage(self._processes())
        if memory > limits.memory:
            self.kill_for(f"{limits.memory // MIB} MiB of memory")
        elif tasks > limits.tasks:
            self.kill_for(f"{limits.tasks} processes and threads")
        elif self.running:
            loop = asyncio.get_running_loop()
            self._patrol = loop.call_later(_PATROL_SECONDS, self.hold_to, limits)

    def kill(self) -> None:
        if self.inner_pid is None:
            super().kill()
        elif self.running:
            # Bubblewrap then exits only when the whole PID namespace is empty.
            with suppress(ProcessLookupError):
                os.kill(self.inner_pid, signal.SIGKILL)

    def _processes(self) -> list[str]:
        proc = f"/proc/{self.inner_pid}/root/proc"
        with suppress(OSError):
            # Until the sandbox has its root, that path leads to the host's /proc.
            if os.path.samefile(f"{proc}/1/ns/pid", f"/proc/{self.inner_pid}/ns/pid"):
                return processes_in(proc)
        return []

    def process_exited(self) -> None:
        if self._patrol:
            self._patrol.cancel()
        super().process_exited()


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


def _usage(processes: list[str]) -> tuple[int, int]:
    """Their resident bytes and their tasks."""
    memory = tasks = 0
    for process in processes:
        with suppress(OSError):
            for field, amount in _USAGE.findall(Path(process, "status").read_bytes()):
                if field == b"Threads":
                    tasks += int(amount)
                else:
                    memory += int(amount) * 1024
    return memory, tasks
