"""Starting a staged target for a real client: among the user's folders, with a real network."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from msgspec.structs import replace

from polygraphso_litmus.core.cures import RELEASE_DATE, AppliedCure
from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.options import OnProgress, RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.presets import command_line, with_loader_variables_late
from polygraphso_litmus.probes.sandbox.choose import open_sandbox
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.sandbox.interface import Backend, TargetProcess
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.surroundings import LASTING_HOME, Surroundings
from polygraphso_litmus.probes.staging.interface import Command, Staged, Variant
from polygraphso_litmus.probes.staging.stage import stage
from polygraphso_litmus.probes.staging.versions import version_numbers

_WORD = re.compile(r"[\w=-]+")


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


async def stage_as_graded(
    target: str,
    cures: Sequence[AppliedCure],
    backend: Backend,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
) -> Staged:
    """With the cures that it needed when it was graded, so that it need not fail first."""
    names = {cure.name for cure in cures}
    variant = Variant(
        built="install-scripts" in names,
        as_released=RELEASE_DATE in names,
        newer_python="newer-python" in names,
    )
    staged = await stage(target, backend, options, settings, progress, variant)
    while "newer-node" in names and _is_too_old(staged, cures):
        from polygraphso_litmus.probes.launch.cures import StageCase, newer_node

        newer = next(newer_node(StageCase(staged, backend.kind, settings.environ)), None)
        if newer is None:
            break
        staged = await stage(target, backend, options, settings, progress, newer)
    # A bundle may be a stranger's, so it can add only plain words, such as `--stdio`.
    mode = [word for it in cures if it.name == "stdio" for word in _WORD.findall(it.detail)]
    commands = [replace(command, argv=[*command.argv, *mode]) for command in staged.commands]
    return replace(staged, commands=commands)


def _is_too_old(staged: Staged, cures: Sequence[AppliedCure]) -> bool:
    graded = next(cure.detail for cure in cures if cure.name == "newer-node")
    return version_numbers(staged.node_version or "")[:1] < version_numbers(graded)[:1]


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
    runtimes = Runtimes(settings.environ, staged.variant.node)
    arguments = [staged.relocated_arguments.get(argument, argument) for argument in args]
    argv, own = command_line(command.argv, arguments, env, staged.preset, LASTING_HOME)
    argv, own = with_loader_variables_late(argv, own)
    return run_forwarded(
        argv, {**own, **env, **command.env}, staged.mounts, around, runtimes, settings.environ
    )
