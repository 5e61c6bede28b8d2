"""The namespace back end."""

import os
from contextlib import AbstractAsyncContextManager, suppress
from pathlib import Path

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult, World
from polygraphso_litmus.probes.sandbox.limits import STEP_LIMITS
from polygraphso_litmus.probes.sandbox.namespace import view
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import LimitedBubblewrap
from polygraphso_litmus.probes.sandbox.namespace.programs import (
    find_programs,
    outermost_bwrap,
    setup_failure,
)
from polygraphso_litmus.probes.sandbox.namespace.session import (
    NamespaceSession,
    compile_guest,
    open_session,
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

    def use_node(self, node: Path | None) -> None:
        self._runtimes = self._runtimes.with_node(node)

    async def runtime_id(self, runtime: str) -> str:
        return self._runtimes.identify(runtime)

    async def run_step(self, step: Step) -> StepResult:
        environment.require_passable(list(step.argv), step.env)
        options = view.filesystem(
            self._runtimes, self._programs, step.mounts, STEP_LIMITS, networked=step.network
        )
        env = {**self._runtimes.library_path, **step.env}
        if step.network:
            environ = self._settings.environ
            options += ["--file", environment.host_certificates(environ), environment.CA_BUNDLE]
            env = environment.proxies(environ) | environment.trusting(environment.CA_BUNDLE) | env
        else:
            options.append("--unshare-net")
        options += view.confinement(step.mounts, env, step.cwd or WORKDIR)
        argv = view.limited(self._programs, STEP_LIMITS, step.argv)
        process = LimitedBubblewrap(STEP_LIMITS, self._settings.environ)
        await process.enter(outermost_bwrap(self._programs), options, argv)
        result = await process.finish(step.timeout)
        if process.inner_pid is None or (result.exit_code and result.log.startswith("bwrap: ")):
            raise setup_failure(result.log)
        return result

    def session(self, world: World) -> AbstractAsyncContextManager[NamespaceSession]:
        return open_session(
            world, self._programs, self._runtimes, self._settings.environ, self._settings.cache_dir
        )

    async def require_working(self) -> None:
        """Try the sandbox, unless it has worked since this machine last started."""
        memo = self._settings.cache_dir / "namespace-sandbox.ok"
        boot = Path("/proc/sys/kernel/random/boot_id")
        circumstances = [VERSION, __file__, str(os.geteuid()), *self._programs.values()]
        with suppress(OSError):
            circumstances += [boot.read_text(), os.readlink("/proc/self/ns/mnt")]
            if memo.read_text() == "\n".join(circumstances):
                return
        compile_guest()
        async with self.session(World()) as session:
            result = await (await session.launch(["true"], {})).finish(timeout=30)
        if result.exit_code != 0:
            raise setup_failure(result.log)
        with suppress(OSError):
            memo.parent.mkdir(parents=True, exist_ok=True)
            memo.write_text("\n".join(circumstances))
