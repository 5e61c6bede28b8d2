"""How long other work on the machine has kept a target from running."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress


class CpuWait:
    def __init__(self) -> None:
        self._seconds = 0.0
        self._sampled_at = time.monotonic_ns()
        self._threads: dict[str, tuple[int, int]] = {}

    def sample(self, processes: Iterable[str]) -> float:
        """Takes the target's folders in /proc, and returns the seconds so far.

        Waiting counts only as far as the target had less than one whole CPU, so its own threads
        cannot earn it time by crowding each other.
        """
        now, threads = time.monotonic_ns(), _thread_times(processes)
        ran = waited = 0
        for thread, (running, waiting) in threads.items():
            ran_before, waited_before = self._threads.get(thread, (0, 0))
            ran += max(0, running - ran_before)
            waited += max(0, waiting - waited_before)
        self._seconds += max(0, min(waited, now - self._sampled_at - ran)) / 1e9
        self._sampled_at, self._threads = now, threads
        return self._seconds


def numbered_in(proc: str) -> list[str]:
    """The processes, threads or descriptors in a folder of /proc."""
    try:
        return [f"{proc}/{name}" for name in os.listdir(proc) if name.isdigit()]
    except OSError:
        return []


def _thread_times(processes: Iterable[str]) -> dict[str, tuple[int, int]]:
    """The nanoseconds that each thread has spent on a CPU, and in the queue for one."""
    times = {}
    for process in processes:
        for thread in numbered_in(f"{process}/task"):
            with suppress(OSError, ValueError), open(f"{thread}/schedstat") as file:
                running, waiting, _ = map(int, file.read().split())
                times[thread] = running, waiting
    return times
