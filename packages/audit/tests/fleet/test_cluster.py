"""Where a job runs, on a real Dask cluster in this process. Only the grading is stood in for."""

import asyncio
import threading

import pytest
from distributed import Client, Scheduler, Worker, get_worker

from polygraphso_litmus.audit.fleet import cluster
from polygraphso_litmus.audit.fleet.job import Failure, Job, Result
from polygraphso_litmus.core.options import RunOptions

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
UNFIT = Result(failure=Failure("No sandbox."), unfit_machine=True)
GRADED = Result(failure=Failure("It ran."))


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


@pytest.fixture
async def passed_on(monkeypatch):
    """A job that the idle, unfit worker has turned down, and that waits for the busy, fit one."""
    release = threading.Event()

    async def grade(job):
        if job.target == "slow":
            release.wait()
        return UNFIT if get_worker().name == "unfit" else GRADED

    monkeypatch.setattr(cluster, "grade_in_child", grade)
    async with (
        Scheduler(port=0, **LOOPBACK) as scheduler,
        Worker(scheduler.address, name="unfit", nthreads=1, **LOOPBACK),
        Worker(scheduler.address, name="fit", nthreads=1, **LOOPBACK) as fit,
        Client(scheduler.address, asynchronous=True, set_as_default=False) as client,
    ):
        pool = cluster.ClusterPool(scheduler.address, None, print)
        await pool.prepare([])
        slow = cluster.encode(Job("slow", RunOptions()))
        busy = client.submit(cluster.grade_on_worker, slow, workers=[fit.address])
        await until(lambda: fit.state.executing)
        job = asyncio.create_task(pool.grade(Job("quick", RunOptions())))
        try:
            await until(lambda: fit.state.ready or job.done())
            yield job, scheduler, fit, release
        finally:
            release.set()
            busy.release()
            await pool.close()


async def test_an_idle_unfit_worker_does_not_take_the_job_back(passed_on):
    job, scheduler, _, release = passed_on
    stealing = scheduler.extensions["stealing"]
    # Dask steals from a worker whose jobs are long, as real ones are.
    scheduler.task_prefixes["grade_on_worker"].duration_average = 60
    stealing.balance()
    await until(lambda: not stealing.in_flight)
    release.set()
    assert await job == GRADED


async def test_the_job_does_not_wait_for_a_fit_worker_that_has_gone(passed_on):
    job, scheduler, fit, _ = passed_on
    await scheduler.remove_worker(fit.address, stimulus_id="test", close=False)
    assert await asyncio.wait_for(job, 60) == UNFIT
