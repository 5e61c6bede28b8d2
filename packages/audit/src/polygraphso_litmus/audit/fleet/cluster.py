"""Running a batch's jobs on a Dask cluster. Only jobs go out, and only results come back."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from typing import Any

from polygraphso_litmus.audit.fleet.job import Job, Result, decode, encode
from polygraphso_litmus.audit.fleet.journal import RESUME_ADVICE
from polygraphso_litmus.audit.fleet.process import grade_in_child
from polygraphso_litmus.core.errors import LitmusError, ServiceError, UsageError

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2  # Workers come and go while jobs run.
WORKERLESS_SECONDS = 120


def grade_on_worker(job: str) -> tuple[str, str]:
    """The Dask task. Its child takes the sandbox and settings from the worker's environment."""
    from distributed import get_worker

    return get_worker().address, encode(asyncio.run(grade_in_child(decode(job, Job))))


class ClusterPool:
    def __init__(self, address: str, most: int | None, notify: Callable[[str], None]) -> None:
        self._address = address
        self._most = most
        self._notify = notify
        self._client: Any = None
        self._workerless_since: float | None = None

    async def prepare(self, jobs: Sequence[Job]) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise UsageError(
                "--scheduler needs Dask, which is not installed.",
                "Install litmus with its `dask` extra: pip install '.[dask]' in a clone.",
            ) from None
        # Dask logs a traceback for each fault that is reported here in a sentence.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        try:
            client: Any = Client  # It has no type annotations.
            self._client = client(
                self._address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
            )
            await self._client
        except (ValueError, TypeError) as error:
            message = f"Cannot use {self._address!r} as a scheduler's address: {error}."
            raise UsageError(message, "Write it as tcp://HOST:PORT.") from None
        except OSError:
            message = f"No Dask scheduler answers at {self._address}."
            raise ServiceError(message, "Check the address and that it is running.") from None

    async def capacity(self) -> int:
        """One job for each thread, so that none is queued behind a slow target."""
        threads = sum((await self._workers()).values())
        if threads:
            self._workerless_since = None
        elif self._workerless_since is None:
            self._workerless_since = time.monotonic()
            self._notify(f"The cluster has no workers. Waiting up to {WORKERLESS_SECONDS} s.")
        elif time.monotonic() - self._workerless_since > WORKERLESS_SECONDS:
            raise ServiceError("The cluster has no workers.", f"Start one. {RESUME_ADVICE}")
        # A cluster that scales on demand starts a worker only once a job waits.
        return max(1, min(threads, self._most or threads))

    async def grade(self, job: Job) -> Result:
        """Dask itself reruns a lost worker's job. A worker with no sandbox passes its job on."""
        worker, result = await self._collect(self._submit(job))
        unfit: set[str] = set()
        while result.unfit_machine:
            unfit.add(worker)
            if not (others := (await self._workers()).keys() - unfit):
                break
            # A mere preference would let an idle, unfit worker steal the job back.
            future = self._submit(job, workers=sorted(others))
            collecting = asyncio.create_task(self._collect(future))
            try:
                # Dask would wait for ever for workers that have gone.
                while not collecting.done() and others & (await self._workers()).keys():
                    await asyncio.wait([collecting], timeout=RECOUNT_SECONDS)
                if collecting.done():
                    worker, result = collecting.result()
            finally:
                collecting.cancel()
                future.release()
        return result

    async def close(self) -> None:
        if self._client is not None:
            await self._client.close()

    def _submit(self, job: Job, **placement: list[str]) -> Any:
        if self._client.status != "running":
            raise self._lost()
        return self._client.submit(grade_on_worker, encode(job), pure=False, **placement)

    async def _collect(self, future: Any) -> tuple[str, Result]:
        """The address of the worker that ran a job, and its result."""
        try:
            worker, result = await future
        except CancelledError:
            raise self._lost() from None
        except Exception as error:
            await self._workers()
            message = f"The cluster could not run it. {type(error).__name__}: {error}"
            advice = "The scheduler and every worker need this release of litmus."
            return "", Result.failed(LitmusError(message, advice))
        return worker, decode(result, Result)

    async def _workers(self) -> dict[str, int]:
        """The number of threads at each worker's address."""
        if self._client.status != "running":
            raise self._lost()
        try:
            threads: dict[str, int] = await asyncio.wait_for(self._client.nthreads(), 60)
        except (OSError, RuntimeError):
            raise self._lost() from None
        return threads

    def _lost(self) -> ServiceError:
        return ServiceError(f"The Dask scheduler at {self._address} is gone.", RESUME_ADVICE)
