"""Starting a staged target in a session. The caller gets the raw process, and speaks to it."""

import posixpath
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager

from msgspec.structs import replace

from polygraphso_litmus.probes.knowledge.layout import HOME, PROJECT
from polygraphso_litmus.probes.launch.presets import command_line, with_loader_variables_late
from polygraphso_litmus.probes.sandbox.image_root import image_among
from polygraphso_litmus.probes.sandbox.interface import Backend, Session, TargetProcess, World
from polygraphso_litmus.probes.staging.interface import Staged

_READ_ONLY_PATH = re.compile(
    r"(?i)read-only file system[^/\n]{0,40}(/[^\s'\"]+)|(?<!\S)(/\S+): read-only file system"
)


class Launcher:
    """Its HOME lasts from one start to the next."""

    def __init__(self, backend: Backend, staged: Staged, session: Session) -> None:
        self.staged = staged
        self.session = session
        self.command = staged.commands[0]
        self.writable: list[str] = []  # Staged folders that the target gets a throw-away copy of.
        self.workdir = f"{session.home}/{PROJECT}"
        paths = {backend.path_of(mount): mount.at for mount in staged.mounts} | {session.home: HOME}
        # Without a sandbox: each path that the target sees, with the one that a sandbox would show.
        self.host_paths = {path: usual for path, usual in paths.items() if path != usual}

    async def start(self, args: Sequence[str], env: Mapping[str, str]) -> TargetProcess:
        arguments = [self.staged.relocated_arguments.get(argument, argument) for argument in args]
        preset, home = self.staged.preset, self.session.home
        argv, own = command_line(self.command.argv, arguments, env, preset, home)
        if not image_among(self.staged.mounts):  # In an image, no helper loads a library.
            argv, own = with_loader_variables_late(argv, own)
        return await self.session.launch(argv, {**own, **env, **self.command.env}, self.writable)

    def make_writable(self, error: str) -> bool:
        """Let later starts write to the staged folder that an error names. False if none is new."""
        refusal = _READ_ONLY_PATH.search(error)
        folder = posixpath.dirname(posixpath.normpath(refusal[1] or refusal[2])) if refusal else ""
        is_staged = any(f"{folder}/".startswith(f"{mount.at}/") for mount in self.staged.mounts)
        is_in_image = image_among(self.staged.mounts) and folder.strip("/")
        if not (is_staged or is_in_image) or folder in self.writable:
            return False
        self.writable.append(folder)
        return True


@asynccontextmanager
async def open_launcher(backend: Backend, staged: Staged, world: World) -> AsyncIterator[Launcher]:
    """The target sees its own code and `world`. Leaving the context ends all that was started."""
    async with backend.session(replace(world, mounts=[*staged.mounts, *world.mounts])) as session:
        yield Launcher(backend, staged, session)
