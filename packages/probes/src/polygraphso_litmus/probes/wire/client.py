"""MCP on top of a peer: the handshake of either generation, and requests in its form.

The client opens with `initialize`. Older servers ignore an unknown first request, or die
of it, while a 2026-07-28 server answers `initialize` with an error, which costs one round trip.

`initialize` declares roots, sampling and elicitation only for a `capable` client. Servers list
other tools when they see them, and the npm release's fingerprints were taken without.
"""

import asyncio
import itertools
import json
from typing import Any

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.wire.answers import input_response
from polygraphso_litmus.probes.wire.interface import Reply, StatelessOnlyError
from polygraphso_litmus.probes.wire.messages import LimitError
from polygraphso_litmus.probes.wire.peer import Peer
from polygraphso_litmus.probes.wire.problems import describe_failure, error_text, is_refusal

STATELESS_REVISION = "2026-07-28"
INITIALIZE_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MAX_INPUT_ROUNDS = 10

_META = "io.modelcontextprotocol/"
# Some servers of the `initialize` revisions refuse any member inside `elicitation`.
_CAPABILITIES: JsonObject = {"roots": {"listChanged": True}, "sampling": {}, "elicitation": {}}
_STATELESS_CAPABILITIES: JsonObject = {
    "roots": {},
    "sampling": {},
    "elicitation": {"form": {}, "url": {}},
}
_LOG_LEVEL = "debug"
# How long a running server gets to answer a method that it may not know.
_UNKNOWN_WAIT = 3.0
_PING_WAIT = 0.5
_POLL_WAIT = 0.1


