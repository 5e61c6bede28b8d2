"""Running a tool's work so that it reports progress and, when cancelled, cleans up in full."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, TypeVar

import anyio

from polygraphso_litmus.core.options import OnProgress, Progress

TOTAL = 5

# Where each step starts and ends. The words are fixed, as the harness's own can quote the target.
_STEPS = {
    "sandbox": (0, 1, "Preparing"),
    "stage": (1, 2, "Installing the target"),
    "launch": (2, 2.5, "Starting the server"),
    "list": (2.5, 3, "Reading what it advertises"),
    "exercise": (3, 4, "Calling its tools"),
    "judge": (4, TOTAL, "Checking what was seen"),
}

_T = TypeVar("_T")
Report = Callable[[float, float, str], Awaitable[None]]


class Jobs:
    def __init__(self) -> None:
        self._running: set[asyncio.Task[Any]] = set()

    async def run(
        self, work: Callable[[OnProgress], Coroutine[Any, Any, _T]], report: Report
    ) -> _T:
        """Run `work` in a task of its own.

        The SDK cancels a handler again at every `await`, which would cut short the clean-up of a
        sandbox. The task is cancelled once, and waited for.
        """
        events: asyncio.Queue[Progress | None] = asyncio.Queue()
        task = asyncio.create_task(work(events.put_nowait))
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(lambda _: events.put_nowait(None))
        try:
            reached = -1.0
            while event := await events.get():
                if event.step not in _STEPS:
                    continue
                position, message = _position(event, reached)
                if position > reached:
                    reached = position
                    await report(position, TOTAL, message)
            result = task.result()
            if reached >= 0:
                await report(TOTAL, TOTAL, "Graded")
            return result
        finally:
            with anyio.CancelScope(shield=True):
                await _stop({task})

    async def stop_all(self) -> None:
        await _stop(set(self._running))


async def _stop(tasks: set[asyncio.Task[Any]]) -> None:
    for task in tasks:
        if not task.cancelling():
            task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def _position(event: Progress, reached: float) -> tuple[float, str]:
    """Progress must rise, so an event without a count moves a little towards the step's end."""
    start, end, message = _STEPS[event.step]
    if event.total and event.done is not None:
        share = min(event.done, event.total) / (event.total + 1)
        return round(start + (end - start) * share, 3), f"{message} ({event.done}/{event.total})"
    return (start if reached < start else round(reached + (end - reached) / 20, 3)), message
