"""No sandbox: programs run as the user, with only a throw-away HOME and a bare environment."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from polygraphso_litmus.core.bundle import SandboxKind
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import Observed, ReplyRule
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.layout import PROJECT
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.guest.fixtures import write_fixtures
from polygraphso_litmus.probes.sandbox.interface import Mount, Step, StepResult, World
from polygraphso_litmus.probes.sandbox.process import LocalProcess
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.watchdog import watchdog

# Windows programs do not start without these.
_SYSTEM_VARIABLES = ("SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "WINDIR")


class HostBackend:
    kind: SandboxKind = "host"

    def __init__(self, settings: Settings) -> None:
        self._environ = settings.environ
        self._runtimes = Runtimes(settings.environ)

    def path_of(self, mount: Mount) -> str:
        return str(mount.source)

    def use_node(self, node: Path | None) -> None:
        self._runtimes = self._runtimes.with_node(node)

    async def runtime_id(self, runtime: str) -> str:
        return f"{self._runtimes.identify(runtime)} host"

    async def run_step(self, step: Step) -> StepResult:
        async with self.session(World()) as session:
            process = await session.launch(step.argv, step.env, cwd=step.cwd or "")
            return await process.finish(step.timeout)

    @asynccontextmanager
    async def session(self, world: World) -> AsyncIterator["HostSession"]:
        async with AsyncExitStack() as cleanup:
            folder = TemporaryDirectory(prefix="litmus-", ignore_cleanup_errors=True)
            root = Path(cleanup.enter_context(folder)).resolve()
            session = HostSession(root, self._runtimes, self._environ, cleanup)
            write_fixtures(session.home, {f"{PROJECT}/": b"", **world.files})
            yield session


class HostSession:
    def __init__(
        self,
        root: Path,
        runtimes: Runtimes,
        environ: Mapping[str, str],
        cleanup: AsyncExitStack,
    ) -> None:
        self.home = str(root / "home")
        self._root = root
        self._programs = programs = runtimes.programs()
        self._cleanup = cleanup
        for name in ("home", "tmp", "bin"):
            (root / name).mkdir()
        # Python is found in its own folder: a cached environment remembers where that was.
        for name in programs.keys() - {"python", "python3"}:
            with suppress(OSError):  # Windows allows symlinks only to some users.
                (root / "bin" / name).symlink_to(programs[name])
        path = (root / "bin", programs["python"].parent, environ.get("PATH", os.defpath))
        (root / "ca.pem").write_bytes(environment.host_certificates(environ))
        self._env = {
            **{name: environ[name] for name in _SYSTEM_VARIABLES if name in environ},
            **dict.fromkeys(("HOME", "USERPROFILE"), self.home),
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(root / "tmp")),
            "PATH": os.pathsep.join(map(str, path)),
            "LANG": "C.UTF-8",
            **runtimes.library_path,
            **environment.NO_METADATA_PROBES,
            **environment.proxies(environ),
            **environment.trusting(str(root / "ca.pem")),
        }

    async def launch(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        scratch: Sequence[str] = (),
        cwd: str = "",
    ) -> LocalProcess:
        environment.require_passable(list(argv), env)
        process = LocalProcess()
        cwd = cwd or str(Path(self.home, PROJECT))
        try:
            await process.start([*self._command(argv[0]), *argv[1:]], {**self._env, **env}, cwd)
        except OSError as error:
            raise TargetError(
                f"Cannot start {argv[0]}: {error.strerror}.", "Check that it is installed."
            ) from None
        self._cleanup.enter_context(watchdog(self._root, process.pid))
        self._cleanup.push_async_callback(process.stop)
        return process

    async def observe(self) -> Observed:
        return Observed()

    async def set_replies(self, rules: Sequence[ReplyRule]) -> None:
        """There is no fake network here."""

    async def set_links(self, links: Mapping[str, str]) -> None:
        """No path is attacked here."""

    async def refused_ports(self) -> list[int]:
        return []

    async def set_web_ports(self, ports: Sequence[int]) -> None:
        """There is no fake network here."""

    def _command(self, name: str) -> list[str]:
        program = self._programs.get(name)
        if program is None:
            return [name]
        node = [str(self._programs["node"])] if program.suffix == ".js" else []
        return [*node, str(program)]
