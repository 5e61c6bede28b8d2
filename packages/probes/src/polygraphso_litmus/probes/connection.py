"""From a target's name to a server that has answered its handshake, and back to nothing."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from msgspec import Struct

from polygraphso_litmus.core.bundle import ClientInfo, SandboxKind
from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.exercise.bait import PAGES
from polygraphso_litmus.probes.exercise.furnishing import furniture
from polygraphso_litmus.probes.exercise.launch_failure import MaybeUnbuiltError
from polygraphso_litmus.probes.exercise.link import Link, ProcessLink, RemoteLink
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import HOME, Backend, World
from polygraphso_litmus.probes.secrets.planting import Planting
from polygraphso_litmus.probes.secrets.redaction import Redactor, is_real_secret, stand_in
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.stage import check_target, stage
from polygraphso_litmus.probes.wire.credentials import public_url
from polygraphso_litmus.probes.wire.identity import client_identity

OnStaged = Callable[[Staged], None]


class Connection(Struct, frozen=True, kw_only=True):
    link: Link
    surface: Surface
    staged: Staged  # For a remote, only its name.
    backend: Backend | None  # None for a remote.
    identity: ClientInfo
    planting: Planting
    # Values of this run that the evidence must not hold, each with its replacement.
    private: Callable[[], dict[str, str]]

    @property
    def sandbox(self) -> SandboxKind | None:
        return self.backend.kind if self.backend else None

    @property
    def sandboxed(self) -> bool:
        return self.sandbox in ("namespace", "docker")


@asynccontextmanager
async def connect(
    target: str,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    on_staged: OnStaged | None = None,
    while_booting: Callable[[], object] = lambda: None,
) -> AsyncIterator[Connection]:
    options.validate()
    identity = client_identity(target, settings)
    try:
        async with AsyncExitStack() as stack:
            if is_remote(target):
                yield await _connect_remote(target, options, settings, identity, progress, stack)
                return
            check_target(target, options)
            backend = await stack.enter_async_context(open_backend(options, settings, progress))
            staged = await stage(target, backend, options, settings, progress)
            for notice in staged.notices:
                progress(Progress("notice", notice))
            if on_staged:
                on_staged(staged)
            launch = partial(_launch, backend, options, identity, progress, while_booting, stack)
            try:
                connection = await launch(staged)
            except MaybeUnbuiltError:
                if not staged.unbuilt or backend.kind == "host":
                    raise
                progress(Progress("stage", "It did not start without its install scripts"))
                version = staged.resolved_version  # The latest may have changed meanwhile.
                same = f"{staged.server_ref}@{version}" if version else target
                staged = await stage(same, backend, options, settings, progress, build=True)
                connection = await launch(staged)
            yield connection
            if settings.debug:
                for line in (
                    Redactor.of(options.server_env).text(connection.link.stderr).splitlines()
                ):
                    progress(Progress("notice", f"stderr: {visible(line)}"))
    except LitmusError as error:
        if isinstance(error, UsageError):
            raise
        hide = Redactor.of(options.server_env).text
        raise type(error)(hide(error.message), error.advice, hide(error.detail)) from None


async def _connect_remote(
    url: str,
    options: RunOptions,
    settings: Settings,
    identity: ClientInfo,
    progress: OnProgress,
    stack: AsyncExitStack,
) -> Connection:
    from polygraphso_litmus.probes.wire.remote import Remote

    if options.server_args or options.server_env or options.entry or options.requirements:
        raise UsageError(
            "A remote server is not launched, so it takes no launch options.",
            "Leave out --server-arg, --server-env, --entry and --with.",
        )
    remote = Remote(url, options, settings, identity)
    link = RemoteLink(remote, options)
    stack.push_async_callback(link.close)
    progress(Progress("launch", "connecting"))
    return Connection(
        link=link,
        surface=await link.start(),
        staged=Staged(server_ref=public_url(url), resolved_version=None, commands=(), mounts=()),
        backend=None,
        identity=identity,
        planting=Planting(),
        private=lambda: dict.fromkeys(remote.secrets(), "<credential>"),
    )


async def _launch(
    backend: Backend,
    options: RunOptions,
    identity: ClientInfo,
    progress: OnProgress,
    while_booting: Callable[[], object],
    stack: AsyncExitStack,
    staged: Staged,
) -> Connection:
    planting = _planting_for(options)
    world = World(files=furniture() | planting.files, pages=PAGES, mounts=staged.mounts)
    progress(Progress("launch", f"starting the server ({backend.kind})"))
    async with AsyncExitStack() as attempt:  # A failed one must not linger through a build.
        session = await attempt.enter_async_context(backend.session(world))
        link = ProcessLink(session, staged, planting, identity, options, while_booting)
        attempt.push_async_callback(link.close)
        surface = await link.start()
        stack.push_async_exit(attempt.pop_all())
    moved = {backend.path_of(mount): mount.at for mount in staged.mounts} | {session.home: HOME}
    return Connection(
        link=link,
        surface=surface,
        staged=staged,
        backend=backend,
        identity=identity,
        planting=planting,
        private=lambda: {path: fixed for path, fixed in moved.items() if path != fixed},
    )


def _planting_for(options: RunOptions) -> Planting:
    planting = Planting()
    planting.plant_everywhere()
    for name in options.canary_env:
        planting.plant_for_target(name)
    for name, value in options.server_env.items():
        if is_real_secret(name, value):
            planting.watch_own_secret(name, stand_in(name))
    return planting
