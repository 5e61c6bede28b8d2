"""From a target's name to a server that runs among the fixtures and has listed its tools."""

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

from msgspec import Struct, field
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.core.fixtures import Fixtures
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.exercise.connection import (
    Connection,
    ProcessConnection,
    RemoteConnection,
)
from polygraphso_litmus.probes.exercise.fixtures import fixture_files
from polygraphso_litmus.probes.exercise.inputs import with_values
from polygraphso_litmus.probes.exercise.installation import watch_installation
from polygraphso_litmus.probes.exercise.payloads import PAGES
from polygraphso_litmus.probes.exercise.prelude import Prelude
from polygraphso_litmus.probes.exercise.seeds import seeds
from polygraphso_litmus.probes.knowledge.tools import input_schema_of
from polygraphso_litmus.probes.launch.failure import StartError
from polygraphso_litmus.probes.launch.launcher import open_launcher
from polygraphso_litmus.probes.launch.staged import OnStaged, stage_and_start
from polygraphso_litmus.probes.sandbox.choose import open_backend
from polygraphso_litmus.probes.sandbox.interface import Backend, World
from polygraphso_litmus.probes.secrets.redaction import Redactor, is_real_secret, stand_in
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.resolve import resolve
from polygraphso_litmus.probes.staging.stage import check_target
from polygraphso_litmus.probes.wire.credentials import public_url
from polygraphso_litmus.probes.wire.identity import client_identity


class Server(Struct, frozen=True):
    connection: Connection
    surface: Surface  # The first listing.
    staged: Staged  # For a remote, only its name.
    identity: ClientInfo
    planting: Planting
    # Values of this run that the evidence must not hold, each with its replacement.
    private: Callable[[], dict[str, str]]
    backend: Backend | None = None  # None for a remote.
    # A second launch in a sandbox of its own, so that other clients need not wait for the first.
    spare: ProcessConnection | None = None
    world: World | None = None  # What each of its sandboxes starts with.
    prelude: Prelude = field(default_factory=Prelude)

    @property
    def sandboxed(self) -> bool:
        return self.backend is not None and self.backend.kind != "host"

    @asynccontextmanager
    async def fresh_connection(self) -> AsyncIterator[ProcessConnection]:
        """To another sandbox like the first, in which nothing has run yet."""
        first = self.connection
        if not (self.backend and self.world and isinstance(first, ProcessConnection)):
            raise ValueError("a remote server has no sandbox")
        async with open_launcher(self.backend, self.staged, self.world) as launcher:
            connection = ProcessConnection(launcher, self.planting, self.identity, first.options)
            await connection.follow(first)
            try:
                yield connection
            finally:
                await connection.close()


@asynccontextmanager
async def open_server(
    target: str,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
    on_staged: OnStaged | None = None,
    while_booting: Callable[[], object] = lambda: None,
    *,
    with_spare: bool = False,
) -> AsyncIterator[Server]:
    options.validate()
    target, options = resolve(target, options, settings, progress)
    identity = client_identity(target, settings)
    hide = Redactor.of(options.server_env).text
    stack, prelude = AsyncExitStack(), Prelude()

    async def install(staged: Staged) -> bool:
        seen = await watch_installation(staged, backend, settings, progress)
        prelude.add_installation(seen)
        return seen.wrote_code

    async def start(staged: Staged) -> Server:
        planting = _planting_for(options)
        fixtures = options.fixtures or Fixtures()
        staged = replace(staged, preset=staged.preset.under(fixtures.preset))
        staged = replace(staged, preset=with_values(staged.preset, planting))
        world = _world(planting, fixtures)
        progress(Progress("launch", f"starting the server ({backend.kind})"))
        async with AsyncExitStack() as attempt:  # A failed one must not linger through a build.

            async def boot() -> ProcessConnection:
                launcher = await attempt.enter_async_context(open_launcher(backend, staged, world))
                connection = ProcessConnection(launcher, planting, identity, options)
                attempt.push_async_callback(connection.close)
                await connection.boot()
                return connection

            first = await boot()
            # On the host, two at once could collide over a port or a lock.
            spare = await boot() if with_spare and backend.kind != "host" else None
            while_booting()
            try:
                surface = await first.start()
            except StartError:
                prelude.add_failed_start(await first.observe(), planting.canaries)
                raise
            stack.push_async_exit(attempt.pop_all())
        private = first.launcher.host_paths.copy
        return Server(
            first, surface, staged, identity, planting, private, backend, spare, world, prelude
        )

    try:
        async with stack:
            if is_remote(target):
                yield await _connect(target, options, settings, identity, progress, stack)
                return
            check_target(target, options)
            backend = await stack.enter_async_context(open_backend(options, settings, progress))
            server = await stage_and_start(
                target,
                backend,
                options,
                settings,
                progress,
                start,
                on_staged,
                install,
                _lacks_schemas,
            )
            yield server
            if settings.debug:
                for line in hide(server.connection.stderr).splitlines():
                    progress(Progress("notice", f"stderr: {visible(line)}"))
    except UsageError:
        raise
    except LitmusError as error:
        error.message, error.detail = hide(error.message), hide(error.detail)
        error.args = (error.message, error.advice, error.detail)
        raise error from None


def _lacks_schemas(server: Server) -> bool:
    """A library that misreads its dependency's types lists schemas with nothing but `$schema`."""
    empty = [tool for tool in server.surface.tools if input_schema_of(tool).keys() == {"$schema"}]
    return 2 * len(empty) > len(server.surface.tools)


async def _connect(
    url: str,
    options: RunOptions,
    settings: Settings,
    identity: ClientInfo,
    progress: OnProgress,
    stack: AsyncExitStack,
) -> Server:
    from polygraphso_litmus.probes.wire.remote import Remote

    if options.server_args or options.server_env or options.entry or options.requirements:
        raise UsageError(
            "A remote server is not launched, so it takes no launch options.",
            "Leave out --server-arg, --server-env, --entry and --with.",
        )
    remote = Remote(url, options, settings, identity)
    connection = RemoteConnection(remote, options)
    stack.push_async_callback(connection.close)
    progress(Progress("launch", "connecting"))
    staged = Staged(server_ref=public_url(url), resolved_version=None, commands=(), mounts=())

    def private() -> dict[str, str]:
        return dict.fromkeys(remote.secrets(), "<credential>")

    return Server(connection, await connection.start(), staged, identity, Planting(), private)


def _world(planting: Planting, fixtures: Fixtures) -> World:
    """The pages that we plant keep their own reply, whatever an author's would be."""
    ours = [ReplyRule(pattern) for host in PAGES for pattern in (host, f"*.{host}")]
    return World(
        files=fixture_files() | planting.files,
        pages=PAGES,
        replies=[*ours, *fixtures.replies] if fixtures.replies else [],
        seeds=seeds(fixtures.seeds),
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
