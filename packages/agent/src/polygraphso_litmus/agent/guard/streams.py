"""Moving messages between the client on our stdin and stdout, the relay and the server."""

import asyncio
import os
import select
import threading
from contextlib import suppress
from typing import Protocol

from polygraphso_litmus.agent.guard.relay import Relay, Routed
from polygraphso_litmus.core.errors import LitmusError, TargetError, UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.sandbox.interface import TargetProcess
from polygraphso_litmus.probes.wire.lines import LineSplitter
from polygraphso_litmus.probes.wire.messages import LimitError, decode, encode, too_long

GRACE_SECONDS = 2  # For a server to finish once its client has gone.

_STDIN, _STDOUT = 0, 1


class Server(Protocol):
    async def send(self, message: JsonObject) -> None: ...

    async def receive(self) -> list[JsonObject] | None:
        """None once it has ended. Raises LimitError."""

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

    async def receive(self) -> list[JsonObject] | None:
        chunk = await self._process.read()
        return _messages_in(chunk, self._lines) if chunk else None

    async def finish(self) -> None:
        await self._process.stop(GRACE_SECONDS)

    async def failure(self) -> TargetError:
        await self.finish()
        code, limit = await self._process.wait(), self._process.exceeded_limit
        how = f"was killed for using over {limit}" if limit else f"exited with code {code}"
        return TargetError(f"The server {how}.", "Its own messages, if any, are on stderr.")


async def converse(relay: Relay, server: Server, *faults: asyncio.Future[None]) -> None:
    """Until the client goes. Raises any fault, and TargetError if the server ends first."""
    listening = asyncio.create_task(_from_client(relay, server))
    answering = asyncio.create_task(_from_server(relay, server))
    hang_up = asyncio.create_task(_hang_up())
    why = "The guard has stopped."
    try:
        running = [listening, answering, hang_up, *faults]
        done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        for each in done:
            each.result()
        if done == {answering}:
            raise await server.failure()
        await server.finish()
        await answering
    except BrokenPipeError:
        return  # The client has gone.
    except LitmusError as error:
        why = str(error)
        raise
    finally:
        for task in (listening, answering, hang_up):
            task.cancel()
        with suppress(BrokenPipeError):
            for message in relay.abandon(why):
                _tell_client(message)


async def _from_client(relay: Relay, server: Server) -> None:
    lines = LineSplitter()
    while chunk := await _read_stdin():
        try:
            messages = _messages_in(chunk, lines)
        except LimitError as error:
            raise UsageError(str(error).replace("The server", "The client")) from None
        for message in messages:
            await _deliver(relay.from_client(message), server)


async def _from_server(relay: Relay, server: Server) -> None:
    while True:
        try:
            messages = await server.receive()
        except LimitError as error:  # Nothing says which request that answered.
            raise TargetError(
                str(error), "The guard passes nothing that it has not read."
            ) from None
        if messages is None:
            return
        for message in messages:
            await _deliver(relay.from_server(message), server)


async def _deliver(routed: Routed, server: Server) -> None:
    if routed.to_client:
        _tell_client(routed.to_client)
    if routed.to_server:
        await server.send(routed.to_server)


def _messages_in(chunk: bytes, lines: LineSplitter) -> list[JsonObject]:
    messages = []
    for line in lines.feed(chunk):
        if line is None:
            raise too_long()
        messages += decode(line)
    return messages


def _tell_client(message: JsonObject) -> None:
    """Blocks while the client does not read, which holds the server back too."""
    unsent = memoryview(encode(message) + b"\n")
    while unsent:
        try:
            unsent = unsent[os.write(_STDOUT, unsent) :]
        except BlockingIOError:
            select.select([], [_STDOUT], [])


async def _read_stdin() -> bytes:
    loop, readable = asyncio.get_running_loop(), asyncio.Event()
    with suppress(PermissionError):  # A file cannot be polled, and never blocks.
        loop.add_reader(_STDIN, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(_STDIN)
    with suppress(ConnectionError):
        return os.read(_STDIN, 2**18)
    return b""


async def _hang_up() -> None:
    """Notices that the client has gone even while a server that does not read holds us up."""
    loop, closed = asyncio.get_running_loop(), asyncio.Event()

    def watch() -> None:
        poll = select.poll()
        poll.register(_STDIN, select.POLLHUP)
        poll.poll()
        with suppress(RuntimeError):  # The loop has closed.
            loop.call_soon_threadsafe(closed.set)

    if hasattr(select, "poll"):
        threading.Thread(target=watch, daemon=True).start()
    await closed.wait()
    await asyncio.sleep(GRACE_SECONDS)
