"""A session: one bubblewrap makes the namespaces, and the supervisor and each launch join them.

Nothing that bubblewrap starts needs a capability, as Ubuntu's AppArmor policy denies it all.
"""

import importlib.util
import os
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.knowledge.layout import HOME, WORKDIR
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, CA_FOLDER, HOSTNAME
from polygraphso_litmus.probes.sandbox.image_root import (
    COVERED_FILES,
    COVERED_FOLDERS,
    Image,
    image_among,
)
from polygraphso_litmus.probes.sandbox.interface import Mount, World
from polygraphso_litmus.probes.sandbox.limits import (
    FILES_IN_COPIES,
    FILES_IN_FOLDER,
    SHARED_MEMORY,
    TARGET_LIMITS,
)
from polygraphso_litmus.probes.sandbox.namespace import view
from polygraphso_litmus.probes.sandbox.namespace.browser import browser
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import (
    Bubblewrap,
    LimitedBubblewrap,
    Options,
)
from polygraphso_litmus.probes.sandbox.namespace.programs import outermost_bwrap, setup_failure
from polygraphso_litmus.probes.sandbox.namespace.sidecar import ServicePrograms
from polygraphso_litmus.probes.sandbox.process import LocalProcess
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.scratch import Scratch, copy_command, has_copied
from polygraphso_litmus.probes.sandbox.supervised import (
    GUEST_SOURCE,
    SupervisedSession,
    certifi_bundles,
    guest_command,
)

_GUEST_FILES = "/run/litmus/guest"
_COPIES = f"{_GUEST_FILES}/copies"
_TARGET_SHM = f"{_GUEST_FILES}/shm"  # The supervisor keeps keys in its own.
_GUEST_LIBRARIES = ("cryptography", "h11", "_cffi_backend")


class NamespaceSession(SupervisedSession):
    def __init__(
        self,
        supervisor: LocalProcess,
        world: World,
        programs: Mapping[str, str],
        runtimes: Runtimes,
        environ: Mapping[str, str],
        cleanup: AsyncExitStack,
        databases: ServicePrograms,
        cache: Path,
    ) -> None:
        super().__init__(supervisor, world, cache)
        self._databases = databases
        self._supervisor = supervisor
        self._world = world
        self._programs = programs
        self._runtimes = runtimes
        self._environ = environ
        self._cleanup = cleanup
        self._scratch = Scratch(world.mounts, self._copy)
        self._image = image_among(world.mounts)

    async def launch(
        self, argv: Sequence[str], env: Mapping[str, str], scratch: Sequence[str] = ()
    ) -> Bubblewrap:
        await self.services.expect(argv, env)
        prefix = self._image.at if self._image else ""
        await self._scratch.add([prefix + folder for folder in scratch])
        return await self._start(argv, env, {}, self._image, watched=True)

    async def _start_sidecar(self, service: str) -> tuple[Bubblewrap, str | None]:
        if not self._supervisor.running:  # Its process id may now be anyone's.
            raise ConnectionResetError
        join = [*joining(self._programs, self._supervisor.pid), self._programs["bwrap"]]
        process = await self._databases.start(service, join, self._programs, self._runtimes)
        self._cleanup.push_async_callback(process.stop)
        return process, self._databases.found[service]

    async def _copy(self, folder: str) -> str | None:
        name = os.urandom(8).hex()
        command = copy_command(folder, f"{_GUEST_FILES}/{name}")
        process = await self._start(command, {}, {_GUEST_FILES: _COPIES})
        copied = await has_copied(process)
        await process.stop()
        return f"{_COPIES}/{name}" if copied else None

    async def _start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        writable: Mapping[str, str],
        image: Image | None = None,
        *,
        watched: bool = False,
    ) -> Bubblewrap:
        """`writable` gives, for places in the new sandbox, folders as the supervisor sees them."""
        environment.require_passable(list(argv), env)
        if not self._supervisor.running:  # Its process id may now be anyone's.
            await self.observe()  # Raises, with its stderr.
        options: Options = _image_as_root(image) if image else ["--dev-bind", "/", "/"]
        options += ["--tmpfs", _GUEST_FILES]
        options += ["--remount-ro", _GUEST_FILES, "--remount-ro", CA_FOLDER]
        options += ["--bind", _TARGET_SHM, SHARED_MEMORY]
        options += ["--dir", WORKDIR]  # An earlier launch may have removed it.
        for mount in () if image else (*self._world.mounts, *base_packages()):
            for bundle in certifi_bundles(mount):
                options += ["--ro-bind", CA_BUNDLE, f"{mount.at}/{bundle}"]
        if not image:
            shown, variables = browser(self._certificate, self._world.mounts)
            options, env = options + shown, {**variables, **env}
        env = {
            **environment.trusting(CA_BUNDLE),
            **({} if image else self._runtimes.library_path),
            **env,
        }
        options += view.confinement(self._world.mounts, env, image.workdir if image else WORKDIR)
        for at, source in {**self._scratch.copies, **writable}.items():
            options += ["--bind", source, at.removeprefix(image.at) if image else at]
        bwrap = [self._programs["bwrap"]]
        if image:  # It has no prlimit that could be trusted.
            bwrap = view.limited(self._programs, TARGET_LIMITS, bwrap)
        else:
            argv = view.limited(self._programs, TARGET_LIMITS, argv)
        if watched:
            bwrap = [
                *guest_command(str(self._runtimes.python), [_GUEST_FILES], "intercept"),
                *bwrap,
            ]
        join = [*joining(self._programs, self._supervisor.pid), *bwrap]
        process = LimitedBubblewrap(TARGET_LIMITS, self._environ)
        process.other_wait = self.services.seconds_starting
        await process.enter(join, options, argv, self._runtimes.library_path if watched else None)
        self._cleanup.push_async_callback(process.stop)
        if process.inner_pid is None:
            await process.wait()
            raise setup_failure(process.stderr_tail())
        return process


