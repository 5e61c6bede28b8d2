"""From a target, as the user typed it, to the commands and mounts that launch it."""

import os

from msgspec.structs import replace

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import OnProgress, RunOptions, ignore_progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.interface import Backend
from polygraphso_litmus.probes.staging.arguments import relocated, unseen_path_hints
from polygraphso_litmus.probes.staging.cache import LABEL, digest
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import check_entry
from polygraphso_litmus.probes.staging.install_scripts import file_stamps
from polygraphso_litmus.probes.staging.interface import PLAIN, Command, Hint, Staged, Variant
from polygraphso_litmus.probes.staging.kinds import module_for
from polygraphso_litmus.probes.staging.node import hooks
from polygraphso_litmus.probes.staging.registry_hosts import ask_for_hosts, known_hosts

_NO_SCRIPTS_ON_HOST = Hint(
    "build", "Its install scripts were left out. They run only without --unsafe-host-exec."
)


def check_target(target: str, options: RunOptions) -> None:
    """Raise UsageError for a bad ref, path, --entry or --with, before any sandbox opens."""
    if options.entry is not None:
        check_entry(options.entry)
    if os.path.exists(target) and not os.access(target, os.R_OK):
        raise UsageError(f"Cannot read {target}.", "Check its permissions.")
    module_for(target, options).check(target, options)


async def stage(
    target: str,
    backend: Backend,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    variant: Variant = PLAIN,
) -> Staged:
    """Keep the result until the grade is over: until then, `cache prune` spares its stages."""
    check_target(target, options)
    backend.use_node(variant.node)
    context = StagingContext(backend, options, settings, progress, variant)
    staged = await module_for(target, options).stage(context, target)
    hosts = await ask_for_hosts(context) if context.fetched else known_hosts(context).hosts
    moved = relocated(options.server_args, staged.mounts, backend)
    unmoved = [argument for argument in options.server_args if argument not in moved]
    hints = list(staged.hints)
    if backend.kind != "host":
        hints += unseen_path_hints(unmoved)
    elif staged.unbuilt:
        hints.append(_NO_SCRIPTS_ON_HOST)
    return replace(
        staged,
        server_ref=staged.server_ref or target,
        commands=[_with_stubs(command, variant, options) for command in staged.commands],
        relocated_arguments=moved,
        variant=variant,
        install_key=_install_key(staged, context) if staged.install_scripts else "",
        registry_hosts=hosts,
        notices=context.notices,
        hints=[replace(hint, text=visible(hint.text, 500)) for hint in hints],
        leases=context.stages,
    )


def _with_stubs(command: Command, variant: Variant, options: RunOptions) -> Command:
    if not variant.stubs:
        return command
    flags = f"{options.server_env.get('NODE_OPTIONS', '')} {hooks.stubbing(variant.stubs)}"
    return replace(command, env={**command.env, "NODE_OPTIONS": flags.strip()})


def _install_key(staged: Staged, context: StagingContext) -> str:
    """A stage's label is written with it, once. A local project can change at any time."""
    labels = [stage.files.with_name(LABEL) for stage in context.stages]
    cache = context.settings.cache_dir
    local = [it.source for it in staged.own_mounts if not it.source.is_relative_to(cache)]
    return digest(staged.install_scripts, file_stamps([*labels, *local]))


async def registry_hosts(backend: Backend, settings: Settings) -> list[str]:
    """Ask npm and uv for their hosts, for a target whose staging ran neither."""
    return list(
        await ask_for_hosts(StagingContext(backend, RunOptions(), settings, ignore_progress))
    )
