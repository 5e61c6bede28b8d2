"""Reading an HTTP response in small pieces, be it compressed or a stream of events."""

import asyncio
import codecs
import zlib
from collections.abc import AsyncIterator, Iterator

import httpx

from polygraphso_litmus.probes.wire.lines import LineSplitter
from polygraphso_litmus.probes.wire.messages import MAX_MESSAGE_BYTES, too_long

_PIECE = 2**16


async def pieces(response: httpx.Response) -> AsyncIterator[bytes]:
    """httpx would inflate each read whole, and 64 KB can hold 64 MB."""
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "deflate"):
        raise httpx.DecodingError("it used a content encoding that was not asked for")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # With either kind of header.
    async for chunk in response.aiter_raw():
        if encoding in ("", "identity"):
            yield chunk
            continue
        while piece := inflater.decompress(chunk, _PIECE):
            yield piece
            chunk = inflater.unconsumed_tail
            await asyncio.sleep(0)
        if inflater.unused_data:
            raise httpx.DecodingError("its compressed body goes on past its end")


async def read_body(response: httpx.Response, limit: int) -> bytes:
    """Raises LimitError."""
    body = bytearray()
    async for piece in pieces(response):
        body += piece
        if len(body) > limit:
            body.clear()
            raise too_long(limit)
    return bytes(body)


def is_event_stream(response: httpx.Response) -> bool:
    return (
        response.is_success
        and "text/event-stream" in response.headers.get("content-type", "").lower()
    )


class EventParser:
    """Server-sent events, as the HTML standard defines them."""

    def __init__(self) -> None:
        self.last_id = b""
        self.retry: float | None = None  # The seconds to wait before resuming.
        self.restart()

    def restart(self) -> None:
        """Begin a new stream, forgetting an event that the last one left unfinished."""
        self._lines = LineSplitter()
        self._after_return = False
        self._kind = b""
        self._data = bytearray()

    def feed(self, chunk: bytes) -> Iterator[tuple[bytes, bytes]]:
        """The kind and data of each event that this chunk ends. Raises LimitError."""
        fresh = chunk.removeprefix(b"\n") if self._after_return else chunk
        self._after_return = chunk.endswith(b"\r") if chunk else self._after_return
        for line in self._lines.feed(fresh.replace(b"\r\n", b"\n").replace(b"\r", b"\n")):
            if line is None or len(self._data) + len(line) > MAX_MESSAGE_BYTES:
                self._data.clear()
                raise too_long()
            if line:
                self._take_field(line)
                continue
            kind, self._kind = self._kind or b"message", b""
            if self._data:
                yield kind, self._take_data()

    def _take_data(self) -> bytes:
        del self._data[-1]
        data = bytes(self._data)
        self._data.clear()
        return data

    def _take_field(self, line: bytes) -> None:
        name, _, value = line.removeprefix(codecs.BOM_UTF8).partition(b":")
        value = value.removeprefix(b" ")
        if name == b"data":
            self._data += value
            self._data += b"\n"
        elif name == b"event":
            self._kind = value[:100]
        elif name == b"id" and len(value) <= 4096:
            self.last_id = value
        elif name == b"retry" and value.isdigit() and len(value) < 10:
            self.retry = int(value) / 1000
