"""Passing a connection on to a service, and recording what the target sends there."""

import re
import selectors
import socket
from collections.abc import Callable

from .event_log import PAYLOAD_BYTES
from .handler import Destination, Handler
from .routing import NOT_REDIRECTED
from .service_routes import ServiceRoutes
from .services import SOCKETS
from .stream import REQUEST_LINE, Stream
from .tls import Tls

_MAX_UNSENT = 32 * 2**20
# Reported again with what follows, so that no secret is cut in two. It is too short to be found as
# a secret itself, which would blame the next call on the same connection.
_OVERLAP = 15
_TLS_HELLO = re.compile(rb"\x16\x03[\x01-\x04]")  # A MongoDB message may start with the first two.
# A PostgreSQL client asks before it starts TLS or GSSAPI.
_ENCRYPTION_ANSWERS = {
    bytes.fromhex("0000000804d2162f"): b"S",
    bytes.fromhex("0000000804d21630"): b"N",
}


class Relay(Handler):
    """Calls `wake` when it has something for the client."""

    may_idle = True

    def __init__(
        self, server: Destination, selector: selectors.BaseSelector, wake: Callable[[], None]
    ) -> None:
        self._server = server
        self._selector = selector
        self._wake = wake
        self._peer: socket.socket | None = None
        self._unsent, self._answers, self._sent = bytearray(), bytearray(), bytearray()
        self._has_news = True

    def join(self, family: socket.AddressFamily, address: str | tuple[str, int]) -> bool:
        """Whether anything listens there."""
        peer = socket.socket(family, socket.SOCK_STREAM)
        peer.settimeout(0.2)
        try:
            if family != socket.AF_UNIX:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_MARK, NOT_REDIRECTED)
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            peer.connect(address)
        except OSError:
            peer.close()
            return False
        peer.setblocking(False)
        self._peer = peer
        self._selector.register(peer, selectors.EVENT_READ, self._serve)
        self._flush()
        return True

    def join_service(self, service: str) -> None:
        if not self.finished and not self.join(socket.AF_UNIX, f"{SOCKETS}/{service}"):
            self._leave()
            self._wake()

    def receive(self, data: bytes) -> bytes:
        self._sent += data[: PAYLOAD_BYTES + 1 - len(self._sent)]
        self._has_news = True
        if len(self._unsent) > _MAX_UNSENT:
            self._leave()
        if not self.finished:
            self._unsent += data
            self._flush()
        return b""

    def unprompted(self) -> bytes:
        answers, self._answers = self._answers, bytearray()
        return bytes(answers)

    def report(self, *, ended: bool) -> None:
        if self._has_news:
            self._server.record("database", bytes(self._sent))
            self._has_news = False
            del self._sent[:-_OVERLAP]
        if ended:
            self._leave()

    def _serve(self) -> None:
        self._flush()
        if self._peer is None:
            return
        try:
            data = self._peer.recv(2**18)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._answers += data
        if not data:
            self._leave()
        self._wake()

    def _flush(self) -> None:
        if self._peer is None:
            return
        try:
            if self._unsent:
                del self._unsent[: self._peer.send(self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()  # Reading finds out that it has closed.
        wanted = selectors.EVENT_READ | (selectors.EVENT_WRITE if self._unsent else 0)
        self._selector.modify(self._peer, wanted, self._serve)

    def _leave(self) -> None:
        self.finished = True
        self._unsent.clear()
        if self._peer:
            self._selector.unregister(self._peer)
            self._peer.close()
            self._peer = None


class ServiceStream(Handler):
    """A connection to a service's port. TLS ends here, and HTTP is still HTTP."""

    may_idle = True

    def __init__(
        self, server: Destination, open_relay: Callable[[Destination], Handler], service: str
    ) -> None:
        self._server = server
        self._open_relay = open_relay
        self._service = service
        # MySQL is the one whose server speaks first.
        self._inner = open_relay(server) if service == "mysql" else None

    def receive(self, data: bytes) -> bytes:
        if self._inner is None:
            if data in _ENCRYPTION_ANSWERS:
                return _ENCRYPTION_ANSWERS[data]
            self._inner = self._recognised(data)
        answer = self._inner.receive(data)
        self.finished = self._inner.finished
        return answer

    def unprompted(self) -> bytes:
        if self._inner is None:
            return b""
        answer = self._inner.unprompted()
        self.finished = self._inner.finished
        return answer

    def report(self, *, ended: bool) -> None:
        if self._inner:
            self._inner.report(ended=ended)
        else:
            self._server.record("database")

    def _recognised(self, first: bytes) -> Handler:
        if _TLS_HELLO.match(first) and not self._server.secure:
            secure = self._server._replace(secure=True)
            return Tls(self._server, ServiceStream(secure, self._open_relay, self._service))
        if REQUEST_LINE.match(first) or _TLS_HELLO.match(first):
            return Stream(self._server)
        return self._open_relay(self._server)


def service_handler(
    server: Destination,
    family: socket.AddressFamily,
    routes: ServiceRoutes,
    selector: selectors.BaseSelector,
    wake: Callable[[], None],
) -> Handler:
    """On loopback, a listener of the target's own comes before the service."""
    own = Relay(server, selector, wake)
    if server.local and own.join(family, (server.host, server.port)):
        return own
    if (service := routes.ports.get(server.port)) is None:
        return Stream(server)

    def open_relay(destination: Destination) -> Relay:
        relay = Relay(destination, selector, wake)
        routes.when_ready(service, lambda: relay.join_service(service))
        return relay

    return ServiceStream(server, open_relay, service)
