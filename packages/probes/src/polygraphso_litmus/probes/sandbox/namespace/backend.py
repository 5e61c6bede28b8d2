"""The namespace back end."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.interface import WORKDIR, Mount, Step, StepResult, World
from polygraphso_litmus.probes.sandbox.limits import STEP_LIMITS
from polygraphso_litmus.probes.sandbox.namespace import view
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import Bubblewrap
from polygraphso_litmus.probes.sandbox.namespace.programs import (
    find_programs,
    outermost_bwrap,
    setup_failure,
)
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes


class NamespaceBackend:
    kind: SandboxKind = "namespace"

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._programs = find_programs(settings.environ)
        self._runtimes = Runtimes(settings.environ)

    def path_of(self, mount: Mount) -> str:
        return mount.at

    async def runtime_id(self, runtime: str) -> str:
        return self._runtimes.identify(runtime)

    async def run_step(self, step: Step) -> StepResult:
        environment.require_passable(list(step.argv), step.env)
        options = view.filesystem(self._runtimes, step.mounts, STEP_LIMITS, networked=step.network)
        env = dict(step.env)
        if step.network:
            environ = self._settings.environ
            options += ["--file", environment.host_certificates(environ), environment.CA_BUNDLE]
            env = environment.proxies(environ) | environment.trusting(environment.CA_BUNDLE) | env
        else:
            options.append("--unshare-net")
        options += view.confinement(step.mounts, env, step.cwd or WORKDIR)
        limited = [self._programs["prlimit"], *view.resource_limits(STEP_LIMITS), "--"]
        process = Bubblewrap()
        await process.enter(outermost_bwrap(self._programs), options, [*limited, *step.argv])
        process.hold_to(STEP_LIMITS)
        result = await process.finish(step.timeout)
        if process.inner_pid is None or (result.exit_code and result.log.startswith("bwrap: ")):
            raise setup_failure(result.log)
        return result
