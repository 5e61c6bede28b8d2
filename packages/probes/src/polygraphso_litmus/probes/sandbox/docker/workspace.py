"""The volumes and containers of one step or session."""

import io
import tarfile
import tempfile
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import PurePosixPath
from typing import Any

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.docker import archives
from polygraphso_litmus.probes.sandbox.docker.container import Container
from polygraphso_litmus.probes.sandbox.docker.engine import Engine, in_thread
from polygraphso_litmus.probes.sandbox.docker.image import image_command
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, UID
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.limits import Limits
from polygraphso_litmus.probes.sandbox.supervised import certifi_bundles

Volume = dict[str, Any]  # An entry of the API's `Mounts`.
CONFINE_PROGRAM = "/.litmus-confine"  # In a target's own image, at the top, where no mount can go.


class Spool(io.BufferedRandom):
    """A temporary file that fails once `cancelled` is set, which ends a long copy through it."""

    def __init__(self, cancelled: threading.Event) -> None:
        super().__init__(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115  # Closed with this.
        self._cancelled = cancelled

    def read(self, size: int | None = -1, /) -> bytes:
        self._require_wanted()
        return super().read(size)

    def write(self, data: Any, /) -> int:
        self._require_wanted()
        return super().write(data)

    def _require_wanted(self) -> None:
        if self._cancelled.is_set():
            raise OSError("cancelled")


class Workspace:
    def __init__(self, engine: Engine, image: str, running: AsyncExitStack) -> None:
        self._engine = engine
        self._image = image
        self._running = running
        self._containers: list[str] = []
        self._volumes: list[str] = []
        self._loader = ""
        self._cancelled = threading.Event()

    def scratch(self, at: str, size: int, files: int, owner: int) -> Volume:
        """A folder in memory that containers can share."""
        options = f"size={size},nr_inodes={files},uid={owner},gid={owner},mode=755,nosuid,nodev"
        return self._volume(at, {"type": "tmpfs", "device": "tmpfs", "o": options})

    async def copy_in(self, mounts: Sequence[Mount], *, trusting_fake_ca: bool) -> list[Volume]:
        return await in_thread(
            self._copy_in, mounts, trusting_fake_ca, on_cancel=self._cancelled.set
        )

    async def copy_out(self, mounts: Sequence[Mount]) -> None:
        await in_thread(self._copy_out, mounts, on_cancel=self._cancelled.set)

    def _copy_in(self, mounts: Sequence[Mount], trusting_fake_ca: bool) -> list[Volume]:
        if not mounts:
            return []
        writable = _volume_folders(mounts)
        volumes = [self._volume(at) for at in writable]
        # Never started: the engine copies to and from volumes only through a container.
        self._loader = self._create({"Cmd": ["true"]}, {"Mounts": volumes, "ReadonlyRootfs": False})
        with Spool(self._cancelled) as file:
            with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as archive:
                for mount in sorted(mounts, key=lambda mount: mount.at):
                    bundles = certifi_bundles(mount) if trusting_fake_ca else []
                    archives.pack(archive, mount, dict.fromkeys(bundles, CA_BUNDLE))
            file.seek(0)
            self._engine.api.put_archive(self._loader, "/", file)
        return [{**volume, "ReadOnly": not writable[volume["Target"]]} for volume in volumes]

    def _copy_out(self, mounts: Sequence[Mount]) -> None:
        for mount in (it for it in mounts if it.writable and it.source.is_dir()):
            others = (PurePosixPath(other.at) for other in mounts if other is not mount)
            kept = [it.relative_to(mount.at) for it in others if it.is_relative_to(mount.at)]
            with Spool(self._cancelled) as file:
                for chunk in self._engine.api.get_archive(self._loader, mount.at)[0]:
                    file.write(chunk)
                    archives.require_room(file.tell(), mount)
                file.seek(0)
                archives.unpack(file, mount.source, [*kept, *map(PurePosixPath, mount.hidden)])

    async def start(self, config: Mapping[str, Any], host: Mapping[str, Any]) -> Container:
        container = Container(self._engine, await in_thread(self._create, config, host))
        await container.start()
        self._running.push_async_callback(container.stop)
        return container

    async def start_untrusted(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        limits: Limits,
        host: Mapping[str, Any],
        own_image: str | None = None,
        *,
        watched: bool = False,
    ) -> Container:
        """With `watched`, a supervisor in its network is told of the programs that it starts."""
        environment.require_passable(list(argv), env)
        confine = [CONFINE_PROGRAM] if own_image else image_command("confine")
        config = {
            "Image": own_image or self._image,
            "Cmd": [*confine, str(limits.file), "watched" if watched else "unwatched", *argv],
            "Env": [
                f"{name}={value}" for name, value in {**environment.SANDBOX_ENV, **env}.items()
            ],
            "User": f"{UID}:{UID}",
            "WorkingDir": cwd,
        }
        caps = {"Memory": limits.memory, "MemorySwap": limits.memory, "PidsLimit": limits.tasks}
        return await self.start(config, {**caps, "ShmSize": limits.folder, **host})

    def remove(self) -> None:
        self._engine.remove(self._containers[::-1], self._volumes)

    def _create(self, config: Mapping[str, Any], host: Mapping[str, Any]) -> str:
        self._containers.append(
            self._engine.create_container({"Image": self._image, **config}, host)
        )
        return self._containers[-1]

    def _volume(self, at: str, options: Mapping[str, str] | None = None) -> Volume:
        name = self._engine.create_volume(options)
        self._volumes.append(name)
        return {"Type": "volume", "Source": name, "Target": at, "VolumeOptions": {"NoCopy": True}}


@asynccontextmanager
async def open_workspace(engine: Engine, image: str) -> AsyncIterator[Workspace]:
    running = AsyncExitStack()
    workspace = Workspace(engine, image, running)
    try:
        async with running:
            yield workspace
    finally:
        with suppress(SandboxError):  # Closing the engine tries again, and so does the next run.
            await in_thread(workspace.remove)


def _volume_folders(mounts: Sequence[Mount]) -> dict[str, bool]:
    """Where volumes go, and which are writable. A lone file needs one for its folder."""
    folders = {mount.at: mount.writable for mount in mounts if mount.source.is_dir()}
    for mount in mounts:
        at = PurePosixPath(mount.at)
        if not any(map(at.is_relative_to, folders)):
            folders[str(at.parent)] = False
    return folders
