"""The probing client as the harness sees it, whatever the transport."""

from typing import Any, Literal, Protocol

from msgspec import Struct

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface


class HandshakeError(TargetError):
    """A process did not get as far as speaking MCP."""


class StatelessOnlyError(HandshakeError):
    """The server wants 2026-07-28, but not on a connection that began with `initialize`.

    Launch it again and connect with `stateless=True`.
    """


class Reply(Struct, frozen=True):
    """What became of one request. A target's misbehaviour is an outcome, not an exception."""

    # "closed": the connection or process ended. "violation": the answer broke a limit.
    outcome: Literal["result", "error", "timeout", "closed", "violation"]
    # The raw `result` or `error` member; for the rest, a sentence or None. An HTTP error is an
    # `error` with the response's text in `message` and its status in `httpStatus`. A timeout has a
    # sentence only when it proves no hang.
    body: Any = None

    @property
    def result(self) -> JsonObject:
        """Empty unless there is a result, and it is an object."""
        return self.body if self.outcome == "result" and isinstance(self.body, dict) else {}


class Client(Protocol):
    @property
    def unread(self) -> set[str]:
        """A sentence for each limit at which some of the server's text was dropped unseen."""

    @property
    def is_stateless(self) -> bool:
        """Whether the handshake ended in protocol 2026-07-28."""

    def clock(self) -> float:
        """Seconds, without the waits that are not the server's doing."""

    async def handshake(self, timeout: float) -> Surface:
        """Agree on a protocol revision. The lists of the result are still empty.

        Raises TargetError, or its subclass SignInRequiredError.
        """

    async def request(self, method: str, params: JsonObject, timeout: float) -> Reply:
        """Send one request; several may be in flight. `timeout` covers the sending too.

        A request that times out is cancelled if the server is new enough to bear that. A late
        answer turns up in `take_messages`. If the server answers with a task, the reply is the
        task's outcome.
        """

    async def is_responsive(self, timeout: float) -> bool:
        """Whether the server still answers a trivial request, be it with an error."""

    def take_messages(self) -> list[JsonObject]:
        """Notifications, requests to the client and stray answers since the last call, bounded.

        The client has answered the requests already, as a cautious agent would.
        """
