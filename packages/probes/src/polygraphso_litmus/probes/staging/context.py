"""What staging any target needs: steps in the sandbox, the cache, and progress reports."""

import sys
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import ServerRef
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.sandbox.interface import Backend, Mount, Step, StepResult
from polygraphso_litmus.probes.staging.cache import Fill, Recipe, Stage, StageCache, digest
from polygraphso_litmus.probes.staging.installations import mounts_for
from polygraphso_litmus.probes.staging.interface import (
    PLAIN,
    USE_A_SANDBOX,
    Staged,
    UnreachableError,
    Variant,
    too_slow,
)
from polygraphso_litmus.probes.staging.node.manifest import name_parts
from polygraphso_litmus.probes.staging.registry_config import (
    RegistryConfig,
    npm_config,
    uv_config,
    without_userinfo,
)
from polygraphso_litmus.probes.staging.versions import version_numbers

_SHORTEST_SECRET = 4  # Blanking shorter ones would garble the log.
_SAME_RELEASE = timedelta(days=1)  # The packages of one repository are published in any order.


class StagingContext:
    """Lives for one call of `stage`."""

    def __init__(
        self,
        backend: Backend,
        options: RunOptions,
        settings: Settings,
        progress: OnProgress,
        variant: Variant = PLAIN,
    ) -> None:
        self.backend = backend
        self.options = options
        self.settings = settings
        self.variant = variant
        self.cache = StageCache(settings.cache_dir)
        self.stages: list[Stage] = []
        self.notices: list[str] = []
        self.fetched = False  # Whether a stage was filled from a registry.
        self.interpreter: str | None = None  # The Python for steps, if not the back end's own.
        self.cutoff: str | None = None  # Releases after this time are not installed.
        self._progress = progress
        self._reported = ""

    @property
    def python(self) -> str:
        return self.interpreter or "python3"

    @property
    def platform(self) -> str:
        """The system that the target runs on, named as in `sys.platform`."""
        return sys.platform if self.backend.kind == "host" else "linux"

    @cached_property
    def npm_config(self) -> RegistryConfig:
        return npm_config(self.settings.environ, self.backend)

    @cached_property
    def uv_config(self) -> RegistryConfig:
        return uv_config(self.settings.environ, self.backend)

    def report(self, message: str) -> None:
        if message != self._reported:  # One job may take several steps.
            self._reported = message
            self._progress(Progress("stage", visible(message, 300)))

    def notice(self, message: str) -> None:
        self.notices.append(visible(message, 500))

    def mount(self, source: Path, at: str, *, writable: bool = False) -> tuple[Mount, str]:
        """A mount, and the path under which a step or target finds it."""
        mount = Mount(source, at, writable)
        return mount, self.backend.path_of(mount)

    async def version_of(self, runtime: str) -> str:
        return (await self.backend.runtime_id(runtime)).split()[0]

    async def recipe(self, runtime: str, subject: str, *inputs: object) -> Recipe:
        config = self.npm_config if runtime == "node" else self.uv_config
        return Recipe(
            subject=subject,
            runtime=f"{runtime} {await self.backend.runtime_id(runtime)}",
            inputs=digest(*inputs),
            source=digest(config.urls),
            as_released=self.variant.as_released,
            newer_python=self.variant.newer_python,
        )

    def find(self, recipe: Recipe) -> Stage | None:
        if stage := self.cache.find(recipe):
            self.stages.append(stage)
        return stage

    async def find_or_make(self, recipe: Recipe, fill: Fill) -> Stage:
        if stage := self.find(recipe):
            return stage
        waiting = f"Waiting for another run that is staging {recipe.subject}"
        self.stages.append(
            await self.cache.find_or_make(recipe, fill, lambda: self.report(waiting))
        )
        return self.stages[-1]

    async def or_newest_cached(
        self, recipes: Sequence[Recipe], pin: str | None, attempt: Callable[[], Awaitable[Stage]]
    ) -> Stage:
        """If the registry cannot be reached, use the newest cached stage and say so."""
        try:
            return await attempt()
        except UnreachableError as error:
            stage = self._newest_cached(recipes, pin)
            if stage is None:
                raise
            used_version = f"{stage.label.recipe.subject}@{stage.contents.version}"
            caveat = "may come from another registry" if pin else "may not be the latest"
            self.notice(f"{error.message} Using the cached {used_version}, which {caveat}.")
            return stage

    def _newest_cached(self, recipes: Sequence[Recipe], pin: str | None) -> Stage | None:
        ranked = []
        for entry in self.cache.entries():
            if entry.label is None:
                continue
            found = entry.label.recipe
            for recipe in recipes:
                alike = replace(found, version="", source=recipe.source) == recipe
                if alike and pin in (None, found.version):
                    is_commit = found.subject.startswith("github/")
                    order = [] if is_commit else version_numbers(found.version)
                    ranked.append(((found.source == recipe.source, order, entry.used), found))
        return self.find(max(ranked, key=lambda one: one[0])[1]) if ranked else None

    async def run(
        self,
        doing: str,
        argv: Sequence[str],
        mounts: Sequence[Mount] = (),
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
    ) -> StepResult:
        """One step with no network. `downloads` has those with network."""
        return await self.run_step(doing, Step(argv=argv, mounts=mounts, cwd=cwd, env=env or {}))

    async def run_step(self, doing: str, step: Step, secrets: Sequence[str] = ()) -> StepResult:
        timeout = self.options.install_timeout
        mounts = [*step.mounts, *mounts_for(self.interpreter)]
        result = await self.backend.run_step(replace(step, mounts=mounts, timeout=timeout))
        log = without_userinfo(result.log)
        for secret in secrets:
            if len(secret) >= _SHORTEST_SECRET:
                log = log.replace(secret, "***")
        if result.exit_code is None:
            raise too_slow(doing, timeout, log)
        return replace(result, log=log)

    def describe(self, staged: Staged, stage: Stage, ref: ServerRef) -> Staged:
        """Add the package's or repository's name, version and dependencies to `staged`."""
        return replace(
            staged,
            server_ref=ref.key,
            resolved_version=stage.contents.version,
            package_names=name_parts(ref.package),
            declared_egress=stage.contents.egress,
            dependencies=stage.contents.dependencies,
            resolved_as_of=stage.contents.resolved_as_of,
            unbuilt=stage.contents.unbuilt,
            hints=stage.contents.hints,
        )

    def resolve_as_of(self, released: datetime | None, what: str) -> str:
        """Install nothing that is much younger than a release. Returns its date."""
        if released is None:
            raise StagingError(f"The registry does not say when {what} was released.")
        self.cutoff = f"{released.astimezone(UTC) + _SAME_RELEASE:%Y-%m-%dT%H:%M:%SZ}"
        return f"{released.astimezone(UTC):%Y-%m-%d}"

    def require_sandbox(self, why: str) -> None:
        """On the host a build would run the package's code with network."""
        if self.backend.kind == "host":
            raise StagingError(f"{why}, and builds only run in a sandbox.", USE_A_SANDBOX)
