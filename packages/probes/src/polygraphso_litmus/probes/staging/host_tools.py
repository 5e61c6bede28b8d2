"""Running git, skopeo and umoci on the host, within limits. None runs a target's code."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from polygraphso_litmus.probes.sandbox.watchdog import watchdog
from polygraphso_litmus.probes.staging.registry_config import without_userinfo

_MAX_LOG_BYTES = 2**16


class Finished(NamedTuple):
    exit_code: int
    output: bytes
    log: str  # Without credentials.


async def run_on_host(
    argv: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    check_limits: Callable[[int], Awaitable[None]],
    poll_seconds: float,
) -> Finished:
    """`check_limits` gets the size of the output at each poll and at the end, and may raise."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        process = await asyncio.create_subprocess_exec(
            *argv,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            cwd=folder,
            env=env,
            start_new_session=True,  # With no terminal, nothing can prompt.
        )
        with watchdog(folder, process.pid):
            try:
                while process.returncode is None:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(process.wait(), poll_seconds)
                    await check_limits(os.fstat(output.fileno()).st_size)
            finally:
                await _end(process)
        output.seek(0)
        errors.seek(0)
        log = without_userinfo(errors.read(_MAX_LOG_BYTES).decode(errors="replace"))
        return Finished(await process.wait(), output.read(), log)


async def _end(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
