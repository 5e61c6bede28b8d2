"""Running skopeo and umoci."""

import time
from pathlib import Path

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.host_tools import run_on_host
from polygraphso_litmus.probes.staging.interface import too_slow
from polygraphso_litmus.probes.staging.untrusted import MAX_MANIFEST_BYTES, size_of

IMAGE_TOOLS = ("skopeo", "umoci")
GET_TOOLS = "Install with `sudo apt-get install skopeo umoci`, or your system's equivalent."
MAX_IMAGE_BYTES = 4 * 2**30
_POLL_SECONDS = 2


class ToolError(StagingError):
    """The tool itself refused. `detail` is what it said."""


async def run_tool(context: StagingContext, doing: str, argv: list[str], folder: Path) -> bytes:
    """Its output. It is stopped when it runs out of time, or fills `folder` beyond the limit."""
    environ, timeout = context.settings.environ, context.options.install_timeout
    program = Runtimes(environ).which(argv[0])
    if program is None:
        raise StagingError(f"Grading an image needs {argv[0]}, which is not on PATH.", GET_TOOLS)
    context.report(doing)
    deadline = time.monotonic() + timeout
    most = await in_thread(size_of, folder) + MAX_IMAGE_BYTES

    async def check_limits(output_size: int) -> None:
        if time.monotonic() > deadline:
            raise too_slow(doing, timeout)
        if output_size > MAX_MANIFEST_BYTES or await in_thread(size_of, folder) > most:
            raise too_large()

    command = [str(program), *argv[1:]]
    done = await run_on_host(command, folder, environ, check_limits, _POLL_SECONDS)
    if done.exit_code:
        raise ToolError(f"{doing} failed.", f"The log above, from {argv[0]}, says why.", done.log)
    return done.output


def too_large() -> StagingError:
    return StagingError(
        f"The image is over {MAX_IMAGE_BYTES >> 30} GiB.", "Grade a smaller build of it."
    )