@asynccontextmanager
async def open_session(
    world: World,
    programs: Mapping[str, str],
    runtimes: Runtimes,
    environ: Mapping[str, str],
    cache: Path,
) -> AsyncIterator[NamespaceSession]:
    options: Options = ["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net"]
    options += ["--unshare-uts", "--hostname", HOSTNAME, "--cap-drop", "ALL"]
    mounts = [Mount(mount.source, mount.at) for mount in world.mounts]
    options += view.filesystem(runtimes, programs, mounts, TARGET_LIMITS, networked=False)
    # The kernel lets a nested sandbox mount its own /proc only where a whole one is in sight.
    options += ["--bind", "/proc", "/proc", "--tmpfs", CA_FOLDER]
    options += ["--ro-bind", str(GUEST_SOURCE), f"{_GUEST_FILES}/guest"]
    for place in (_COPIES, _TARGET_SHM):
        options += ["--size", str(TARGET_LIMITS.folder), "--tmpfs", place]
    databases = ServicePrograms(environ)
    options += databases.for_supervisor()
    folders = [_GUEST_FILES]
    for number, folder in enumerate(_library_folders()):
        folders.append(f"{_GUEST_FILES}/{number}")
        options += ["--ro-bind", str(folder), folders[-1]]
    caps = dict.fromkeys((HOME, "/tmp", _TARGET_SHM), FILES_IN_FOLDER) | {_COPIES: FILES_IN_COPIES}
    argv = [*guest_command(str(runtimes.python), folders, "unprivileged"), programs["nft"]]
    argv += [f"{folder}={count}" for folder, count in caps.items()]
    async with AsyncExitStack() as cleanup:
        holder, supervisor = Bubblewrap(), LocalProcess()
        await holder.enter(outermost_bwrap(programs), options, ["/bin/sh", "-c", "echo; read _"])
        cleanup.push_async_callback(holder.stop)
        if not (holder.inner_pid and await holder.read()):
            await holder.wait()
            raise setup_failure(holder.stderr_tail())
        joined = [*joining(programs, holder.inner_pid), *argv]
        await supervisor.start(joined, runtimes.library_path, "/")
        cleanup.push_async_callback(supervisor.stop)
        session = NamespaceSession(
            supervisor, world, programs, runtimes, environ, cleanup, databases, cache
        )
        try:
            await session.start(world)
        except SandboxError as error:
            raise setup_failure(error.detail) from None
        try:
            yield session
        finally:
            await session.services.close()


def _image_as_root(image: Image) -> Options:
    options: Options = ["--ro-bind", image.at, "/", "--dev-bind", "/dev", "/dev"]
    for folder in COVERED_FOLDERS:
        options += ["--bind", folder, folder]
    for file in COVERED_FILES:
        options += ["--ro-bind", file, file]
    return options


def joining(programs: Mapping[str, str], pid: int) -> list[str]:
    namespaces = ("--user", "--net", "--mount", "--uts")
    return [programs["nsenter"], f"--target={pid}", *namespaces, "--preserve-credentials"]


def compile_guest() -> None:
    """The supervisor cannot save its bytecode, and some installers, uv among them, leave none."""
    import compileall

    packages = [it / name for it in _library_folders() for name in _GUEST_LIBRARIES]
    for folder in (GUEST_SOURCE, *packages):
        if os.access(folder, os.W_OK):
            with suppress(OSError):
                compileall.compile_dir(folder, quiet=2)


def _library_folders() -> list[Path]:
    folders: dict[Path, None] = {}
    for spec in filter(None, map(importlib.util.find_spec, _GUEST_LIBRARIES)):
        folders[Path(spec.origin or "").parents[bool(spec.submodule_search_locations)]] = None
    return list(folders)


def base_packages() -> list[Mount]:
    """What is installed beside the interpreter, which a plain script may import."""
    version = f"python{sys.version_info.major}.{sys.version_info.minor}"
    folder = Path(sys.base_prefix, "lib", version).resolve()
    return [Mount(folder, str(folder))]
