"""Exercising a server as each kind of client, since it can show each one something else.

The plain client comes first and makes every kind of call. The others offer all that real clients
do, under each protocol generation. They repeat one call of each tool that is already known, and
fully exercise those that only they are shown.
"""

import asyncio
from collections.abc import Awaitable, Callable

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import OnProgress, ignore_progress
from polygraphso_litmus.core.transcript import ClientKind, Exchange
from polygraphso_litmus.probes.exercise.connection import (
    Connection,
    ProcessConnection,
    RemoteConnection,
)
from polygraphso_litmus.probes.exercise.examples import ExerciseWithExamples
from polygraphso_litmus.probes.exercise.plan import TIME_UP, Exercise
from polygraphso_litmus.probes.exercise.second_launch import launch_again
from polygraphso_litmus.probes.exercise.server import Server
from polygraphso_litmus.probes.exercise.tool_caller import KnownTool
from polygraphso_litmus.probes.knowledge.traces import traces_in

# On top of twice the time that the server took to start. Some ignore a method that they lack.
DISCOVER_WAIT_S = 3.0
# SDKs from before this revision can die of an unknown method, taking a live service with them.
_FIRST_REVISION_TO_ASK = "2025-06-18"
_NOT_LISTED = "The tools could not be listed for a client that offers roots, sampling and the like."


async def exercise_server(
    server: Server, deadline: float, progress: OnProgress, read_ahead: Callable[[Exchange], None]
) -> list[Exercise]:
    """The plain client's exercise, then those of the others and of second launches."""
    plain = ExerciseWithExamples(server, server.connection, server.surface, deadline, progress)
    plain.recorder.read_ahead = read_ahead
    await plain.begin()
    known = plain.known_tools()
    if server.spare is None or not isinstance(server.connection, ProcessConnection):
        await plain.finish()
        return [plain, *await _as_other_clients(server, server.connection, known, deadline)]
    await server.spare.follow(server.connection)
    others = asyncio.create_task(_as_other_clients(server, server.spare, known, deadline))
    again = asyncio.create_task(_again_in_spare(server, server.spare, others, known, deadline))
    try:
        await plain.finish()
        exercises, last = [plain, *await others], []
        # Another launch pays only if it would find something that the spare's does not.
        if _traces([plain]) - _traces(exercises[1:]):
            last = await launch_again(server, server.connection, plain.known_tools(), deadline)
        return [*exercises, *await again, *last]
    finally:
        others.cancel()
        again.cancel()
        await asyncio.gather(others, again, return_exceptions=True)


async def _again_in_spare(
    server: Server,
    spare: ProcessConnection,
    others: Awaitable[list[Exercise]],
    known: dict[str, KnownTool],
    deadline: float,
) -> list[Exercise]:
    exercises = await others
    # With two clients it has been launched twice already. A copy of its own folder is not watched.
    if len(exercises) == 1 and (_traces(exercises) or spare.launcher.additions.writable):
        return await launch_again(server, spare, known, deadline)
    return []


def _traces(exercises: list[Exercise]) -> set[str]:
    return traces_in(exchange for each in exercises for exchange in each.recorder.exchanges)


async def _as_other_clients(
    server: Server, connection: Connection, known: dict[str, KnownTool], deadline: float
) -> list[Exercise]:
    exercises: dict[ClientKind | None, Exercise] = {}
    for stateless, timeout in _handshakes(server):
        is_greeted = False
        try:
            async with asyncio.timeout_at(deadline):
                await connection.connect_capable(stateless, timeout)
                is_greeted = True
                surface = await connection.list_surface()
        except TimeoutError:
            await connection.close()
            connection.unseen.add(TIME_UP)
            break
        except TargetError:
            await connection.close()
            if not stateless or (is_greeted and connection.client.is_stateless):
                connection.unseen.add(_NOT_LISTED)
            continue
        kind = connection.kind
        if kind in exercises:  # It refuses `initialize`.
            await connection.close()
            break
        exercise = Exercise(server, connection, surface, deadline, ignore_progress, kind, known)
        exercises[kind] = exercise
        await exercise.begin()
        await exercise.finish()
        if kind == "capable":  # Also when it refused `server/discover`, which saves a launch.
            break
        known = known | exercise.known_tools()
    return list(exercises.values())


def _handshakes(server: Server) -> list[tuple[bool, float]]:
    """For each: whether it opens with `server/discover`, and how long the server gets."""
    connection = server.connection
    timeout = connection.options.start_timeout
    is_old = (server.surface.protocol_version or "") < _FIRST_REVISION_TO_ASK
    if isinstance(connection, RemoteConnection) and is_old:
        return [(False, timeout)]
    return [(True, min(DISCOVER_WAIT_S + 2 * connection.start_seconds, timeout)), (False, timeout)]
