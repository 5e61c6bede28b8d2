"""One launch among the user's real folders, with its network answered by this process.

It is confined as in a session, but there is no supervisor and nothing is recorded.
"""

import asyncio
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.knowledge.layout import PROJECT
from polygraphso_litmus.probes.sandbox import environment
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, HOSTNAME
from polygraphso_litmus.probes.sandbox.guest.write_filter import MACHINES
from polygraphso_litmus.probes.sandbox.interface import Mount, TargetProcess
from polygraphso_litmus.probes.sandbox.limits import GIB, TARGET_LIMITS
from polygraphso_litmus.probes.sandbox.namespace import view
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import (
    Bubblewrap,
    LimitedBubblewrap,
    Options,
)
from polygraphso_litmus.probes.sandbox.namespace.lasting import lasting_data, lasting_home
from polygraphso_litmus.probes.sandbox.namespace.programs import (
    find_programs,
    outermost_bwrap,
    setup_failure,
)
from polygraphso_litmus.probes.sandbox.namespace.session import base_packages, joining
from polygraphso_litmus.probes.sandbox.namespace.write_broker import WriteBroker
from polygraphso_litmus.probes.sandbox.process import LocalProcess
from polygraphso_litmus.probes.sandbox.runtimes import Runtimes
from polygraphso_litmus.probes.sandbox.supervised import (
    GUEST_SOURCE,
    certifi_bundles,
    guest_command,
)
from polygraphso_litmus.probes.sandbox.surroundings import LASTING_HOME, Surroundings

_GUEST_FILES = "/run/litmus/guest"
_LIMITS = replace(TARGET_LIMITS, file=1024 * GIB)  # The user's own files may be of any size.
_SETUP_SECONDS = 60
_MAX_DESCRIPTORS = 253  # In one message.


class _Target(LimitedBubblewrap):
    measure_seconds = 1.0  # It runs all day.

    def __init__(self, environ: Mapping[str, str], on_stderr: Callable[[bytes], None]) -> None:
        super().__init__(_LIMITS, environ)
        self._on_stderr = on_stderr
        self.inherited: list[int] = []

    async def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        await super().start(argv, env, cwd, [*pass_fds, *self.inherited])

    def _got_stderr(self, chunk: bytes) -> None:
        super()._got_stderr(chunk)
        self._on_stderr(chunk)


@asynccontextmanager
async def run_forwarded(
    argv: Sequence[str],
    env: Mapping[str, str],
    mounts: Sequence[Mount],
    around: Surroundings,
    runtimes: Runtimes,
    environ: Mapping[str, str],
) -> AsyncIterator[TargetProcess]:
    """`mounts` are the target's own code. Leaving the context ends all that it started."""
    environment.require_passable(list(argv), env)
    if os.uname().machine not in MACHINES:
        raise SandboxError("There is no system-call filter for this processor.")
    programs = find_programs(environ)
    async with AsyncExitStack() as cleanup:
        holder = Bubblewrap()
        options = _outer_options(runtimes, programs, mounts, around)
        await holder.enter(outermost_bwrap(programs), options, ["/bin/sh", "-c", "echo; read _"])
        cleanup.push_async_callback(holder.stop)
        if not (holder.inner_pid and await holder.read()):
            await holder.wait()
            raise setup_failure(holder.stderr_tail())
        join = joining(programs, holder.inner_pid)
        around.on_network(await _network_of(join, runtimes, programs["nft"], around))

        target = _Target(environ, around.on_stderr)
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                if around.writes:
                    target.inherited = [theirs.fileno()]
                    argv = [*_guest(runtimes, "write_filter"), str(theirs.fileno()), *argv]
                options = _inner_options(runtimes, mounts, around, env)
                limited = view.limited(programs, _LIMITS, argv)
                await target.enter([*join, programs["bwrap"]], options, limited)
                cleanup.push_async_callback(target.stop)
            listeners = await _descriptors_from(ours) if around.writes else []
        if target.inner_pid is None or (around.writes and not listeners):
            await target.stop(grace=1)
            raise setup_failure(target.stderr_tail())
        if around.writes:
            broker = WriteBroker(around.writes)
            threading.Thread(target=broker.serve, args=listeners, daemon=True).start()
        yield target


def _outer_options(
    runtimes: Runtimes, programs: Mapping[str, str], mounts: Sequence[Mount], around: Surroundings
) -> Options:
    options: Options = ["--unshare-user", "--uid", "0", "--gid", "0", "--unshare-net"]
    options += ["--unshare-uts", "--hostname", HOSTNAME, "--cap-drop", "ALL"]
    read_only = [Mount(mount.source, mount.at) for mount in mounts]
    read_only += [Mount(Path(path), path) for path in around.shown]
    options += view.filesystem(runtimes, programs, read_only, _LIMITS, networked=False)
    options += lasting_home(around.state) + lasting_data(around.state, around.data_folders, mounts)
    # The kernel lets a nested sandbox mount its own /proc only where a whole one is in sight.
    options += ["--bind", "/proc", "/proc", "--file", around.certificates, CA_BUNDLE]
    return [*options, "--ro-bind", str(GUEST_SOURCE), f"{_GUEST_FILES}/guest"]


def _inner_options(
    runtimes: Runtimes, mounts: Sequence[Mount], around: Surroundings, env: Mapping[str, str]
) -> Options:
    options: Options = ["--dev-bind", "/", "/"]
    for mount in (*mounts, *base_packages()):
        for bundle in certifi_bundles(mount):
            options += ["--ro-bind", CA_BUNDLE, f"{mount.at}/{bundle}"]
    for path in around.hidden:
        # An empty file would pass for the user's own, and git would commit it.
        options += view.emptied(path, True) if os.path.isdir(path) else view.unreadable(path)
    env = {"HOME": LASTING_HOME, **environment.trusting(CA_BUNDLE), **runtimes.library_path, **env}
    return options + view.confinement(mounts, env, around.cwd or f"{LASTING_HOME}/{PROJECT}")


async def _network_of(
    join: Sequence[str], runtimes: Runtimes, nft: str, around: Surroundings
) -> list[socket.socket]:
    helper = LocalProcess()
    ours, theirs = socket.socketpair()
    with ours:
        with theirs:
            argv = [*join, *_guest(runtimes, "handover"), nft, str(theirs.fileno())]
            argv += map(str, around.loopback_ports)
            await helper.start(argv, runtimes.library_path, "/", [theirs.fileno()])
        result = await helper.finish(_SETUP_SECONDS)
        if result.exit_code != 0:
            raise setup_failure(result.log)
        return [socket.socket(fileno=descriptor) for descriptor in await _descriptors_from(ours)]


async def _descriptors_from(channel: socket.socket) -> list[int]:
    """Empty if the other end closed without sending any."""
    channel.settimeout(_SETUP_SECONDS)
    try:
        received = await asyncio.to_thread(socket.recv_fds, channel, 1, _MAX_DESCRIPTORS)
    except TimeoutError:
        return []
    return received[1]


def _guest(runtimes: Runtimes, module: str) -> list[str]:
    return guest_command(str(runtimes.python), [_GUEST_FILES], module)
