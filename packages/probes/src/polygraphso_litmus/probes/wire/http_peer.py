"""What MCP's two HTTP transports share.

Each message goes out in a task of its own. The task of a request outlives the request only for a
moment, and every task ends with the peer.
"""

import asyncio
import time
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

import httpx

from polygraphso_litmus.core.errors import LitmusError, TargetError
from polygraphso_litmus.core.jsontext import JsonObject, map_strings
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.wire.bodies import EventParser, pieces, read_body
from polygraphso_litmus.probes.wire.endpoint import Endpoint
from polygraphso_litmus.probes.wire.interface import HandshakeError, Reply
from polygraphso_litmus.probes.wire.messages import LimitError, decode
from polygraphso_litmus.probes.wire.pacing import MAX_IN_FLIGHT, MAX_RETRIES
from polygraphso_litmus.probes.wire.peer import CLOSED, Peer
from polygraphso_litmus.probes.wire.problems import error_text, http_status
from polygraphso_litmus.probes.wire.refusals import refusal_error

MAX_ERROR_BYTES = 2**20
MAX_UNSENT_MESSAGES = 1_000
SETUP_WAIT = 1.0  # For each step of setting up or closing that a server may ignore.

_NOTIFICATION_WAIT = 5.0
_LINGER = 0.2
_CHECK_THE_URL = "Check that the URL is the server's MCP endpoint, which often ends in /mcp."
_SETUP_METHODS = ("notifications/initialized", "logging/setLevel")
# Their errors are shown to the user, cut short, which could leave half a credential unredacted.
_QUOTED_METHODS = ("initialize", "server/discover", "tools/list")

# Given the Authorization header that was refused, it says whether there is a new one to try.
Renew = Callable[[str | None], Awaitable[bool]]