class ProbingClient:
    """Implements `interface.Client`."""

    def __init__(
        self, peer: Peer, identity: ClientInfo, *, stateless: bool = False, capable: bool = False
    ) -> None:
        self._peer = peer
        self._stateless = stateless
        self._capabilities = _CAPABILITIES if capable else {}
        self._identity = identity.to_dict()
        self._progress_tokens = itertools.count(1)
        self._envelope: JsonObject = {}  # The `_meta` of every request, from 2026-07-28 on.

    @property
    def unread(self) -> set[str]:
        return self._peer.unread

    def take_messages(self) -> list[JsonObject]:
        return self._peer.take_messages()

    async def handshake(self, timeout: float) -> Surface:
        if self._stateless:
            reply = await self._discover(timeout)
            if surface := _discovered(reply):
                return surface
            raise self._peer.handshake_error(describe_failure(reply, "the handshake", timeout))

        deadline = self._peer.clock() + timeout
        reply = await self._initialize(INITIALIZE_REVISIONS[0], deadline)
        offered = _offered_revisions(reply)
        wants_stateless = STATELESS_REVISION in offered
        older = next((name for name in INITIALIZE_REVISIONS[1:] if name in offered), None)
        if older and not wants_stateless:
            reply = await self._initialize(older, deadline)
        if greeting := _object_result(reply):
            return self._begin_session(greeting)
        problem = describe_failure(reply, "the handshake", timeout)
        if reply.outcome == "error" and not is_refusal(reply):
            left = deadline - self._peer.clock()
            second = await self._discover(left if wants_stateless else min(left, _UNKNOWN_WAIT))
            if surface := _discovered(second):
                return surface
            if second.outcome == "error" and (
                wants_stateless or STATELESS_REVISION in error_text(second)
            ):
                raise self._peer.handshake_error(problem, StatelessOnlyError)
        raise self._peer.handshake_error(problem)

    async def request(self, method: str, params: JsonObject, timeout: float) -> Reply:
        deadline = self._peer.clock() + timeout
        inputs: JsonObject = {}
        for _ in range(MAX_INPUT_ROUNDS):
            stamped = self._stamped(method, params | inputs)
            reply = await self._peer.call(method, stamped, deadline - self._peer.clock())
            result = _object_result(reply)
            if not self._envelope or result.get("resultType") != "input_required":
                return reply
            try:
                inputs = self._inputs_for(result)
            except LimitError as error:
                self.unread.add(str(error))
                return Reply("violation", str(error))
            if "inputResponses" not in inputs:
                await asyncio.sleep(min(_POLL_WAIT, deadline - self._peer.clock()))
        message = f"Input was still required after {MAX_INPUT_ROUNDS} rounds."
        return Reply("error", {"code": -32603, "message": message})

    async def is_responsive(self, timeout: float) -> bool:
        deadline = self._peer.clock() + timeout
        trivial = "server/discover" if self._envelope else "ping"
        reply = await self.request(trivial, {}, min(_PING_WAIT, timeout / 2))
        if reply.outcome == "timeout":  # Not every server answers a ping.
            reply = await self.request("tools/list", {}, deadline - self._peer.clock())
        return reply.outcome in ("result", "error")

    async def _initialize(self, revision: str, deadline: float) -> Reply:
        params = {
            "protocolVersion": revision,
            "capabilities": self._capabilities,
            "clientInfo": self._identity,
        }
        return await self._peer.call("initialize", params, deadline - self._peer.clock())

    def _begin_session(self, greeting: JsonObject) -> Surface:
        surface = _surface(greeting, greeting.get("serverInfo"), greeting.get("protocolVersion"))
        named = surface.protocol_version
        self._peer.revision = named if named in INITIALIZE_REVISIONS else INITIALIZE_REVISIONS[-1]
        self._peer.notify("notifications/initialized")
        if "logging" in surface.capabilities:
            self._peer.ask("logging/setLevel", {"level": _LOG_LEVEL})
        return surface

    async def _discover(self, timeout: float) -> Reply:
        self._peer.revision = STATELESS_REVISION
        self._envelope = {
            f"{_META}protocolVersion": STATELESS_REVISION,
            f"{_META}clientInfo": self._identity,
            f"{_META}clientCapabilities": _STATELESS_CAPABILITIES,
            f"{_META}logLevel": _LOG_LEVEL,
        }
        return await self.request("server/discover", {}, timeout)

    def _stamped(self, method: str, params: JsonObject) -> JsonObject:
        meta = self._envelope
        if method == "tools/call":  # Progress messages are one more way to reach an agent.
            meta = meta | {"progressToken": next(self._progress_tokens)}
        return params | {"_meta": meta | _object(params.get("_meta"))} if meta else params

    def _inputs_for(self, interim: JsonObject) -> JsonObject:
        """Keep what an `input_required` result says, and make the members that answer it."""
        requests = _object(interim.get("inputRequests"))
        responses = {}
        for key, request in requests.items():
            self._peer.keep({"jsonrpc": "2.0", "id": key} | _object(request))
            responses[key] = input_response(_object(request).get("method"), self._peer.roots)
        understood = ("resultType", "inputRequests", "requestState", "_meta")
        if rest := {key: value for key, value in interim.items() if key not in understood}:
            self._peer.keep({"jsonrpc": "2.0", "result": rest})
        inputs = {"inputResponses": responses or None, "requestState": interim.get("requestState")}
        return {key: value for key, value in inputs.items() if value is not None}


def _discovered(reply: Reply) -> Surface | None:
    greeting = _object_result(reply)
    if STATELESS_REVISION not in _list(greeting.get("supportedVersions")):
        return None
    server_info = _object(greeting.get("_meta")).get(f"{_META}serverInfo")
    return _surface(greeting, server_info or greeting.get("serverInfo"), STATELESS_REVISION)


def _surface(greeting: JsonObject, server_info: Any, revision: Any) -> Surface:
    instructions = greeting.get("instructions")
    if not isinstance(instructions, str | None):  # A lenient client would still show them.
        instructions = json.dumps(instructions, ensure_ascii=False)
    return Surface(
        tools=[],
        server_info=_object(server_info),
        instructions=instructions,
        capabilities=_object(greeting.get("capabilities")),
        protocol_version=revision if isinstance(revision, str) else None,
    )


def _offered_revisions(reply: Reply) -> list[Any]:
    """The revisions that an error says the server supports."""
    error = _object(reply.body) if reply.outcome == "error" else {}
    return _list(_object(error.get("data")).get("supported"))


def _object_result(reply: Reply) -> JsonObject:
    return _object(reply.body) if reply.outcome == "result" else {}


def _object(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
