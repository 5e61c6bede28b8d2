"""Moving messages between the client on our stdin and stdout, the relay and the server."""

import asyncio
import os
import select
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Protocol

from polygraphso_litmus.agent.guard.dialling import ready
from polygraphso_litmus.agent.guard.relay import Relay, Routed
from polygraphso_litmus.core.errors import LitmusError, TargetError, UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.sandbox.interface import TargetProcess
from polygraphso_litmus.probes.wire.lines import LineSplitter
from polygraphso_litmus.probes.wire.messages import LimitError, decode, encode, too_long

GRACE_SECONDS = 2  # For a server to finish once its client has gone.

_STDIN, _STDOUT = 0, 1

Received = JsonObject | LimitError  # The error stands for a message that is too large to read.


class Server(Protocol):
    async def send(self, message: JsonObject) -> None: ...

    async def receive(self) -> Sequence[Received] | None:
        """None once it has ended."""

    async def finish(self) -> None:
        """No more will be sent. It ends, at the latest after GRACE_SECONDS."""

    async def failure(self) -> TargetError:
        """Why it has ended unasked."""


class ProcessServer:
    def __init__(self, process: TargetProcess) -> None:
        self._process = process
        self._lines = LineSplitter()

    async def send(self, message: JsonObject) -> None:
        with suppress(ConnectionError):  # `receive` finds that it has ended.
            await self._process.write(encode(message) + b"\n")

    async def receive(self) -> Sequence[Received] | None:
        chunk = await self._process.read()
        return list(_messages_in(chunk, self._lines)) or ([] if chunk else None)

    async def finish(self) -> None:
        await self._process.stop(GRACE_SECONDS)

    async def failure(self) -> TargetError:
        await self.finish()
        code, limit = await self._process.wait(), self._process.exceeded_limit
        how = f"was killed for using over {limit}" if limit else f"exited with code {code}"
        return TargetError(f"The server {how}.", "Its own messages, if any, are on stderr.")


class _Client:
    """Waiting for it to read holds the server back, and nothing else."""

    def __init__(self) -> None:
        self._unsent = bytearray()
        self._writing = asyncio.Lock()

    async def send(self, *messages: JsonObject) -> None:
        self._unsent += b"".join(encode(message) + b"\n" for message in messages)
        async with self._writing:
            while self._unsent:
                if not select.select([], [_STDOUT], [], 0)[1]:
                    await ready(_STDOUT, writing=True)
                with suppress(BlockingIOError):  # So small a write never blocks.
                    del self._unsent[: os.write(_STDOUT, self._unsent[: select.PIPE_BUF])]


def stop_with_client() -> None:
    """Ends the guard soon after its client, even amid an install or a long scan."""

    def watch() -> None:
        poll = select.poll()
        poll.register(_STDOUT, select.POLLHUP)
        poll.poll()
        time.sleep(2 * GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGTERM)

    if hasattr(select, "poll"):
        threading.Thread(target=watch, daemon=True).start()


async def relay_until_end(relay: Relay, server: Server, *faults: asyncio.Future[None]) -> None:
    """Until the client goes. Raises any fault, and TargetError if the server ends first."""
    client = _Client()
    listening = asyncio.create_task(_from_client(relay, client, server))
    answering = asyncio.create_task(_from_server(relay, client, server))
    why = "The guard has stopped."
    try:
        running = [listening, answering, *faults]
        done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for each in done:
            each.result()
        if done == {answering}:
            raise await server.failure()
        await server.finish()
        await answering
    except ConnectionError:
        return  # The client has gone.
    except LitmusError as error:
        why = str(error)
        raise
    finally:
        listening.cancel()
        answering.cancel()
        with suppress(ConnectionError, TimeoutError):
            await asyncio.wait_for(client.send(*relay.abandon(why)), GRACE_SECONDS)


async def _from_client(relay: Relay, client: _Client, server: Server) -> None:
    lines = LineSplitter()
    while True:
        chunk = await _read_stdin()
        for message in _messages_in(chunk, lines):
            if isinstance(message, LimitError):
                raise UsageError(str(message).replace("The server", "The client"))
            await _deliver(relay.from_client(message), client, server)
        if not chunk:
            return


async def _from_server(relay: Relay, client: _Client, server: Server) -> None:
    while (messages := await server.receive()) is not None:
        for message in messages:
            if isinstance(message, LimitError):  # Nothing says which request it answered.
                await client.send(*relay.abandon(f"{message} It is too large to be checked."))
            else:
                await _deliver(relay.from_server(message), client, server)


async def _deliver(routed: Routed, client: _Client, server: Server) -> None:
    if routed.to_client:
        await client.send(routed.to_client)
    if routed.to_server:
        await server.send(routed.to_server)


def _messages_in(chunk: bytes, lines: LineSplitter) -> Iterator[Received]:
    """An empty chunk ends the stream, and with it a last line that has no newline."""
    for line in lines.feed(chunk or b"\n"):
        try:
            yield from [too_long()] if line is None else decode(line)
        except LimitError as error:
            yield error


async def _read_stdin() -> bytes:
    with suppress(PermissionError):  # A file cannot be polled, and never blocks.
        await ready(_STDIN)
    with suppress(ConnectionError):
        return os.read(_STDIN, 2**18)
    return b""
