"""Starting a staged target for a real client: among the user's folders, with a real network."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.presets import command_line, with_loader_variables_late
from polygraphso_litmus.probes.sandbox.choose import open_sandbox
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.sandbox.interface import Backend, TargetProcess
from polygraphso_litmus.probes.sandbox.surroundings import LASTING_HOME, Surroundings
from polygraphso_litmus.probes.staging.interface import Command, Staged


async def forwarding_backend(options: RunOptions, settings: Settings) -> Backend:
    """The sandbox in which to stage such a target. Raises SandboxError if there is none."""
    if options.chosen_sandbox(settings) == "docker":
        raise SandboxError(
            "The Docker sandbox cannot guard a server: it shares no folder or socket with this "
            "machine, so the server could reach neither your files nor its hosts.",
            "Use `--sandbox namespace`, on Linux.",
        )
    try:
        return await open_sandbox("namespace", settings, ignore_progress, AsyncExitStack())
    except SandboxError as error:
        message = f"The guard runs servers only in the namespace sandbox. {error.message}"
        raise SandboxError(message, "Run `polygraphso-litmus doctor`.", error.detail) from None


def launch_forwarded(
    staged: Staged,
    command: Command,
    args: Sequence[str],
    env: Mapping[str, str],
    around: Surroundings,
    settings: Settings,
) -> AbstractAsyncContextManager[TargetProcess]:
    """The target sees its own code and what is `around` it."""
    from polygraphso_litmus.probes.sandbox.namespace.forwarded import run_forwarded

    if image_among(staged.mounts):
        raise SandboxError(
            "The guard cannot run a container image yet.",
            "Use the server's npm or PyPI package, if it has one.",
        )
    arguments = [staged.relocated_arguments.get(argument, argument) for argument in args]
    argv, own = command_line(command.argv, arguments, env, staged.preset, LASTING_HOME)
    argv, own = with_loader_variables_late(argv, own)
    return run_forwarded(
        argv, {**own, **env, **command.env}, staged.mounts, around, settings.environ
    )
