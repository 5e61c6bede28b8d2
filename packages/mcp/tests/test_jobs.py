import asyncio

import anyio

from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.mcp.jobs import Jobs


async def test_a_cancelled_job_cleans_up_undisturbed():
    done = []

    async def work(progress):
        progress(Progress("sandbox", ""))
        try:
            await asyncio.Event().wait()
        finally:
            for step in range(3):
                await asyncio.sleep(0)
                done.append(step)

    async def report(*position):
        scope.cancel()

    with anyio.CancelScope() as scope:
        await Jobs().run(work, report)
    assert done == [0, 1, 2]


async def test_progress_only_rises_and_carries_none_of_the_targets_text():
    reports = []

    async def work(progress):
        for step in ("sandbox", "stage", "stage", "notice", "launch", "stage", "list"):
            progress(Progress(step, "the target's words"))
        for done in (0, 1, 1, 2):
            progress(Progress("exercise", "the target's words", done, 2))
        return "graded"

    async def report(*position):
        reports.append(position)

    assert await Jobs().run(work, report) == "graded"
    assert [position for position, *_ in reports] == [0, 1, 1.05, 2, 2.5, 3, 3.333, 3.667, 5]
    assert "words" not in str(reports)
