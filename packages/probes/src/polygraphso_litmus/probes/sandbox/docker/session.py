"""A session: the supervisor's container has no network, and each launch joins it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path, PurePosixPath

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.docker.container import Container
from polygraphso_litmus.probes.sandbox.docker.engine import Engine, in_thread
from polygraphso_litmus.probes.sandbox.docker.image import image_command
from polygraphso_litmus.probes.sandbox.docker.workspace import Volume, Workspace, open_workspace
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, CA_FOLDER, HOSTNAME, UID
from polygraphso_litmus.probes.sandbox.guest.services import SERVICES, SOCKETS
from polygraphso_litmus.probes.sandbox.image_root import Image, image_among
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.limits import (
    FILES_IN_COPIES,
    FILES_IN_FOLDER,
    MIB,
    SERVICE_LIMITS,
    SHARED_MEMORY,
    TARGET_LIMITS,
    WRITABLE_FOLDERS,
)
from polygraphso_litmus.probes.sandbox.scratch import Scratch, copy_command, has_copied
from polygraphso_litmus.probes.sandbox.supervised import SupervisedSession

_SUPERVISOR = {"Cmd": [*image_command("supervisor"), "nft"], "User": "0:0", "Hostname": HOSTNAME}
_SUPERVISOR_HOST = {
    # The last three let it fill and watch the target's folders, and read its programs' arguments.
    "CapAdd": ["NET_ADMIN", "NET_RAW", "NET_BIND_SERVICE", "CHOWN", "DAC_OVERRIDE", "SYS_PTRACE"],
    "Dns": ["127.0.0.1"],
    "DnsSearch": ["."],
    "DnsOptions": ["ndots:1"],
    "Memory": TARGET_LIMITS.memory,
    "Init": True,
}
_COPY = "/run/copy"
_PING = {"net.ipv4.ping_group_range": f"{UID} {UID}"}
_IPV6 = {"net.ipv6.conf.all.disable_ipv6": "0"}


class DockerSession(SupervisedSession):
    def __init__(
        self,
        workspace: Workspace,
        supervisor: Container,
        world: World,
        volumes: list[Volume],
        own_image: str | None,
        sockets: Volume,
        cache: Path,
    ) -> None:
        super().__init__(supervisor, world, cache)
        self._sockets = sockets
        self._workspace = workspace
        self._supervisor = supervisor
        self._volumes = volumes
        self._scratch = Scratch(world.mounts, self._copy)
        self._image, self._own_image = image_among(world.mounts), own_image

    async def launch(
        self, argv: Sequence[str], env: Mapping[str, str], scratch: Sequence[str] = ()
    ) -> Container:
        await self.services.expect(argv, env)
        prefix = self._image.at if self._image else ""
        await self._scratch.add([prefix + folder for folder in scratch])
        target = await self._start(argv, env, [], self._image, watched=True)
        target.sample_cpu_wait = self.cpu_wait
        return target

    async def _start_sidecar(self, service: str) -> tuple[Container, str]:
        folder = f"size={SERVICE_LIMITS.folder},uid={UID},gid={UID}"
        host = {"Mounts": [self._sockets], "Tmpfs": {"/tmp": folder}}
        argv = image_command("sidecar")
        sidecar = await self._workspace.start_untrusted(argv, {}, "/tmp", SERVICE_LIMITS, host)
        return sidecar, SERVICES[service].program

    async def _copy(self, folder: str) -> Volume | None:
        shown, original = folder, []
        if self._image:  # The copier runs in litmus's image, so the folder is brought there.
            shown = folder.removeprefix(self._image.at)
            source = self._image.source.resolve() / shown.lstrip("/")
            if source.resolve() != source or not source.is_dir():
                return None
            original = await self._workspace.copy_in(
                [Mount(source, folder)], trusting_fake_ca=False
            )
        volume = await in_thread(
            self._workspace.scratch, _COPY, TARGET_LIMITS.folder, FILES_IN_COPIES, UID
        )
        holder = await self._start(copy_command(folder, _COPY), {}, [volume, *original])
        return {**volume, "Target": shown} if await has_copied(holder) else None

    async def _start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        more: list[Volume],
        image: Image | None = None,
        *,
        watched: bool = False,
    ) -> Container:
        copies = self._scratch.copies
        uncopied = [
            volume
            for volume in self._volumes
            if not any(map(PurePosixPath(volume["Target"]).is_relative_to, copies))
        ]
        # The supervisor ends with litmus, and takes its whole PID namespace with it.
        host = {
            **dict.fromkeys(("NetworkMode", "PidMode"), f"container:{self._supervisor.name}"),
            "Mounts": [*uncopied, *copies.values(), *more],
        }
        env = {**environment.trusting(CA_BUNDLE), **env}
        cwd, own_image = (image.workdir, self._own_image) if image else (WORKDIR, None)
        return await self._workspace.start_untrusted(
            argv, env, cwd, TARGET_LIMITS, host, own_image, watched=watched
        )


@asynccontextmanager
async def open_session(
    engine: Engine, image: str, world: World, own_image: str | None, cache: Path
) -> AsyncIterator[DockerSession]:
    async with open_workspace(engine, image) as workspace:
        caps = (TARGET_LIMITS.folder, FILES_IN_FOLDER)
        writable = [await in_thread(workspace.scratch, at, *caps, UID) for at in WRITABLE_FOLDERS]
        # The supervisor keeps keys in a /dev/shm of its own.
        shared = [it for it in writable if it["Target"] != SHARED_MEMORY]
        trust = await in_thread(workspace.scratch, CA_FOLDER, MIB, FILES_IN_FOLDER, 0)
        sockets = await in_thread(workspace.scratch, SOCKETS, MIB, FILES_IN_FOLDER, UID)
        supervisor = await _start_supervisor(workspace, [*shared, sockets, trust])
        copied = await workspace.copy_in([] if own_image else world.mounts, trusting_fake_ca=True)
        volumes = [*writable, *({**it, "ReadOnly": True} for it in (trust, *copied))]
        session = DockerSession(workspace, supervisor, world, volumes, own_image, sockets, cache)
        try:
            await session.start(world)
        except SandboxError as error:
            raise SandboxError(
                "The Docker sandbox could not be set up.",
                "Its engine must run ordinary Linux containers, on a kernel with nftables NAT. "
                "If LITMUS_DOCKER_RUNTIME is set, try without it.",
                error.detail,
            ) from None
        try:
            yield session
        finally:
            await session.services.close()


async def _start_supervisor(workspace: Workspace, volumes: list[Volume]) -> Container:
    host = {**_SUPERVISOR_HOST, "Mounts": volumes}
    try:
        return await workspace.start(_SUPERVISOR, {**host, "Sysctls": _PING | _IPV6})
    except SandboxError as error:
        if "disable_ipv6" not in error.detail:
            raise
    # This kernel has no IPv6.
    return await workspace.start(_SUPERVISOR, {**host, "Sysctls": _PING})
