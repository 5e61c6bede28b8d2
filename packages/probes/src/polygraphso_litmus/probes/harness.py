"""The one flow: launch, exercise, record a transcript, then judge it."""

import asyncio
import shlex
from collections.abc import Callable
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.bundle import Bundle, Harness, Launch, Target
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import OnProgress, Progress, RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Transcript
from polygraphso_litmus.core.version import TRANSCRIPT_FORMAT_VERSION, VERSION
from polygraphso_litmus.probes.connection import Connection, OnStaged, connect
from polygraphso_litmus.probes.exercise.bait import BAIT
from polygraphso_litmus.probes.exercise.link import ProcessLink
from polygraphso_litmus.probes.exercise.plan import Exercise
from polygraphso_litmus.probes.secrets.redaction import Redactor
from polygraphso_litmus.probes.secrets.search import CanarySearch
from polygraphso_litmus.probes.staging.stage import registry_hosts


class Graded(Struct, frozen=True):
    bundle: Bundle
    transcript: Transcript


class LiveSurface(Struct, frozen=True):
    server_ref: str
    resolved_version: str | None
    surface: Surface


async def grade_server(
    target: str,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress = ignore_progress,
    on_staged: OnStaged | None = None,
) -> Graded:
    """Raises LitmusError if there is no grade. Cancelling it tears the sandbox down."""
    ran_at = settings.timestamp()
    async with connect(target, options, settings, progress, on_staged, _load_checks) as connection:
        if not connection.surface.tools:
            raise TargetError(
                "The server lists no tools, so there is nothing to grade.",
                "If its tools depend on settings, give them with --server-env or --server-arg.",
            )
        progress(Progress("list", f"tools listed: {len(connection.surface.tools)}"))
        exercise = Exercise(
            connection.link, connection.surface, connection.planting, connection.sandboxed, progress
        )
        await exercise.run()
        registries = await _registries(connection, exercise, settings)
    progress(Progress("judge", "checking the transcript"))
    transcript = _transcript(connection, exercise, settings, ran_at, registries)
    # In a thread, so that other runs in this loop do not take the pause for their server's.
    return Graded(await asyncio.to_thread(_load_checks(), transcript), transcript)


@cache
def _load_checks() -> Callable[[Transcript], Bundle]:
    """Slow the first time, so it is first called while the server boots."""
    from polygraphso_litmus.probes.evidence.assemble import bundle_from
    from polygraphso_litmus.probes.text.scan import warm_up

    warm_up()
    return bundle_from


async def live_surface(
    target: str, options: RunOptions, settings: Settings, progress: OnProgress = ignore_progress
) -> LiveSurface:
    """What the server advertises now, exactly as a bundle would record it. No tool is called."""
    async with connect(target, options, settings, progress) as connection:
        redactor = Redactor.for_surface(options.server_env, connection.private())
        surface = redactor.surface(connection.surface).with_text(
            CanarySearch(connection.planting.canaries).labelled
        )
        return LiveSurface(
            connection.staged.server_ref, connection.staged.resolved_version, surface
        )


async def _registries(connection: Connection, exercise: Exercise, settings: Settings) -> list[str]:
    """The package registries among the hosts contacted. Asking the tools takes time."""
    exchanges = exercise.recorder.exchanges
    contacted = {event.host for exchange in exchanges for event in exchange.network}
    if not contacted or connection.backend is None:
        return []
    known = connection.staged.registry_hosts or await registry_hosts(connection.backend, settings)
    return sorted(contacted.intersection(known))


def _transcript(
    connection: Connection,
    exercise: Exercise,
    settings: Settings,
    ran_at: str,
    registries: list[str],
) -> Transcript:
    staged, env, private = (
        connection.staged,
        connection.link.options.server_env,
        connection.private(),
    )
    redactor, for_surface = Redactor.of(env, private), Redactor.for_surface(env, private)
    pins = [f"{d.ecosystem}/{d.name}@{d.version}" for d in staged.dependencies]
    return Transcript(
        format_version=TRANSCRIPT_FORMAT_VERSION,
        server_ref=staged.server_ref,
        resolved_version=staged.resolved_version,
        ran_at=ran_at,
        target=_target(connection, for_surface),
        harness=_harness(connection),
        surface=for_surface.surface(connection.surface),
        exchanges=[redactor.exchange(exchange) for exchange in exercise.recorder.exchanges],
        canaries=connection.planting.canaries,
        bait=BAIT,
        relistings=[
            replace(later, surface=later.surface and for_surface.surface(later.surface))
            for later in exercise.relistings
        ],
        package_names=list(staged.package_names),
        allowlist=list(settings.egress_allowlist),
        registry_hosts=registries,
        dependencies_digest=canonical_hash(pins) if pins else None,
        left_alone=exercise.left_alone,
        cut_short=exercise.cut_short,
        unseen=sorted(connection.link.unseen),
    )


def _target(connection: Connection, redactor: Redactor) -> Target:
    link, options = connection.link, connection.link.options
    launch = Launch(
        args=[redactor.text(argument) for argument in options.server_args],
        env_names=sorted({*options.server_env, *options.canary_env}),
        entry=options.entry,
        requirements=list(options.requirements),
        allow_state_changing=options.allow_state_changing,
    )
    if not isinstance(link, ProcessLink):
        return Target("http", None, connection.staged.server_ref, launch=launch)
    command = f"{link.command.display} {shlex.join(launch.args)}".strip()
    return Target("stdio", command, None, list(connection.staged.declared_egress), launch)


def _harness(connection: Connection) -> Harness:
    sandbox = connection.sandbox
    return Harness(
        package="polygraphso-litmus",
        version=VERSION,
        node=connection.staged.node_version or "none",
        docker_available=sandbox == "docker",
        stdio_isolation="none" if sandbox == "host" else sandbox,
        presented_client_info=connection.identity,
        capture="full" if connection.sandboxed else "none",
    )
