"""Staging a target and starting it, and staging it in another way if that may cure it."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from msgspec.structs import replace

from polygraphso_litmus.core.cures import RELEASE_DATE, AppliedCure
from polygraphso_litmus.core.errors import StagingError, TargetError
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_package
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.launch.cures import (
    STAGE_CURES,
    StageCase,
    as_released,
    newer_node,
    next_try,
)
from polygraphso_litmus.probes.launch.failure import StartError
from polygraphso_litmus.probes.sandbox.interface import Backend
from polygraphso_litmus.probes.staging.interface import PLAIN, Staged, Variant
from polygraphso_litmus.probes.staging.stage import stage

OnStaged = Callable[[Staged], None]

_T = TypeVar("_T")
_NOT_MOVED_ON = "It fails with the dependencies of its release date too, so try another version."


async def stage_and_start(
    target: str,
    backend: Backend,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    start: Callable[[Staged], Awaitable[_T]],
    on_staged: OnStaged | None = None,
    scripts_write_code: Callable[[Staged], Awaitable[bool]] | None = None,
    is_garbled: Callable[[_T], bool] = lambda _: False,
) -> _T:
    """`start` is called again for each stage cure, for as long as it raises StartError.

    Where install scripts write code, users run that code, so the built stage is tried first.
    A start that `is_garbled` is kept only if the dependencies of its release date do no better.
    """

    async def attempt(plain: Staged) -> tuple[Staged, _T]:
        if scripts_write_code and await scripts_write_code(plain) and plain.unbuilt:
            with suppress(StagingError, StartError):  # Offline, a script may leave a broken tree.
                built = await stager.stage(replace(plain.variant, built=True))
                return built, await start(built)
        return plain, await start(plain)

    stager = _Stager(target, backend, options, settings, progress)
    staged = await stager.first()
    while True:
        try:
            staged, started = await attempt(staged)
        except StartError as error:
            staged = await stager.after(error, staged)
            continue
        if staged.variant.as_released or not options.as_released:
            break
        # Only now, so that today's dependencies are seen just as in the run that is repeated.
        staged = await stager.stage(replace(staged.variant, as_released=True))
    if is_garbled(started) and (variant := stager.as_released(staged)):
        with suppress(StagingError, StartError):
            older = await stager.stage(variant)
            if not is_garbled(again := await start(older)):
                staged, started = older, again
    if staged.resolved_as_of:
        cure = AppliedCure(RELEASE_DATE, staged.resolved_as_of)
        progress(Progress("notice", f"This is not what a new user gets: {cure}."))
    if on_staged:
        on_staged(staged)
    return started


@dataclass
class _Stager:
    target: str
    backend: Backend
    options: RunOptions
    settings: Settings
    progress: OnProgress
    tried: set[Variant] = field(default_factory=set)
    has_run_as_released: bool = False
    furthest: tuple[StartError, Staged] | None = None

    async def first(self) -> Staged:
        staged = await self.stage(PLAIN)
        for notice in staged.notices:
            self.progress(Progress("notice", notice))
        if staged.resolved_version and is_package(self.target):  # The latest may change meanwhile.
            self.target = f"{staged.server_ref}@{staged.resolved_version}"
        # On too old a Node it might start and then crash, which would not be its fault.
        while any(hint.topic == "runtime" for hint in staged.hints):
            if (variant := next(newer_node(self._case(staged)), None)) is None:
                break
            self._report(f"It asks for a newer Node, so {variant.node} is used")
            staged = await self.stage(variant)
        return staged

    def as_released(self, staged: Staged) -> Variant | None:
        return next((it for it in as_released(self._case(staged)) if it != staged.variant), None)

    async def after(self, error: StartError, failed: Staged) -> Staged:
        """The next stage to try. With none left, the error of the furthest try is raised."""
        self.has_run_as_released |= failed.variant.as_released
        # A cure that got it no further is taken back, but a build's hints say why it did not help.
        explains = failed.variant.built and any(hint.topic == "build" for hint in failed.hints)
        if not self.furthest or explains or error.failure.is_past(self.furthest[0].failure):
            self.furthest = error, failed
        error, failed = self.furthest
        case = replace(self._case(failed), failure=error.failure)
        while variant := next_try(STAGE_CURES, error.failure, case, self.tried):
            self._report(f"It did not start. Trying {_difference(failed.variant, variant)}")
            try:
                return await self.stage(variant)
            except StagingError as refusal:
                self._report(refusal.message)
        if self.has_run_as_released and not failed.variant.as_released:
            raise TargetError(error.message, f"{error.advice} {_NOT_MOVED_ON}", error.detail)
        raise error

    async def stage(self, variant: Variant) -> Staged:
        self.tried.add(variant)
        return await stage(
            self.target, self.backend, self.options, self.settings, self.progress, variant
        )

    def _case(self, staged: Staged) -> StageCase:
        return StageCase(staged, self.backend.kind, self.settings.environ)

    def _report(self, message: str) -> None:
        self.progress(Progress("stage", visible(message, 300)))


def _difference(old: Variant, new: Variant) -> str:
    if new.as_released != old.as_released:
        return "the dependencies of its release date"
    if new.stubs != old.stubs:
        return f"without {', '.join(new.stubs)}"
    return "with its install scripts" if new.built != old.built else "a newer runtime"
