"""The fake network: a resolver, a listener and a packet tap."""

import selectors
import socket
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from .event_log import EventLog
from .names import Names
from .packets import lost_packets, open_tap, record_packet
from .routing import DNS_PORT, LISTENER_PORT
from .script import Script
from .service_routes import ServiceRoutes

TYPE_CHECKING = False  # Importing `typing` for this would slow every launch.
if TYPE_CHECKING:
    from .connections import Connections

_BURST = 64  # How much one socket may deliver before the others get their turn.
_IP_PKTINFO, _IP_FREEBIND = 8, 15


class FakeNetwork:
    def __init__(
        self,
        selector: selectors.BaseSelector,
        log: EventLog,
        families: list[socket.AddressFamily],
        script: Script,
        secret: int,
        routes: ServiceRoutes,
    ) -> None:
        self._selector = selector
        self._log = log
        self._script = script
        self._secret = secret
        self._routes = routes
        self._names = Names(log, socket.gethostname())
        self._connections: Connections | None = None
        self._tap = open_tap()
        self._register(self._tap, self._read_packet)
        for family in families:
            self._register(open_resolver(family), self._resolve)
            self._register(open_listener(family), self._accept)

    def report(self) -> None:
        """Bring the log up to date with what has been read."""
        if self._connections:
            self._connections.report()
        self._log.overflowed |= lost_packets(self._tap)

    def close_idle(self) -> float | None:
        """Returns the seconds until the next connection may be idle."""
        return self._connections.close_idle() if self._connections else None

    def _register(self, sock: socket.socket, handle: Callable[[socket.socket], None]) -> None:
        self._selector.register(sock, selectors.EVENT_READ, partial(_drain, sock, handle))

    def _loaded_connections(self) -> "Connections":
        """TLS and HTTP take long to import, and many targets never need them."""
        if self._connections is None:
            from .connections import Connections

            self._connections = Connections(
                self._selector, self._log, self._names, self._script, self._secret, self._routes
            )
        return self._connections

    def _read_packet(self, tap: socket.socket) -> None:
        record_packet(tap.recv(2**17), self._names, self._log)

    def _resolve(self, resolver: socket.socket) -> None:
        query, dialled, _, client = resolver.recvmsg(2**16, 64)
        self._loaded_connections()  # Import now, before the client's connect timeout runs.
        if answer := self._names.answer(query):
            with suppress(OSError):
                resolver.sendmsg([answer], dialled, 0, client)  # From the address it asked.

    def _accept(self, listener: socket.socket) -> None:
        with suppress(ConnectionAbortedError):
            self._loaded_connections().add(listener.accept()[0])


def _drain(sock: socket.socket, handle: Callable[[socket.socket], None]) -> None:
    with suppress(BlockingIOError):
        for _ in range(_BURST):
            handle(sock)


def open_resolver(family: socket.AddressFamily) -> socket.socket:
    """On every address, so that a client with name servers of its own is answered too."""
    resolver = socket.socket(family, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    resolver.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
    resolver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**23)
    if family == socket.AF_INET:
        resolver.setsockopt(socket.IPPROTO_IP, _IP_PKTINFO, 1)
    else:
        resolver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        resolver.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_RECVPKTINFO, 1)
    resolver.bind(("", DNS_PORT))
    return resolver


def open_listener(family: socket.AddressFamily, port: int = LISTENER_PORT) -> socket.socket:
    address = "127.0.0.1" if family == socket.AF_INET else "::1"
    listener = socket.create_server((address, port), family=family, backlog=4096)
    listener.setblocking(False)
    return listener
