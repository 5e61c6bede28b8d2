"""Grading each target in a process of its own.

A hostile server can cost its grader CPU and memory. In a shared process that would slow the other
runs, and their servers would be blamed for hanging.
"""

import asyncio
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from polygraphso_litmus.audit.fleet.job import Job, Result, decode, encode
from polygraphso_litmus.core.errors import ConsentError, LitmusError, SignInRequiredError
from polygraphso_litmus.core.files import MAX_FILE_BYTES
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings

CLEANUP_SECONDS = 30
GRACE_SECONDS = 60
# -P keeps the working directory, which may be a target's project, off the import path.
CHILD = (sys.executable, "-P", "-m", "polygraphso_litmus.audit.fleet.child")
_STEPS = 4  # The most install steps, or launches, that one phase of a run is allowed for.
_ALONE = "Run `polygraphso-litmus litmus` on it alone to see more."


async def grade_in_child(job: Job, settings: Settings | None = None) -> Result:
    """A crash or timeout of the child is a failed result. Cancelling waits for its clean-up."""
    with tempfile.TemporaryFile() as log:
        # In its own session, a kill of the batch's process group leaves it time to clean up.
        child = await asyncio.create_subprocess_exec(
            *CHILD,
            stdin=PIPE,
            stdout=PIPE,
            stderr=log,
            env=settings.environ if settings else None,
            limit=MAX_FILE_BYTES,
            start_new_session=True,
        )
        try:
            line = await _result_line(child, job)
        except TimeoutError:
            return Result.failed(LitmusError("It overran its time limits and was stopped.", _ALONE))
        except ValueError:
            return Result.failed(LitmusError("Its bundle is too large to store.", _ALONE))
        finally:
            await _stop(child)
        if line:
            return decode(line, Result)
        log.seek(0)
        message = f"The process that graded it died (exit code {child.returncode})."
        return Result.failed(LitmusError(message, _ALONE, log.read().decode(errors="replace")))


def batch_error(error: LitmusError) -> LitmusError:
    """The same error, without advice to use a flag that `batch` does not have."""
    if isinstance(error, ConsentError):
        return ConsentError(
            "No sandbox works here, and a batch runs nothing without one.",
            "`polygraphso-litmus doctor` says how to set one up.",
            error.detail,
        )
    if isinstance(error, SignInRequiredError):
        advice = (
            "A batch sends no credentials. Grade it with `polygraphso-litmus litmus --out FILE`."
        )
        return SignInRequiredError(error.message, advice, error.detail)
    return error


async def _result_line(child: Process, job: Job) -> str | None:
    """The child's result, within a deadline that only matters if its own timeouts fail."""
    assert child.stdin and child.stdout
    child.stdin.write(encode(job).encode() + b"\n")
    staging = True
    async with asyncio.timeout(_allowance(job.options, staging)) as deadline:
        async for line in child.stdout:
            if line.startswith(b"{"):
                return line.decode() if line.endswith(b"\n") else None
            if staging != (line.strip() in (b"sandbox", b"stage")):
                staging = not staging
                now = asyncio.get_running_loop().time()
                deadline.reschedule(now + _allowance(job.options, staging))
    return None


def _allowance(options: RunOptions, staging: bool) -> float:
    if staging:
        return _STEPS * options.install_timeout + GRACE_SECONDS
    return _STEPS * options.start_timeout + options.timeout + GRACE_SECONDS


async def _stop(child: Process) -> None:
    assert child.stdin
    child.stdin.close()
    try:
        await asyncio.wait_for(child.communicate(), CLEANUP_SECONDS)
    except TimeoutError:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
