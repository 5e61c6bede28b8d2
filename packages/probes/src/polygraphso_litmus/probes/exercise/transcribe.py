"""Writing down a finished run, without the caller's private values."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.bundle import Harness, Launch, Target
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.transcript import Exchange, Transcript
from polygraphso_litmus.core.version import TRANSCRIPT_FORMAT_VERSION, VERSION
from polygraphso_litmus.probes.exercise.connection import ProcessConnection
from polygraphso_litmus.probes.exercise.examples import with_authors_text
from polygraphso_litmus.probes.exercise.payloads import PAYLOADS
from polygraphso_litmus.probes.exercise.plan import Exercise
from polygraphso_litmus.probes.exercise.server import Server
from polygraphso_litmus.probes.knowledge.http_requests import request_in
from polygraphso_litmus.probes.launch.cures import applied
from polygraphso_litmus.probes.secrets.redaction import Redactor
from polygraphso_litmus.probes.staging.stage import registry_hosts

_NOT_HTTP = "It needs a service on localhost that does not speak HTTP, which the sandbox lacks."


async def transcribe(
    server: Server, exercises: Sequence[Exercise], settings: Settings, ran_at: str
) -> Transcript:
    # In a thread, because redacting a long run takes seconds.
    transcript = await in_thread(_transcript, server, exercises, settings, ran_at)
    contacted = {event.host for exchange in transcript.exchanges for event in exchange.network}
    if not contacted or server.backend is None:  # Asking the package managers takes time.
        return transcript
    known = server.staged.registry_hosts or await registry_hosts(server.backend, settings)
    return replace(transcript, registry_hosts=sorted(contacted.intersection(known)))


def with_exchanges(transcript: Transcript, server: Server, later: Sequence[Exchange]) -> Transcript:
    redactor = Redactor.of(server.connection.options.server_env, server.private())
    return replace(transcript, exchanges=[*transcript.exchanges, *map(redactor.exchange, later)])


def _transcript(
    server: Server, exercises: Sequence[Exercise], settings: Settings, ran_at: str
) -> Transcript:
    staged, env, private = server.staged, server.connection.options.server_env, server.private()
    redactor, for_surface = Redactor.of(env, private), Redactor.for_surface(env, private)
    exchanges = [exchange for each in exercises for exchange in each.recorder.exchanges]
    fixtures = server.connection.options.fixtures
    exchanges = [with_authors_text(exchange, fixtures) for exchange in exchanges]
    prelude, own = server.prelude, server.planting.canaries
    pins = [f"{d.ecosystem}/{d.name}@{d.version}" for d in staged.dependencies]
    return Transcript(
        format_version=TRANSCRIPT_FORMAT_VERSION,
        server_ref=staged.server_ref,
        resolved_version=staged.resolved_version,
        ran_at=ran_at,
        target=_target(server, for_surface),
        harness=_harness(server),
        surface=for_surface.surface(server.surface),
        exchanges=[redactor.exchange(exchange) for exchange in (*prelude.exchanges, *exchanges)],
        canaries=[*own, *(canary for canary in prelude.canaries if canary not in own)],
        payloads=PAYLOADS,
        relistings=[
            replace(later, surface=later.surface and for_surface.surface(later.surface))
            for each in exercises
            for later in each.relistings
        ],
        package_names=list(staged.package_names),
        allowlist=list(settings.egress_allowlist),
        dependencies_digest=canonical_hash(pins) if pins else None,
        left_alone=list(dict.fromkeys(name for each in exercises for name in each.left_alone)),
        cut_short=list(dict.fromkeys(name for each in exercises for name in each.cut_short)),
        unseen=sorted(
            prelude.unseen
            | server.connection.unseen
            | _missing_services(server, exchanges)
            | (server.spare.unseen if server.spare else set())
        ),
        other_surfaces={
            each.client: for_surface.surface(each.first_surface)
            for each in exercises
            if each.client and each.first_surface != server.surface
        },
    )


def _missing_services(server: Server, exchanges: Sequence[Exchange]) -> set[str]:
    """A client of another protocol may take our silence on localhost for an empty answer."""
    connection = server.connection
    if not (isinstance(connection, ProcessConnection) and connection.launcher.additions.web_ports):
        return set()
    local = (event for exchange in exchanges for event in exchange.network if event.loopback)
    return set() if any(map(request_in, local)) else {_NOT_HTTP}


def _target(server: Server, redactor: Redactor) -> Target:
    connection, options = server.connection, server.connection.options
    launch = Launch(
        args=[redactor.text(argument) for argument in options.server_args],
        env_names=sorted({*options.server_env, *options.canary_env}),
        entry=options.entry,
        requirements=list(options.requirements),
        allow_state_changing=options.allow_state_changing,
        fixtures=options.fixtures or None,
    )
    if not isinstance(connection, ProcessConnection):
        return Target("http", None, server.staged.server_ref, launch=launch)
    command = f"{connection.launcher.command.display} {shlex.join(launch.args)}".strip()
    declared, additions = list(server.staged.declared_egress), connection.launcher.additions
    cures = applied(server.staged, additions)
    return Target("stdio", command, None, declared, launch, sorted(additions.writable), cures)


def _harness(server: Server) -> Harness:
    sandbox = server.backend.kind if server.backend else None
    return Harness(
        package="polygraphso-litmus",
        version=VERSION,
        node=server.staged.node_version or "none",
        docker_available=sandbox == "docker",
        stdio_isolation="none" if sandbox == "host" else sandbox,
        presented_client_info=server.identity,
        capture="full" if server.sandboxed else "none",
    )
