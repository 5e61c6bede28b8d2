"""One batch: keep what is finished, and feed the rest to a pool as it has room."""

import asyncio
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from polygraphso_litmus.cli.fleet.job import Failure, Job
from polygraphso_litmus.cli.fleet.journal import Journal
from polygraphso_litmus.cli.fleet.pools import Pool
from polygraphso_litmus.cli.fleet.targets import Line
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.rubric import is_failing

_RECOUNT_SECONDS = 2  # Workers come and go while jobs run.


class Outcome(Record, frozen=True, omit_defaults=False):
    """A row of the closing table and of `--json`. It has either a grade or an error."""

    line: int
    target: str
    grade: Grade | None = None
    rationale: str | None = None
    resolved_version: str | None = None
    bundle: str | None = None
    resumed: bool = False  # Graded by an earlier run.
    error: Failure | None = None


class Watcher(Protocol):
    def running(self, names: Sequence[str]) -> None: ...

    def finished(self, outcome: Outcome) -> None: ...


async def run_batch(
    lines: Sequence[Line], journal: Journal, pool: Pool, watcher: Watcher
) -> list[Outcome]:
    """An outcome for every line, in the file's order."""
    outcomes: list[Outcome] = []

    def settle(outcome: Outcome) -> None:
        outcomes.append(outcome)
        watcher.finished(outcome)

    async def grade(line: Line, job: Job) -> None:
        result = await pool.grade(job)
        path = journal.record(line.name, job, result)
        if path and result.bundle:
            settle(_graded(line, path, result.bundle, resumed=False))
        else:
            settle(Outcome(line.number, line.name, error=result.failure))

    todo = []
    for line in lines:
        if not line.job:
            settle(Outcome(line.number, line.name, error=line.failure))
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
            watcher.running(list(running.values()))
            done, _ = await asyncio.wait(
                running, timeout=_RECOUNT_SECONDS, return_when=asyncio.FIRST_COMPLETED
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


def exit_code(outcomes: Sequence[Outcome]) -> int:
    """A failing grade outranks a target that could not be graded."""
    if any(outcome.grade and is_failing(outcome.grade) for outcome in outcomes):
        return 1
    return 3 if any(outcome.error for outcome in outcomes) else 0


def _graded(line: Line, path: Path, bundle: Bundle, *, resumed: bool) -> Outcome:
    return Outcome(
        line=line.number,
        target=line.name,
        grade=bundle.grade,
        rationale=bundle.grade_rationale,
        resolved_version=bundle.resolved_version,
        bundle=path.as_posix(),
        resumed=resumed,
    )
