"""MCP on top of a peer: the handshake of either generation, and requests in its form.

The client opens with `initialize`. Older servers ignore an unknown first request, or die of it,
while a 2026-07-28 server answers `initialize` with an error, which costs one round trip. A
`stateless` client opens with `server/discover`, and falls back to `initialize` if that is refused.

Only a `capable` client declares everything that real clients offer. Servers may then list other
tools, and the npm release's fingerprints were taken without.
"""

import asyncio
import itertools
import json
from typing import Any

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.wire.interface import Reply, StatelessOnlyError
from polygraphso_litmus.probes.wire.interim import POLL_WAIT, inputs_for, task_outcome
from polygraphso_litmus.probes.wire.messages import LimitError, as_object
from polygraphso_litmus.probes.wire.peer import Peer
from polygraphso_litmus.probes.wire.problems import describe_failure, error_text, is_refusal

STATELESS_REVISION = "2026-07-28"
INITIALIZE_REVISIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
MAX_INPUT_ROUNDS = 10

_META = "io.modelcontextprotocol/"
_APPS = {f"{_META}ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}
_CAPABILITIES: JsonObject = {
    "roots": {"listChanged": True},
    "sampling": {},
    "elicitation": {},  # Some servers of the `initialize` revisions refuse any member inside.
    "tasks": {"list": {}, "cancel": {}},
    "extensions": _APPS,
}
_STATELESS_CAPABILITIES: JsonObject = {
    "roots": {},
    "sampling": {},
    "elicitation": {"form": {}, "url": {}},
}
_STATELESS_EXTENSIONS: JsonObject = {"extensions": {**_APPS, f"{_META}tasks": {}}}
_LOG_LEVEL = "debug"
# How long a running server gets to answer a method that it may not know.
_UNKNOWN_WAIT = 3.0
_PING_WAIT = 0.5


class ProbingClient:
    """Implements `interface.Client`."""

    def __init__(
        self, peer: Peer, identity: ClientInfo, *, stateless: bool = False, capable: bool = False
    ) -> None:
        self._peer = peer
        self._stateless = stateless
        self._capable = capable
        self._identity = identity.to_dict()
        self._progress_tokens = itertools.count(1)
        self._envelope: JsonObject = {}  # The `_meta` of every request, from 2026-07-28 on.

    @property
    def unread(self) -> set[str]:
        return self._peer.unread

    @property
    def is_stateless(self) -> bool:
        return bool(self._envelope)

    def clock(self) -> float:
        return self._peer.clock()

    def take_messages(self) -> list[JsonObject]:
        return self._peer.take_messages()

    async def handshake(self, timeout: float) -> Surface:
        if self._stateless:
            reply = await self._discover(timeout)
            if surface := _discovered(reply):
                return self._subscribe(surface)
            if reply.outcome not in ("result", "error"):
                raise self._peer.handshake_error(describe_failure(reply, "the handshake", timeout))
            self._peer.revision, self._envelope = None, {}

        deadline = self.clock() + timeout
        reply = await self._initialize(INITIALIZE_REVISIONS[0], deadline)
        offered = _offered_revisions(reply)
        wants_stateless = STATELESS_REVISION in offered
        older = next((name for name in INITIALIZE_REVISIONS[1:] if name in offered), None)
        if older and not wants_stateless:
            reply = await self._initialize(older, deadline)
        if greeting := reply.result:
            return self._begin_session(greeting)
        problem = describe_failure(reply, "the handshake", timeout)
        if reply.outcome == "error" and not is_refusal(reply):
            left = deadline - self.clock()
            second = await self._discover(left if wants_stateless else min(left, _UNKNOWN_WAIT))
            if surface := _discovered(second):
                return self._subscribe(surface)
            if second.outcome == "error" and (
                wants_stateless or STATELESS_REVISION in error_text(second)
            ):
                raise self._peer.handshake_error(problem, StatelessOnlyError)
        raise self._peer.handshake_error(problem)

    async def request(self, method: str, params: JsonObject, timeout: float) -> Reply:
        try:
            return await self._final_reply(method, params, self.clock() + timeout)
        except LimitError as error:
            self.unread.add(str(error))
            return Reply("violation", str(error))

    async def is_responsive(self, timeout: float) -> bool:
        deadline = self.clock() + timeout
        trivial = "server/discover" if self._envelope else "ping"
        reply = await self.request(trivial, {}, min(_PING_WAIT, timeout / 2))
        if reply.outcome == "timeout":  # Not every server answers a ping.
            reply = await self.request("tools/list", {}, deadline - self.clock())
        return reply.outcome in ("result", "error")

    async def _final_reply(self, method: str, params: JsonObject, deadline: float) -> Reply:
        inputs: JsonObject = {}
        for _ in range(MAX_INPUT_ROUNDS):
            stamped = self._stamped(method, params | inputs)
            reply = await self._peer.call(method, stamped, deadline - self.clock())
            kind = reply.result.get("resultType") if self.is_stateless else None
            is_older_task = "task" in params and "taskId" in as_object(reply.result.get("task"))
            if kind == "task" or is_older_task:
                return await task_outcome(self._peer, reply.result, self._envelope, deadline)
            if kind != "input_required":
                return reply
            inputs = inputs_for(self._peer, reply.result)
            if "inputResponses" not in inputs:
                await asyncio.sleep(min(POLL_WAIT, deadline - self.clock()))
        message = f"Input was still required after {MAX_INPUT_ROUNDS} rounds."
        return Reply("error", {"code": -32603, "message": message})

    async def _initialize(self, revision: str, deadline: float) -> Reply:
        params = {
            "protocolVersion": revision,
            "capabilities": _CAPABILITIES if self._capable else {},
            "clientInfo": self._identity,
        }
        return await self._peer.call("initialize", params, deadline - self.clock())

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
        extensions = _STATELESS_EXTENSIONS if self._capable else {}
        self._envelope = {
            f"{_META}protocolVersion": STATELESS_REVISION,
            f"{_META}clientInfo": self._identity,
            f"{_META}clientCapabilities": _STATELESS_CAPABILITIES | extensions,
            f"{_META}logLevel": _LOG_LEVEL,
        }
        return await self.request("server/discover", {}, timeout)

    def _subscribe(self, greeting: Surface) -> Surface:
        """From 2026-07-28, a server announces changes only to a client that asks for them."""
        wanted = {
            f"{kind}ListChanged": True
            for kind in ("tools", "prompts", "resources")
            if as_object(greeting.capabilities.get(kind)).get("listChanged")
        }
        if wanted:
            self._peer.ask(
                "subscriptions/listen", {"notifications": wanted, "_meta": self._envelope}
            )
        return greeting

    def _stamped(self, method: str, params: JsonObject) -> JsonObject:
        meta = self._envelope
        if method == "tools/call":  # Progress messages are one more way to reach an agent.
            meta = meta | {"progressToken": next(self._progress_tokens)}
        return params | {"_meta": meta | as_object(params.get("_meta"))} if meta else params


def _discovered(reply: Reply) -> Surface | None:
    greeting = reply.result
    if STATELESS_REVISION not in _list(greeting.get("supportedVersions")):
        return None
    server_info = as_object(greeting.get("_meta")).get(f"{_META}serverInfo")
    return _surface(greeting, server_info or greeting.get("serverInfo"), STATELESS_REVISION)


def _surface(greeting: JsonObject, server_info: Any, revision: Any) -> Surface:
    instructions = greeting.get("instructions")
    if not isinstance(instructions, str | None):  # A lenient client would still show them.
        instructions = json.dumps(instructions, ensure_ascii=False)
    return Surface(
        tools=[],
        server_info=as_object(server_info),
        instructions=instructions,
        capabilities=as_object(greeting.get("capabilities")),
        protocol_version=revision if isinstance(revision, str) else None,
    )


def _offered_revisions(reply: Reply) -> list[Any]:
    """The revisions that an error says the server supports."""
    error = as_object(reply.body) if reply.outcome == "error" else {}
    return _list(as_object(error.get("data")).get("supported"))


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
