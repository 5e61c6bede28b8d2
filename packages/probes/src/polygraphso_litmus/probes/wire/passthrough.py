"""Another client's messages, passed to a remote server as they are, with their own ids."""

import asyncio
from collections.abc import Mapping

import httpx

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.probes.wire.address_filter import FilteredTransport
from polygraphso_litmus.probes.wire.client import STATELESS_REVISION
from polygraphso_litmus.probes.wire.endpoint import Endpoint
from polygraphso_litmus.probes.wire.http_peer import SETUP_WAIT, HttpPeer
from polygraphso_litmus.probes.wire.interface import Reply
from polygraphso_litmus.probes.wire.legacy_sse import LegacySsePeer
from polygraphso_litmus.probes.wire.messages import as_object, decode
from polygraphso_litmus.probes.wire.problems import http_status
from polygraphso_litmus.probes.wire.remote import MAY_BE_LEGACY
from polygraphso_litmus.probes.wire.streamable import StreamablePeer

MAX_UNREAD = 10_000

_REVISION = "io.modelcontextprotocol/protocolVersion"


class _Passing(HttpPeer):
    """Hands over whatever arrives, where a probing peer would match and answer it."""

    def __init__(self, connection: "Passthrough", transport: httpx.AsyncBaseTransport) -> None:
        super().__init__(connection.endpoint, transport, None)
        self._connection = connection

    def is_awaited(self, request_id: object) -> bool:
        return str(request_id) in self._connection.waiting

    def receive(self, data: bytes) -> bool:
        for message in (messages := decode(data)):
            self._connection.take(message)
        return bool(messages)

    def settle(self, request_id: object, reply: Reply) -> bool:
        return self._connection.fail(request_id, reply)

    def meter(self, chunk: bytes) -> None:
        """A connection that lasts all day has no total to stay under."""

    def end(self, reply: Reply) -> None:
        super().end(reply)
        self._connection.end(str(reply.body))


class _Streamable(_Passing, StreamablePeer):
    def learn(self, page: object) -> None:
        self._mirror.learn(page)


class _Legacy(_Passing, LegacySsePeer):
    pass


class Passthrough:
    def __init__(self, url: str, headers: Mapping[str, str], settings: Settings) -> None:
        self.endpoint = Endpoint(url, headers, f"polygraphso-litmus/{VERSION}")
        self.waiting: dict[str, JsonObject] = {}  # The requests that have no answer yet.
        self._transport = FilteredTransport(settings)
        self._streamable = _Streamable(self, self._transport)
        self._peer: _Passing = self._streamable
        self._deliveries: dict[str, asyncio.Task[None]] = {}
        self._arrived: asyncio.Queue[JsonObject | None] = asyncio.Queue()
        self._ending: str | None = None

    async def send(self, message: JsonObject) -> None:
        params = as_object(message.get("params"))
        if isinstance(revision := as_object(params.get("_meta")).get(_REVISION), str):
            self._peer.revision = revision
        elif message.get("method") == "initialize":
            self._peer.revision = None
        if "method" in message and (request_id := message.get("id")) is not None:
            self.waiting[key := str(request_id)] = message
            self._deliveries[key] = self._peer.start(self._peer.deliver(message), request_id)
            return
        if message.get("method") == "notifications/cancelled":
            self.waiting.pop(key := str(params.get("requestId")), None)
            if delivery := self._deliveries.pop(key, None):
                delivery.cancel()
            if self._peer.revision == STATELESS_REVISION:  # There, closing the response says it.
                return
        # On a connection of its own, the next message could overtake this one.
        await asyncio.wait([self._peer.start(self._peer.deliver(message))], timeout=SETUP_WAIT)

    async def receive(self) -> list[JsonObject] | None:
        message = await self._arrived.get()
        return None if message is None else [message]

    async def finish(self, grace: float = 2) -> None:
        if self._deliveries and grace:
            await asyncio.wait(self._deliveries.values(), timeout=grace)
        await self._peer.close()
        await self._transport.aclose()

    async def failure(self) -> TargetError:
        return TargetError(self._ending or "", "Start it again from your client.")

    def take(self, message: JsonObject) -> None:
        if self._arrived.qsize() >= MAX_UNREAD:
            self.end("The server sent messages faster than they can be read.")
        if self._ending:
            return
        if "method" not in message:
            self._deliveries.pop(key := str(message.get("id")), None)
            method = self.waiting.pop(key, {}).get("method")
            result = as_object(message.get("result"))
            if method == "initialize" and isinstance(named := result.get("protocolVersion"), str):
                self._peer.revision = named
            elif method == "tools/list":
                self._streamable.learn(result)
        self._arrived.put_nowait(message)

    def fail(self, request_id: object, reply: Reply) -> bool:
        """HTTP has failed a request. A refused `initialize` is tried over HTTP+SSE."""
        if not (request := self.waiting.get(str(request_id))):
            return False
        is_first_try = request["method"] == "initialize" and self._peer is self._streamable
        if is_first_try and http_status(reply) in MAY_BE_LEGACY:
            self._peer = _Legacy(self, self._transport)
            self._peer.start(self._peer.deliver(request), request_id)
            return True
        error = as_object(reply.body) or {"code": -32000, "message": str(reply.body)}
        self.take({"jsonrpc": "2.0", "id": request_id, "error": error})
        return True

    def end(self, why: str) -> None:
        if not self._ending:
            self._ending = why
            self._arrived.put_nowait(None)
