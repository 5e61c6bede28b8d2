"""Starting a staged target in a session. The caller gets the raw process, and speaks to it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.layout import HOME, PROJECT
from polygraphso_litmus.probes.launch.additions import Additions
from polygraphso_litmus.probes.launch.presets import command_line, with_loader_variables_late
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.sandbox.interface import Backend, Session, TargetProcess, World
from polygraphso_litmus.probes.staging.interface import Staged

# It stays until the session ends, as Docker empties a memory volume that no container holds.
# It uses only built-ins, since a program that it started would be taken for the server's.
_WRITE = 'printf %s "$TEXT" >"$0"; echo; read _'


class Launcher:
    """Its HOME lasts from one start to the next."""

    def __init__(self, backend: Backend, staged: Staged, session: Session) -> None:
        self.staged = staged
        self.session = session
        self.command = staged.commands[0]
        self.additions = Additions()
        self._written: set[str] = set()
        self._web_ports: tuple[int, ...] = ()
        self._process: TargetProcess | None = None
        self.workdir = f"{session.home}/{PROJECT}"
        paths = {backend.path_of(mount): mount.at for mount in staged.mounts} | {session.home: HOME}
        # Without a sandbox: each path that the target sees, with the one that a sandbox would show.
        self.host_paths = {path: usual for path, usual in paths.items() if path != usual}

    async def start(self, args: Sequence[str], env: Mapping[str, str]) -> TargetProcess:
        arguments = [self.staged.relocated_arguments.get(argument, argument) for argument in args]
        preset, home, added = self.staged.preset, self.session.home, self.additions
        argv, own = command_line([*self.command.argv, *added.mode], arguments, env, preset, home)
        argv += [value.text.replace(HOME, home) for value in added.args]
        own |= {name: value.text.replace(HOME, home) for name, value in added.env.items()}
        if added.starts_in_home:
            argv = ["sh", "-c", 'cd "$0" && exec "$@"', home, *argv]
        if not image_among(self.staged.mounts):  # In an image, no helper loads a library.
            argv, own = with_loader_variables_late(argv, own)
        await self._write_files()
        if added.web_ports != self._web_ports:
            self._web_ports = added.web_ports
            await self.session.set_web_ports(added.web_ports)
        variables = {**own, **env, **self.command.env}
        self._process = await self.session.launch(argv, variables, added.writable)
        return self._process

    def stderr_tail(self) -> str:
        """Of the latest start."""
        return self._process.stderr_tail() if self._process else ""

    async def _write_files(self) -> None:
        """Not on the host, where the folder would be a real one."""
        for path, text in self.additions.files.items():
            if path not in self._written and not self.host_paths:
                self._written.add(path)
                writer = await self.session.launch(["sh", "-c", _WRITE, path], {"TEXT": text})
                await writer.read()


@asynccontextmanager
async def open_launcher(backend: Backend, staged: Staged, world: World) -> AsyncIterator[Launcher]:
    """The target sees its own code and `world`. Leaving the context ends all that was started."""
    async with backend.session(replace(world, mounts=[*staged.mounts, *world.mounts])) as session:
        yield Launcher(backend, staged, session)
