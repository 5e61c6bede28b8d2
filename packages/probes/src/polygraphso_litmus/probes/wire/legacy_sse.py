"""HTTP+SSE, the transport of 2024-11-05: one stream brings every answer and says where to post."""

import asyncio

import httpx

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.bodies import EventParser, is_event_stream, read_body
from polygraphso_litmus.probes.wire.endpoint import origin_of
from polygraphso_litmus.probes.wire.http_peer import MAX_ERROR_BYTES, HttpPeer
from polygraphso_litmus.probes.wire.interface import Reply
from polygraphso_litmus.probes.wire.messages import LimitError, encode
from polygraphso_litmus.probes.wire.peer import CLOSED


class LegacySsePeer(HttpPeer):
    is_streaming = False  # Whether the URL has proved to be such a server.
    _post_url: httpx.URL | None = None

    async def deliver(self, message: JsonObject) -> None:
        if self._post_url is None:
            announced = asyncio.Event()
            stream = self.start(self._listen(message, announced), message.get("id"))
            stream.add_done_callback(lambda _: announced.set())
            await announced.wait()
        if self._post_url is None:
            return
        headers = {"content-type": "application/json"}
        async with self._open("POST", self._post_url, headers, encode(message)) as response:
            if response.is_success:
                self.receive(await read_body(response, MAX_ERROR_BYTES))
            else:
                await self.refuse(message, response)

    async def _listen(self, first: JsonObject, announced: asyncio.Event) -> None:
        async with self._open(
            "GET", self.endpoint.url, {"accept": "text/event-stream"}
        ) as response:
            if not is_event_stream(response):
                await self.refuse(first, response)
                return
            try:
                async for kind, data in self.events_of(response, EventParser()):
                    if kind != b"endpoint":
                        self.receive(data)
                    elif self._post_url is None:
                        self.is_streaming = True
                        self._post_url = self._posting_place(response, data)
                        announced.set()
            except LimitError as error:
                self.unread.add(str(error))
                self.end(Reply("violation", str(error)))
            self.end(CLOSED)

    def _posting_place(self, response: httpx.Response, data: bytes) -> httpx.URL:
        url = response.url.join(data.decode().strip())
        if origin_of(url) != origin_of(response.url):
            raise TargetError(
                "The server asks for messages to be posted to another origin.",
                "Agents refuse that too. Report it to the server's author.",
            )
        return url
