"""A target's own image, loaded into the engine for one run. Of its settings, none is loaded."""

import tarfile
import tempfile
import threading
from collections.abc import Awaitable, Callable
from pathlib import Path

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.docker import archives
from polygraphso_litmus.probes.sandbox.docker.engine import Engine, in_thread
from polygraphso_litmus.probes.sandbox.docker.workspace import CONFINE_PROGRAM, Spool
from polygraphso_litmus.probes.sandbox.image_root import Image
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult
from polygraphso_litmus.probes.sandbox.watchdog import watchdog

_BUILD = """
filter=$(cd /opt/litmus && python3 -c '
from guest.seccomp import system_call_filter
print(*(system_call_filter() or b""), sep=",")')
notifying=$(cd /opt/litmus && python3 -c '
from guest.seccomp import notifying_filter
print(*(notifying_filter() or (0, b""))[1], sep=",")')
cd /srv/build
gcc -static -Os -s -DFILTER="$filter" -DNOTIFYING="$notifying" -o confine confine.c
"""


async def import_image(
    engine: Engine, image: Image, run_step: Callable[[Step], Awaitable[StepResult]]
) -> str:
    """Returns its name. The engine's `close` removes it."""
    with tempfile.TemporaryDirectory(prefix="litmus-") as name, watchdog(folder := Path(name)):
        (folder / "confine.c").write_bytes(Path(__file__).with_name("confine.c").read_bytes())
        mounts = [Mount(folder, "/srv/build", writable=True)]
        result = await run_step(Step(argv=["sh", "-ec", _BUILD], mounts=mounts))
        if result.exit_code != 0:
            raise SandboxError(
                "The Docker sandbox could not build its helper for images.",
                "Check LITMUS_DOCKER_BASE_IMAGE, or use `--sandbox namespace`.",
                result.log,
            )
        cancelled = threading.Event()
        return await in_thread(
            _load, engine, image, folder / "confine", cancelled, on_cancel=cancelled.set
        )


def _load(engine: Engine, image: Image, confine: Path, cancelled: threading.Event) -> str:
    with Spool(cancelled) as file:
        with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as archive:
            archives.pack(archive, Mount(image.source, "."), {})
            archives.pack(archive, Mount(confine, CONFINE_PROGRAM), {})  # Last, so that it wins.
        file.seek(0)
        return engine.import_image(file)
