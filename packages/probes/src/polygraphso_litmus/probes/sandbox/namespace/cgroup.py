"""Having the kernel hold a sandbox to its limits, where the user may make a cgroup."""

import asyncio
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.probes.sandbox.cancellation import see_through
from polygraphso_litmus.probes.sandbox.limits import Limits
from polygraphso_litmus.probes.sandbox.process import LocalProcess

_ROOT = Path("/sys/fs/cgroup")
_SECONDS = 2
# Its input ends when the sandbox is released, or when litmus is killed.
_WATCHDOG = """
read -r _
for folder; do
    tries=0
    while [ -d "$folder" ] && ! rmdir "$folder" && [ $((tries += 1)) -lt 200 ]; do sleep 0.01; done
done
"""


class Cgroup:
    """A child of our own cgroup, or else a scope of the user's systemd, or else nothing."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ
        self._name = f"litmus-{os.urandom(8).hex()}.scope"
        self._watchdog: LocalProcess | None = None
        self._folders: list[Path] = []

    async def confine(self, pid: int, limits: Limits) -> None:
        """The process must have no children yet."""
        children = [it / self._name for it in _cgroups_of("self") if _may_limit_children(it)]
        busctl = shutil.which("busctl", path=self._environ.get("PATH"))
        if children:
            await self._start_watchdog(children)
            for folder in children:
                with suppress(OSError):  # In a thread, as the kernel takes 30 ms to move a process.
                    await see_through(asyncio.to_thread(_make, folder, pid, limits))
        elif busctl and self._environ.get("XDG_RUNTIME_DIR"):
            # systemd removes an empty scope. The watchdog keeps it until we have read its events.
            await self._start_scope(busctl, [pid, await self._start_watchdog([])], limits)
        self._folders = self._holding(pid)

    def killed_for_memory(self) -> bool:
        for folder in self._folders:
            for name in ("memory.events", "memory.oom_control"):
                with suppress(OSError):
                    if re.search(r"^oom_kill [1-9]", (folder / name).read_text(), re.MULTILINE):
                        return True
        return False

    async def remove(self) -> None:
        if self._watchdog:
            watchdog, self._watchdog = self._watchdog, None
            await see_through(watchdog.finish(_SECONDS))

    def _holding(self, pid: int) -> list[Path]:
        return [it for it in _cgroups_of(str(pid)) if it.name == self._name]

    async def _start_watchdog(self, folders: list[Path]) -> int:
        watchdog = LocalProcess()
        await watchdog.start(["/bin/sh", "-c", _WATCHDOG, "sh", *map(str, folders)], {}, "/")
        self._watchdog = watchdog
        return watchdog.pid

    async def _start_scope(self, busctl: str, pids: list[int], limits: Limits) -> None:
        properties = [
            f"PIDs au {len(pids)} {' '.join(map(str, pids))}",
            f"MemoryMax t {limits.memory}",
            "MemorySwapMax t 0",
            f"TasksMax t {limits.tasks}",
            "CollectMode s inactive-or-failed",
            "Delegate b true",  # Or systemd would stop the scope at the first kill for memory.
        ]
        call = (
            "--user call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
            "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) "
            f"{self._name} fail {len(properties)} {' '.join(properties)} 0"
        )
        process = LocalProcess()
        await process.start([busctl, *call.split()], self._environ, "/")
        if (await process.finish(_SECONDS)).exit_code == 0:
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS):  # The call only queues a job.
                    while not self._holding(pids[0]):
                        await asyncio.sleep(0.005)


def _cgroups_of(process: str) -> Iterator[Path]:
    """Its folders in the hierarchies that can limit memory or tasks, of version 1 or 2."""
    with suppress(OSError):
        for line in Path("/proc", process, "cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in ("", "memory", "pids"):
                yield _ROOT / controller / path.lstrip("/")


def _may_limit_children(folder: Path) -> bool:
    if not os.access(folder / "cgroup.procs", os.W_OK):
        return False
    delegated = folder / "cgroup.subtree_control"  # Only version 2 has it.
    return not delegated.exists() or "memory" in delegated.read_text()


def _make(folder: Path, pid: int, limits: Limits) -> None:
    settings = {
        "pids.max": limits.tasks,
        "memory.max": limits.memory,
        "memory.swap.max": 0,
        "memory.limit_in_bytes": limits.memory,
        "memory.memsw.limit_in_bytes": limits.memory,
    }
    folder.mkdir()
    for name, value in {**settings, "cgroup.procs": pid}.items():
        if (folder / name).exists():
            (folder / name).write_text(str(value))
