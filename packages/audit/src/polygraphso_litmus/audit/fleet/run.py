"""One batch: keep what is finished, and feed the rest to a pool as it has room."""

import asyncio
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.audit.fleet.cluster import RECOUNT_SECONDS, ClusterPool
from polygraphso_litmus.audit.fleet.job import Failure, Job
from polygraphso_litmus.audit.fleet.journal import Journal
from polygraphso_litmus.audit.fleet.pools import LocalPool, Pool, job_count
from polygraphso_litmus.audit.fleet.targets import Line
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.settings import Settings


class BatchOutcome(Record, frozen=True, omit_defaults=False):
    """What came of one target of a batch: a grade with its bundle's path, or an error."""

    line: int
    target: str
    grade: Grade | None = None
    rationale: str | None = None
    resolved_version: str | None = None
    bundle: str | None = None
    resumed: bool = False  # Graded by an earlier run.
    error: Failure | None = None


class BatchListener:
    """Receives a batch's progress. By default it does nothing with it."""

    def note(self, text: str) -> None: ...

    def running(self, names: Sequence[str]) -> None: ...

    def finished(self, outcome: BatchOutcome) -> None: ...


async def grade_lines(
    lines: Sequence[Line],
    out: Path,
    settings: Settings,
    listener: BatchListener,
    *,
    jobs: int | None,
    scheduler: str | None,
    regrade: bool,
) -> list[BatchOutcome]:
    """An outcome for every line, in the file's order."""
    size, journal = job_count(jobs), Journal(out)
    if regrade:
        journal.forget(line.job for line in lines if line.job)
    pool = ClusterPool(scheduler, jobs, listener.note) if scheduler else LocalPool(size, settings)
    return await _run(lines, journal, pool, listener)


async def _run(
    lines: Sequence[Line], journal: Journal, pool: Pool, listener: BatchListener
) -> list[BatchOutcome]:
    outcomes: list[BatchOutcome] = []

    def settle(outcome: BatchOutcome) -> None:
        outcomes.append(outcome)
        listener.finished(outcome)

    async def grade(line: Line, job: Job) -> None:
        result = await pool.grade(job)
        path = journal.record(line.name, job, result)
        if path and result.bundle:
            settle(_graded(line, path, result.bundle, resumed=False))
        else:
            settle(BatchOutcome(line.number, line.name, error=result.failure))

    todo = []
    for line in lines:
        if not line.job:
            settle(BatchOutcome(line.number, line.name, error=line.failure))
        elif earlier := journal.finished(line.job):
            settle(_graded(line, *earlier, resumed=True))
        else:
            todo.append((line, line.job))
    # Those that failed before go last: they are the likeliest to use up their time again.
    waiting = deque(sorted(todo, key=lambda item: journal.has_failed(item[1])))
    running: dict[asyncio.Task[None], str] = {}
    try:
        if waiting:
            await pool.prepare([job for _, job in waiting])
        while waiting or running:
            for _ in range(min(await pool.capacity() - len(running), len(waiting))):
                line, job = waiting.popleft()
                running[asyncio.create_task(grade(line, job))] = line.name
            listener.running(list(running.values()))
            done, _ = await asyncio.wait(
                running, timeout=RECOUNT_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for task in done:
                del running[task]
                task.result()
    finally:
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        await pool.close()
    return sorted(outcomes, key=lambda outcome: outcome.line)


def _graded(line: Line, path: Path, bundle: Bundle, *, resumed: bool) -> BatchOutcome:
    return BatchOutcome(
        line=line.number,
        target=line.name,
        grade=bundle.grade,
        rationale=bundle.grade_rationale,
        resolved_version=bundle.resolved_version,
        bundle=path.as_posix(),
        resumed=resumed,
    )
