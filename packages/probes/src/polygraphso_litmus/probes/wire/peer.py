"""The JSON-RPC side of a connection: matching answers to requests, and keeping all the rest.

A transport subclasses Peer. Sending never blocks, so no server can hold a request past its
timeout, and whatever is dropped at a limit is named in `unread`.
"""

import asyncio
import itertools
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.answers import answer
from polygraphso_litmus.probes.wire.interface import HandshakeError, Reply
from polygraphso_litmus.probes.wire.messages import PARSE_ERROR, Allowance, LimitError, decode

# Kept between two calls of `take_messages`.
MAX_KEPT_MESSAGES = 5_000
MAX_KEPT_BYTES = 16 * 2**20
# Read between two answers, messages or not. Past these the connection is given up.
MAX_UNANSWERING_LINES = 100_000
MAX_UNANSWERING_BYTES = 256 * 2**20

CLOSED = Reply("closed", "The server closed the connection.")

# Python SDKs from before this revision die of a cancellation, taking a live service with them.
_FIRST_REVISION_TO_CANCEL = "2025-11-25"


class Peer(ABC):
    def __init__(self, roots: Sequence[str]) -> None:
        self.roots = roots
        self.unread: set[str] = set()
        self.revision: str | None = None  # The protocol revision, once there is one.
        self.ending: Reply | None = None  # What every request gets once the connection is over.
        self._ids = itertools.count(1)
        self._pending: dict[str, asyncio.Future[Reply]] = {}
        self._kept: list[JsonObject] = []
        self._room = Allowance(MAX_KEPT_BYTES)
        self._lines = self._bytes = 0

    @abstractmethod
    def transmit(self, message: JsonObject) -> None:
        """Start sending a message, and return at once."""

    @abstractmethod
    def handshake_error(
        self, problem: str, kind: type[HandshakeError] = HandshakeError
    ) -> LitmusError:
        """The error for a failed handshake, with what this transport knows and advises."""

    def clock(self) -> float:
        """Seconds on the clock by which the server is timed."""
        return time.monotonic()

    def is_awaited(self, request_id: object) -> bool:
        return _key(request_id) in self._pending

    async def call(self, method: str, params: JsonObject, timeout: float) -> Reply:
        if self.ending:
            return self.ending
        number = next(self._ids)
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._pending[str(number)] = reply
        try:
            self.transmit({"jsonrpc": "2.0", "id": number, "method": method, "params": params})
            timed_out = await self.wait_for(reply, timeout)
            if (
                self.settle(number, timed_out)
                and (self.revision or "") >= _FIRST_REVISION_TO_CANCEL
            ):
                self.cancel(number)
            return reply.result()
        finally:
            self._pending.pop(str(number), None)

    async def wait_for(self, reply: asyncio.Future[Reply], timeout: float) -> Reply:
        """Wait for the reply or the timeout. Returns what to report if there is no reply."""
        await asyncio.wait([reply], timeout=timeout)
        return Reply("timeout")

    def ask(self, method: str, params: JsonObject) -> None:
        """Send a request without waiting for its answer, which is kept as a stray one."""
        self.transmit({"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params})

    def notify(self, method: str, params: JsonObject | None = None) -> None:
        self.transmit({"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {}))

    def cancel(self, number: int) -> None:
        """Tell the server that a request has been given up."""
        self.notify("notifications/cancelled", {"requestId": number, "reason": "Request timed out"})

    def take_messages(self) -> list[JsonObject]:
        messages, self._kept = self._kept, []
        self._room = Allowance(MAX_KEPT_BYTES)
        return messages

    def keep(self, message: JsonObject) -> None:
        """Raises LimitError when there is no room left."""
        if len(self._kept) >= MAX_KEPT_MESSAGES or not self._room.admits(message):
            raise LimitError(
                f"more than {MAX_KEPT_MESSAGES:,} messages or {MAX_KEPT_BYTES >> 20} MiB "
                "that nobody asked for"
            )
        self._kept.append(message)

    def receive(self, data: bytes) -> bool:
        """Take in one line, event or body, and say whether it held a message."""
        try:
            messages = decode(data)
            for message in messages:
                self._dispatch(message)
        except LimitError as error:
            self.violated(error)
            return True
        return bool(messages)

    def meter(self, chunk: bytes) -> None:
        """Count what is read, and end the connection if it is a flood."""
        self._lines += chunk.count(b"\n")
        self._bytes += len(chunk)
        if self._lines > MAX_UNANSWERING_LINES or self._bytes > MAX_UNANSWERING_BYTES:
            flood = LimitError(
                f"more than {MAX_UNANSWERING_LINES:,} lines or {MAX_UNANSWERING_BYTES >> 20} MiB "
                "without answering a request"
            )
            self.unread.add(str(flood))
            self.end(Reply("violation", str(flood)))

    def violated(self, error: LimitError) -> None:
        """Nothing says which request a dropped message answered, so all in flight fail."""
        self.unread.add(str(error))
        self._settle_all(Reply("violation", str(error)))

    def end(self, reply: Reply) -> None:
        self.ending = self.ending or reply
        self._settle_all(self.ending)

    def settle(self, request_id: object, reply: Reply) -> bool:
        """Hand a request its reply. False if nobody is waiting for it."""
        waiting = self._pending.pop(_key(request_id), None)
        if waiting is None or waiting.done():
            return False
        waiting.set_result(reply)
        return True

    def _settle_all(self, reply: Reply) -> None:
        for request_id in list(self._pending):
            self.settle(request_id, reply)

    def _dispatch(self, message: JsonObject) -> None:
        if "method" not in message:
            self._take_answer(message)
            return
        self.keep(message)
        if (request_id := message.get("id")) is not None:
            response = answer(message["method"], self.roots)
            self.transmit({"jsonrpc": "2.0", "id": request_id} | response)

    def _take_answer(self, message: JsonObject) -> None:
        request_id, result, error = message.get("id"), message.get("result"), message.get("error")
        unparsed = isinstance(error, dict) and error.get("code") == PARSE_ERROR
        if request_id is None and unparsed and len(self._pending) == 1:
            # A server that cannot parse a request cannot name it either.
            (request_id,) = self._pending
        reply = Reply("result", result) if error is None else Reply("error", error)
        delivered = self.settle(request_id, reply)
        if delivered:
            self._lines = self._bytes = 0
        if (result and error) or (not delivered and (result or error)):
            self.keep(message)


def _key(request_id: object) -> str:
    """Some servers answer request 1 as "1"."""
    return str(request_id) if isinstance(request_id, int | str) else ""