class HttpPeer(Peer):
    def __init__(
        self, endpoint: Endpoint, transport: httpx.AsyncBaseTransport, renew: Renew | None
    ) -> None:
        super().__init__(roots=())
        self.endpoint = endpoint
        self.refused_with: int | None = None  # The HTTP status that refused `initialize`.
        self._open = partial(endpoint.open, transport)
        self._renew = renew
        self._latest = CLOSED
        self._failure: LitmusError | None = None
        self._waited = 0.0
        self._tasks: set[asyncio.Task[None]] = set()
        self._requests: dict[str, asyncio.Task[None]] = {}
        self._setup: list[asyncio.Task[None]] = []
        self._side_slots = asyncio.Semaphore(MAX_IN_FLIGHT)

    @abstractmethod
    async def deliver(self, message: JsonObject) -> None:
        """Send one message and take in what comes back with it."""

    def clock(self) -> float:
        return time.monotonic() - self._waited

    async def call(self, method: str, params: JsonObject, timeout: float) -> Reply:
        """Waiting for a turn, a pause or a person is not the server's delay, and is not timed."""
        sent = self.endpoint.credentials.get("authorization")
        reply = await self._paced_call(method, params, timeout)
        if self._renew and http_status(reply) in (401, 403):
            began = time.monotonic()
            renewed = await self._renew(sent)
            self._waited += time.monotonic() - began
            if renewed:
                reply = await self._paced_call(method, params, timeout)
        if reply.outcome == "error" and method in _QUOTED_METHODS:
            reply = Reply("error", map_strings(reply.body, self.endpoint.redacted))
        if method == "initialize":
            self.refused_with = http_status(reply)
        self._latest = reply
        return reply

    def handshake_error(
        self, problem: str, kind: type[HandshakeError] = HandshakeError
    ) -> LitmusError:
        """`kind` goes unused: over HTTP a fresh connection would fare no better."""
        if self._latest.outcome == "closed" and self._failure:
            return self._failure
        if refusal := refusal_error(self._latest, self.endpoint):
            return refusal
        if self._latest.outcome == "timeout":
            return TargetError(problem, "Check that it is up; --start-timeout allows it longer.")
        if http_status(self._latest) and (said := error_text(self._latest)).startswith("HTTP "):
            problem = f"{visible(self.endpoint.public_url)} does not answer as an MCP server."
            return TargetError(problem, _CHECK_THE_URL, said)
        return TargetError(problem, _CHECK_THE_URL)

    def transmit(self, message: JsonObject) -> None:
        method, request_id = message.get("method"), message.get("id")
        if method and self.is_awaited(request_id):
            self._requests[str(request_id)] = self.start(self.deliver(message), request_id)
        elif method in _SETUP_METHODS:
            self._setup.append(self.start(self._set_up(message, after=self._setup[-1:])))
        elif len(self._tasks) < MAX_UNSENT_MESSAGES:
            self.start(self._tell(message))

    def settle(self, request_id: object, reply: Reply) -> bool:
        if not super().settle(request_id, reply):
            return False
        # A response that is read to its end leaves a connection to use again.
        asyncio.get_running_loop().call_later(_LINGER, self._requests.pop(str(request_id)).cancel)
        return True

    async def close(self) -> None:
        self.end(CLOSED)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def start(
        self, work: Coroutine[Any, Any, None], request_id: object = None
    ) -> asyncio.Task[None]:
        """Run a task whose failure becomes the outcome of the given request."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(partial(self._finished, request_id))
        return task

    async def refuse(
        self, message: JsonObject, response: httpx.Response, body: bytes = b""
    ) -> JsonObject | None:
        """Make a response that holds no answer the error of the request that it belongs to."""
        if "method" not in message or not self.is_awaited(message.get("id")):
            return None
        if not response.is_stream_consumed:
            body = await read_body(response, MAX_ERROR_BYTES)
        error = next((entry.get("error") for entry in decode(body)), None)
        if not isinstance(error, dict):
            text = body[:MAX_ERROR_BYTES].decode(errors="replace").strip()
            error = {"code": -32000, "message": f"HTTP {response.status_code} {text}".strip()}
        self.settle(message["id"], Reply("error", error | {"httpStatus": response.status_code}))
        return error

    async def events_of(
        self, response: httpx.Response, parser: EventParser
    ) -> AsyncIterator[tuple[bytes, bytes]]:
        """The kind and data of each event, until the stream ends or breaks off."""
        with suppress(httpx.ReadError, httpx.RemoteProtocolError):
            async for piece in pieces(response):
                self.meter(piece)
                if self.ending:
                    return
                for event in parser.feed(piece):
                    yield event

    async def _paced_call(self, method: str, params: JsonObject, timeout: float) -> Reply:
        pace = self.endpoint.pace
        reply = Reply("error", {"code": -32000, "message": "HTTP 429", "httpStatus": 429})
        for _ in range(1 + MAX_RETRIES):
            began = time.monotonic()
            async with pace.turn() as granted:
                if not granted:
                    break
                if self._setup and not self._setup[-1].done():
                    await asyncio.wait(self._setup)
                self._waited += time.monotonic() - began
                pauses = pace.pauses
                reply = await super().call(method, params, timeout)
            if http_status(reply) not in (429, 503) or pace.pauses == pauses:
                break
        return reply

    async def _set_up(self, message: JsonObject, after: list[asyncio.Task[None]]) -> None:
        """Requests wait for this, because on a connection of their own they could overtake it."""
        if after:
            await asyncio.wait(after)
        await asyncio.wait([self.start(self._tell(message))], timeout=SETUP_WAIT)

    async def _tell(self, message: JsonObject) -> None:
        with suppress(TimeoutError):
            async with self._side_slots, asyncio.timeout(_NOTIFICATION_WAIT):
                await asyncio.sleep(self.endpoint.pace.pause_left)
                await self.deliver(message)

    def _finished(self, request_id: object, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, LimitError):
            self.unread.add(str(error))
            self.settle(request_id, Reply("violation", str(error)))
        elif error and self.is_awaited(request_id):
            self._failure = self.endpoint.explain(error)
            self.settle(request_id, Reply("closed", self._failure.message))
