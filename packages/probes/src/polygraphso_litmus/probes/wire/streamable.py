"""Streamable HTTP: with a session up to 2025-11-25, and without one from 2026-07-28."""

import asyncio
from contextlib import suppress

import httpx

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.bodies import EventParser, is_event_stream, read_body
from polygraphso_litmus.probes.wire.client import STATELESS_REVISION
from polygraphso_litmus.probes.wire.endpoint import NETWORK_ERRORS, Endpoint
from polygraphso_litmus.probes.wire.http_peer import SETUP_WAIT, HttpPeer, Renew
from polygraphso_litmus.probes.wire.interface import Reply
from polygraphso_litmus.probes.wire.messages import MAX_MESSAGE_BYTES, METHOD_NOT_FOUND, encode
from polygraphso_litmus.probes.wire.mirroring import Mirror
from polygraphso_litmus.probes.wire.peer import CLOSED

_SESSION = "mcp-session-id"
_POSTING = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
_SESSION_ENDED = Reply("closed", "The server ended the session.")
_RESUME_WAIT = 1.0
_SHORTEST_RESUME_WAIT = 0.1


class StreamablePeer(HttpPeer):
    def __init__(
        self, endpoint: Endpoint, transport: httpx.AsyncBaseTransport, renew: Renew | None
    ) -> None:
        super().__init__(endpoint, transport, renew)
        self._mirror = Mirror()
        self._session: str | None = None

    async def call(self, method: str, params: JsonObject, timeout: float) -> Reply:
        reply = await super().call(method, params, timeout)
        if method == "tools/list" and self.revision == STATELESS_REVISION:
            self._mirror.learn(reply.body)
        return reply

    def transmit(self, message: JsonObject) -> None:
        if message.get("method") == "subscriptions/listen":  # Its response stays open.
            self.start(self.deliver(message))
        else:
            super().transmit(message)

    def cancel(self, number: int) -> None:
        if self.revision != STATELESS_REVISION:  # There, closing the response says it.
            super().cancel(number)

    async def deliver(self, message: JsonObject) -> None:
        method = message.get("method")
        request_id = message.get("id") if method else None
        events = await self._post(message)
        if method == "notifications/initialized":
            opened = asyncio.Event()
            self.start(self._listen(opened)).add_done_callback(lambda _: opened.set())
            await opened.wait()
        elif events:
            while self.is_awaited(request_id) and events.last_id:
                await self._wait_to_resume(events)
                if not await self._get(events):
                    break
            self.settle(request_id, CLOSED)

    async def close(self) -> None:
        """Also lets the server free what it holds for this client."""
        await super().close()
        if self._session and self.endpoint.pace.pause_left <= 0:
            with suppress(LitmusError, *NETWORK_ERRORS):
                request = self._open("DELETE", self.endpoint.url, self._headers())
                async with asyncio.timeout(SETUP_WAIT), request:
                    pass

    async def _post(self, message: JsonObject) -> EventParser | None:
        """Returns the state of the event stream, if the response was one."""
        headers = _POSTING | self._headers()
        if self.revision == STATELESS_REVISION:
            headers |= self._mirror.headers_for(message)
        async with self._open("POST", self.endpoint.url, headers, encode(message)) as response:
            if message.get("method") == "initialize" and response.is_success:
                self._session = response.headers.get(_SESSION)
            if is_event_stream(response):
                await self._take_in(response, events := EventParser())
                return events
            if not response.is_success:
                error = await self.refuse(message, response)
                is_gone = response.status_code == 404 and _SESSION in headers
                if is_gone and error and error.get("code") != METHOD_NOT_FOUND:
                    self.end(_SESSION_ENDED)
                return None
            body = await read_body(response, MAX_MESSAGE_BYTES)
            self.receive(body)
            # Once there is a session, an accepted request may be answered on its other stream.
            if not (response.status_code == 202 and self.revision):
                await self.refuse(message, response, body)
        return None

    async def _listen(self, opened: asyncio.Event) -> None:
        """Read the stream on which a server speaks unasked, if it offers one."""
        events = EventParser()
        while not self.ending and await self._get(events, opened):
            await asyncio.sleep(_RESUME_WAIT)
            await self._wait_to_resume(events)

    async def _get(self, events: EventParser, opened: asyncio.Event | None = None) -> bool:
        headers = {"accept": "text/event-stream"} | self._headers()
        if events.last_id:
            headers["last-event-id"] = events.last_id.decode("latin-1")
        async with self._open("GET", self.endpoint.url, headers) as response:
            if opened:
                opened.set()
            if not is_event_stream(response):
                return False
            await self._take_in(response, events)
        return True

    async def _take_in(self, response: httpx.Response, events: EventParser) -> None:
        events.restart()
        async for _, data in self.events_of(response, events):
            self.receive(data)

    async def _wait_to_resume(self, events: EventParser) -> None:
        asked = _RESUME_WAIT if events.retry is None else events.retry
        await asyncio.sleep(max(asked, _SHORTEST_RESUME_WAIT, self.endpoint.pace.pause_left))

    def _headers(self) -> dict[str, str]:
        headers = {"mcp-protocol-version": self.revision, _SESSION: self._session}
        return {name: value for name, value in headers.items() if value}
