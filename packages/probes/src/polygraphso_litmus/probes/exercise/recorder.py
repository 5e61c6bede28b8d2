"""Sending requests one at a time, so that each event belongs to one, and surviving crashes."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from msgspec.structs import replace

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import Observed, ReplyRule
from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.transcript import ClientKind, Exchange, Purpose
from polygraphso_litmus.probes.exercise.connection import Connection
from polygraphso_litmus.probes.knowledge.results import is_real_result

PING_TIMEOUT_S = 2.0
MAX_RELAUNCHES = 24
MAX_RECORDED_CHARACTERS = 48 * 2**20
_VALUE_OVERHEAD = 64  # Roughly what any JSON value costs in memory.


class CannotContinueError(Exception):
    """The run has to end here. The message says why, and goes into the bundle."""


class Recorder:
    def __init__(self, connection: Connection, client: ClientKind | None) -> None:
        self.connection = connection
        self.exchanges: list[Exchange] = []
        self.characters = 0
        self.seconds_waited = 0.0  # For the last request.
        self.list_changed = False
        # Until a launch's first tool call, which may have to start a browser or make a connection.
        self.is_cold = True
        self.opening: list[Exchange] = []  # The requests that opened a page or a connection.
        self.confirmed_crashes = self.confirmed_hangs = 0
        self.recent_timeouts = 0  # Since the last real result.
        # Given each exchange while the server works on the next.
        self.read_ahead: Callable[[Exchange], None] | None = None
        self._seconds_read = 0.0
        self._client = client
        self._relaunches = 0
        self._network_mode: str | None = None
        self._previous: Exchange | None = None  # The last request that this launch survived.

    async def note(self, purpose: Purpose) -> None:
        """Record what has happened outside any request."""
        messages, observed = self._take_messages(), await self._observe()
        if messages or observed:
            self._keep(Exchange(purpose, messages=messages, observed=observed))

    @asynccontextmanager
    async def replying(self, mode: str, rules: Sequence[ReplyRule]) -> AsyncIterator[None]:
        """Have the fake network follow `rules`. What is recorded meanwhile is marked `mode`."""
        self._network_mode = mode
        try:
            await self.connection.set_replies(rules)
            yield
        finally:
            self._network_mode = None
            await self.connection.set_replies(())

    async def send(
        self, request: Exchange, timeout: float, confirm: bool = False, may_wait: bool = False
    ) -> Exchange:
        """Make a request and leave a working server behind.

        With `confirm`, a crash or a hang is tried again on a fresh launch. With `may_wait`, giving
        no answer is not a hang.
        """
        previous = self._previous
        exchange = await self._exchange(request, timeout)
        waited = self.seconds_waited
        self.recent_timeouts += exchange.outcome == "timeout" and not may_wait
        if self.recent_timeouts and is_real_result(exchange):
            self.recent_timeouts = 0
        confirm &= not (may_wait and exchange.outcome == "timeout")
        # A call that waits on its upstream keeps retrying, and later calls would get the blame.
        is_dialling = bool(exchange.network)
        if exchange.aftermath or (exchange.outcome == "timeout" and (confirm or is_dialling)):
            await self.relaunch()
            # A server may answer first and die after, so the request before is a suspect too.
            suspects = [
                request,
                *([previous] if previous and exchange.aftermath == "exited" else []),
            ]
            if confirm:
                await self._repeat(suspects, timeout * 2)
        else:
            self._previous = request
        self.seconds_waited = waited
        return exchange

    async def relaunch(self) -> None:
        self._relaunches += 1
        if self._relaunches > MAX_RELAUNCHES:
            raise CannotContinueError("The server had to be restarted too often to finish the run.")
        self._previous, self.is_cold = None, True
        try:
            await self.connection.reconnect()
        except TargetError:
            raise CannotContinueError(
                "The server could not be restarted to finish the run."
            ) from None
        await self.note("startup")

    async def _repeat(self, suspects: list[Exchange], timeout: float) -> None:
        for suspect in suspects:
            repeat = await self._exchange(replace(suspect, is_repeat=True), timeout)
            self.confirmed_crashes += repeat.aftermath == "exited"
            self.confirmed_hangs += repeat.outcome == "timeout" and not repeat.network
            if repeat.aftermath:
                await self.relaunch()
            if repeat.aftermath or repeat.outcome == "timeout":
                return

    async def _exchange(self, request: Exchange, timeout: float) -> Exchange:
        call = request.call or Call("ping", {})
        client = self.connection.client
        started, self._seconds_read = client.clock(), 0
        # A timer runs after the task that writes the request, where `call_soon` would run before.
        asyncio.get_running_loop().call_later(0, self._read_last)
        reply = await client.request(call.method, call.params, timeout)
        self.seconds_waited = max(client.clock() - started - self._seconds_read, 0)
        self.is_cold &= request.tool is None
        answered = reply.outcome in ("result", "error")
        aftermath = (
            {} if answered and not request.is_repeat else await self._aftermath(reply.outcome)
        )
        exchange = replace(
            request,
            outcome=reply.outcome,
            body=reply.body,
            observed=await self._observe(),
            messages=self._take_messages(),
            **aftermath,
        )
        self._keep(exchange)
        return exchange

    def _read_last(self) -> None:
        if self.read_ahead and self.exchanges:
            started = time.monotonic()
            self.read_ahead(self.exchanges[-1])
            self._seconds_read = time.monotonic() - started

    async def _aftermath(self, outcome: str) -> dict[str, Any]:
        if outcome != "closed" and await self.connection.client.is_responsive(PING_TIMEOUT_S):
            return {}
        code, stderr, limit = await self.connection.exit_status()
        # Some servers exit when a call is cancelled. That still counts as a timeout.
        if not limit and (outcome == "timeout" or (code is None and outcome != "closed")):
            return {"aftermath": "unresponsive"}
        return {
            "aftermath": "exited",
            "exit_code": code,
            "stderr": stderr[-2000:],
            "exceeded_limit": limit,
        }

    async def _observe(self) -> Observed | None:
        observed = await self.connection.observe()
        return None if observed == Observed() else observed

    def _take_messages(self) -> list[dict[str, Any]]:
        messages = self.connection.client.take_messages()
        if any(str(message.get("method")).endswith("/list_changed") for message in messages):
            self.list_changed = True
        return messages

    def _keep(self, exchange: Exchange) -> None:
        self.exchanges.append(
            replace(exchange, client=self._client, network_mode=self._network_mode)
        )
        payloads = [event.payload for event in exchange.network]
        self.characters += _size([exchange.body, exchange.messages, payloads])
        if self.characters > MAX_RECORDED_CHARACTERS and exchange.purpose != "shutdown":
            raise CannotContinueError("The server produced more output than one run can hold.")


def _size(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    if isinstance(value, dict):
        return _size([*value, *value.values()])
    if isinstance(value, list):
        return sum(map(_size, value)) + _VALUE_OVERHEAD * len(value)
    return 0
