"""Staging a target and starting it, with its install scripts only if it needs them."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.failure import MaybeUnbuiltError
from polygraphso_litmus.probes.sandbox.interface import Backend
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.stage import stage

OnStaged = Callable[[Staged], None]

_T = TypeVar("_T")


async def stage_and_start(
    target: str,
    backend: Backend,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    start: Callable[[Staged], Awaitable[_T]],
    on_staged: OnStaged | None = None,
) -> _T:
    """If `start` raises MaybeUnbuiltError, the target is built and `start` is called again."""
    staged = await stage(target, backend, options, settings, progress)
    for notice in staged.notices:
        progress(Progress("notice", notice))
    if on_staged:
        on_staged(staged)
    try:
        return await start(staged)
    except MaybeUnbuiltError:
        if not staged.unbuilt or backend.kind == "host":
            raise
    progress(Progress("stage", "It did not start without its install scripts"))
    version = staged.resolved_version  # The latest may have changed meanwhile.
    pinned = f"{staged.server_ref}@{version}" if version and is_package(target) else target
    return await start(await stage(pinned, backend, options, settings, progress, build=True))
