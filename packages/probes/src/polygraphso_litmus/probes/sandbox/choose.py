"""Picking where a target runs. A sandbox that was asked for is never swapped for less."""

import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from polygraphso_litmus.core.errors import ConsentError, SandboxError
from polygraphso_litmus.core.options import OnProgress, RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.interface import Backend

SANDBOXES = ("namespace", "docker")


@asynccontextmanager
async def open_backend(
    options: RunOptions, settings: Settings, progress: OnProgress
) -> AsyncIterator[Backend]:
    choice = options.chosen_sandbox(settings)
    async with AsyncExitStack() as cleanup:
        if choice in SANDBOXES:
            yield await open_sandbox(choice, settings, progress, cleanup)
        elif options.unsafe_host_exec:
            from polygraphso_litmus.probes.sandbox.host import HostBackend

            yield HostBackend(settings)
        else:
            yield await _first_that_works(settings, progress, cleanup)


async def open_sandbox(
    name: str, settings: Settings, progress: OnProgress, cleanup: AsyncExitStack
) -> Backend:
    """Raises SandboxError if that sandbox does not work here."""
    if name == "docker":
        from polygraphso_litmus.probes.sandbox.docker.backend import open_docker

        return await cleanup.enter_async_context(open_docker(settings, progress))
    if sys.platform != "linux":
        raise SandboxError("The namespace sandbox needs Linux.", "Use the Docker sandbox.")
    from polygraphso_litmus.probes.sandbox.namespace.backend import NamespaceBackend

    backend = NamespaceBackend(settings)
    await backend.require_working()
    return backend


async def _first_that_works(
    settings: Settings, progress: OnProgress, cleanup: AsyncExitStack
) -> Backend:
    reasons = []
    for name in SANDBOXES:
        try:
            return await open_sandbox(name, settings, progress, cleanup)
        except SandboxError as error:
            reasons += [error.message, *error.last_lines(2), error.advice]
    raise ConsentError(
        "No sandbox works here, and litmus runs nothing on the host without your consent.",
        "Set one up (`polygraphso-litmus doctor` checks both), or pass --unsafe-host-exec to "
        "run the target with your own access to files and the network.",
        "\n".join(reasons),
    )
