"""The Docker back end."""

import math
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.errors import LitmusError, SandboxError
from polygraphso_litmus.core.files import write_atomically
from polygraphso_litmus.core.options import OnProgress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.docker.engine import Engine, in_thread, open_engine
from polygraphso_litmus.probes.sandbox.docker.image import ensure_image, is_unbuilt
from polygraphso_litmus.probes.sandbox.docker.imported import import_image
from polygraphso_litmus.probes.sandbox.docker.session import DockerSession, open_session
from polygraphso_litmus.probes.sandbox.docker.workspace import open_workspace
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, UID
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult, World
from polygraphso_litmus.probes.sandbox.limits import STEP_LIMITS
from polygraphso_litmus.probes.sandbox.trial import require_recording
from polygraphso_litmus.probes.sandbox.watchdog import watchdog

_SCRATCH = f"exec,size={STEP_LIMITS.folder},uid={UID},gid={UID},mode=755"
_VERSION_COMMANDS = {"node": "node --version", "python": "python3 --version | cut -d ' ' -f 2"}
_SPARE_SECONDS = 30
# A step's input ends only if litmus is killed, and then so must the step. Unlike sh, bash passes
# on variables with names such as npm's `//host/:_authToken`.
_TIE = 'exec 3<&0; (read -r _ <&3; kill -s KILL $$) & exec "$@" </dev/null 3<&-'
_TIED_TO_INPUT = ("bash", "-c", _TIE, "bash")


class DockerBackend:
    kind: SandboxKind = "docker"

    def __init__(self, engine: Engine, image: str, settings: Settings) -> None:
        self._engine = engine
        self._image = image
        self._settings = settings
        self._imported: dict[Path, str] = {}

    def path_of(self, mount: Mount) -> str:
        return mount.at

    def use_node(self, node: Path | None) -> None:
        """A container has only its image's."""

    async def runtime_id(self, runtime: str) -> str:
        memo = self._settings.cache_dir / "docker" / f"{self._image[-16:]}-{runtime}"
        with suppress(OSError, ValueError):
            return memo.read_text()
        script = f'echo "$({_VERSION_COMMANDS[runtime]}) linux-$(uname -m) docker"'
        result = await self.run_step(Step(argv=["sh", "-c", script], timeout=60))
        if len(result.stdout.split()) != 3:
            advice = "Check LITMUS_DOCKER_BASE_IMAGE."
            raise SandboxError(f"The Docker image has no working {runtime}.", advice, result.log)
        with suppress(LitmusError):
            write_atomically(memo, result.stdout.strip())
        return result.stdout.strip()

    async def run_step(self, step: Step) -> StepResult:
        if not step.network:
            return await self._run(step, list(step.mounts), {})
        environ = self._settings.environ
        with tempfile.TemporaryDirectory(prefix="litmus-") as folder, watchdog(Path(folder)):
            trusted = Path(folder, "ca.pem")
            trusted.write_bytes(environment.host_certificates(environ))
            env = environment.proxies(environ) | environment.trusting(CA_BUNDLE)
            return await self._run(step, [*step.mounts, Mount(trusted, CA_BUNDLE)], env)

    @asynccontextmanager
    async def session(self, world: World) -> AsyncIterator[DockerSession]:
        image = image_among(world.mounts)
        if image and image.source not in self._imported:
            self._imported[image.source] = await import_image(self._engine, image, self.run_step)
        own_image = self._imported[image.source] if image else None
        async with open_session(
            self._engine, self._image, world, own_image, self._settings.cache_dir
        ) as session:
            yield session

    async def _run(self, step: Step, mounts: list[Mount], env: dict[str, str]) -> StepResult:
        async with open_workspace(self._engine, self._image) as workspace:
            host = {
                "Mounts": await workspace.copy_in(mounts, trusting_fake_ca=False),
                "Tmpfs": dict.fromkeys((HOME, WORKDIR, "/tmp"), _SCRATCH),
                "NetworkMode": "host" if step.network else "none",
                "Init": True,
            }
            # A step can kill the process that watches its input, so it has a deadline too.
            seconds = math.ceil(min(step.timeout, 10**9)) + _SPARE_SECONDS
            argv = [*_TIED_TO_INPUT, "timeout", "-sKILL", str(seconds), *step.argv]
            container = await workspace.start_untrusted(
                argv, {**env, **step.env}, step.cwd or WORKDIR, STEP_LIMITS, host
            )
            result = await container.finish(step.timeout, close_stdin=False)
            await workspace.copy_out(mounts)
            return result


@asynccontextmanager
async def open_docker(settings: Settings, progress: OnProgress) -> AsyncIterator[DockerBackend]:
    async with open_engine(settings) as engine:
        await in_thread(engine.sweep)
        backend = DockerBackend(engine, await ensure_image(engine, settings, progress), settings)
        # A runtime that gives each container its own kernel would leave the supervisor blind.
        if not await in_thread(engine.is_ordinary_runtime):
            await require_recording(backend)
        yield backend


async def needs_building(settings: Settings) -> bool:
    """Whether opening the sandbox would first build its image."""
    async with open_engine(settings) as engine:
        return await in_thread(is_unbuilt, engine, settings)
