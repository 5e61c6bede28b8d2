"""The process that grades one target of a batch.

It reads a job from stdin, prints the name of each step, and then prints the result. When its stdin
closes, the batch is gone, however that happened, so it tears its sandbox down and exits.
"""

import asyncio
import os
import sys
import threading
import time
from contextlib import suppress

from polygraphso_litmus.audit.fleet.job import Job, Result, decode, encode
from polygraphso_litmus.audit.fleet.process import CLEANUP_SECONDS, batch_error
from polygraphso_litmus.core.blocking import run_blocking
from polygraphso_litmus.core.errors import LitmusError, SandboxError
from polygraphso_litmus.core.options import Progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.probes.harness import grade_server


async def _grade(job: Job) -> Result:
    grading = asyncio.current_task()
    assert grading
    threading.Thread(target=_cancel_when_orphaned, args=(grading,), daemon=True).start()
    try:
        if job.release != VERSION:
            raise SandboxError(
                f"A worker has litmus {VERSION}, and this batch needs {job.release}.",
                "Install the same release everywhere.",
            )
        settings = Settings.from_env()
        if job.folder:
            _enter(job.folder)
        graded = await grade_server(job.target, job.options, settings, _announce)
    except LitmusError as error:
        return Result.failed(batch_error(error))
    return Result(graded.bundle)


def _enter(folder: str) -> None:
    try:
        os.chdir(folder)
    except OSError as error:
        raise SandboxError(
            f"Cannot open {folder}: {error.strerror}.",
            "A local target must be at the same path on every worker.",
        ) from None


def _announce(progress: Progress) -> None:
    with suppress(OSError):  # Nobody is listening, and the run is about to be cancelled.
        print(progress.step, flush=True)


def _cancel_when_orphaned(grading: asyncio.Task[object]) -> None:
    os.read(sys.stdin.fileno(), 1)
    with suppress(RuntimeError):  # The loop has closed.
        grading.get_loop().call_soon_threadsafe(grading.cancel)
    time.sleep(CLEANUP_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    with suppress(asyncio.CancelledError):
        print(encode(run_blocking(_grade(decode(sys.stdin.readline(), Job)))), flush=True)
