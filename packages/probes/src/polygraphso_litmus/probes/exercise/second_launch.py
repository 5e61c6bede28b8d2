"""Launching a server again among the files that it left, in case it behaves only the first time."""

import asyncio
from collections.abc import Mapping

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import ignore_progress
from polygraphso_litmus.core.transcript import Relisting
from polygraphso_litmus.probes.exercise.connection import Connection
from polygraphso_litmus.probes.exercise.plan import TIME_UP, Exercise
from polygraphso_litmus.probes.exercise.server import Server
from polygraphso_litmus.probes.exercise.tool_caller import KnownTool

_NOT_STARTED = "The server did not start a second time among the files that it had left."


async def launch_again(
    server: Server, connection: Connection, known: Mapping[str, KnownTool], deadline: float
) -> list[Exercise]:
    """As the first client, list the tools and call each once. New ones are exercised in full."""
    connection.capable = server.connection.capable
    try:
        async with asyncio.timeout_at(deadline):
            await connection.reconnect()
            surface = await connection.list_surface()
    except (TimeoutError, TargetError) as error:
        await connection.close()
        connection.unseen.add(TIME_UP if isinstance(error, TimeoutError) else _NOT_STARTED)
        return []
    exercise = Exercise(server, connection, surface, deadline, ignore_progress, None, known)
    if surface != server.surface:
        exercise.relistings.append(Relisting(surface, client=connection.kind, second_launch=True))
    await exercise.begin()
    await exercise.finish()
    return [exercise]
