"""Where a batch's jobs run."""

import os
from collections.abc import Sequence
from typing import Protocol

from polygraphso_litmus.audit.fleet.job import Job, Result
from polygraphso_litmus.audit.fleet.process import batch_error, grade_in_child
from polygraphso_litmus.core.errors import ConsentError, UsageError
from polygraphso_litmus.core.options import ignore_progress
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.choose import open_backend


class Pool(Protocol):
    """A method raises only when the whole batch has to stop."""

    async def prepare(self, jobs: Sequence[Job]) -> None:
        """Fail once, and early, if none of these jobs could run."""

    async def capacity(self) -> int:
        """How many jobs may run at this moment."""

    async def grade(self, job: Job) -> Result: ...

    async def close(self) -> None: ...


class LocalPool:
    def __init__(self, size: int, settings: Settings) -> None:
        self._size = size
        self._settings = settings

    async def prepare(self, jobs: Sequence[Job]) -> None:
        if job := next((job for job in jobs if not is_remote(job.target)), None):
            try:
                async with open_backend(job.options, self._settings, ignore_progress):
                    pass
            except ConsentError as error:
                raise batch_error(error) from None

    async def capacity(self) -> int:
        return self._size

    async def grade(self, job: Job) -> Result:
        return await grade_in_child(job, self._settings)

    async def close(self) -> None:
        """Each job has cleaned up after itself."""


def job_count(given: int | None) -> int:
    if given is not None and given < 1:
        raise UsageError(f"jobs is {given}.", "Give 1 or more.")
    return given or min(max(os.cpu_count() or 1, 2), 8)
