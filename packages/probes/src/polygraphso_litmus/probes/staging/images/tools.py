"""Running skopeo and umoci on the host. Neither runs anything from an image."""

import asyncio
import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.sandbox.watchdog import watchdog
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.registry_config import without_credentials
from polygraphso_litmus.probes.staging.untrusted import MAX_MANIFEST_BYTES, size_of

MAX_IMAGE_BYTES = 4 * 2**30
_POLL_SECONDS = 2


class ToolError(StagingError):
    """The tool itself refused. `detail` is what it said."""


async def run_tool(context: StagingContext, doing: str, argv: list[str], folder: Path) -> bytes:
    """Its output. It is stopped when it runs out of time, or fills `folder` beyond the limit."""
    environ = dict(context.settings.environ)
    program = shutil.which(argv[0], path=environ.get("PATH", os.defpath))
    if program is None:
        raise StagingError(
            f"Grading an image needs {argv[0]}, which is not on PATH.",
            "Install with `sudo apt-get install skopeo umoci`, or your system's equivalent.",
        )
    context.report(doing)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            program,
            *argv[1:],
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env=environ,
            start_new_session=True,
        )
        with watchdog(folder, process.pid):
            await _watch(process, doing, folder, context.options.install_timeout)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            log = without_credentials(errors.read(2**16).decode(errors="replace"))
            raise ToolError(f"{doing} failed.", f"The log above, from {argv[0]}, says why.", log)
        return output.read(MAX_MANIFEST_BYTES)


async def _watch(
    process: asyncio.subprocess.Process, doing: str, folder: Path, timeout: float
) -> None:
    deadline = time.monotonic() + timeout
    most = await in_thread(size_of, folder) + MAX_IMAGE_BYTES
    try:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _POLL_SECONDS)
                return
            if time.monotonic() > deadline:
                raise StagingError(
                    f"{doing} took more than {timeout:g} s.",
                    "Allow more time with --install-timeout SECONDS.",
                )
            if await in_thread(size_of, folder) > most:
                raise too_large()
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


def too_large() -> StagingError:
    return StagingError(
        f"The image is over {MAX_IMAGE_BYTES >> 30} GiB.", "Grade a smaller build of it."
    )
