"""The sockets of the target's TCP connections."""

import selectors
import socket
import time
from contextlib import suppress
from functools import partial

from . import smtp
from .authority import Authority
from .event_log import EventLog
from .handler import Destination, Handler
from .names import Names, is_loopback
from .relay import service_handler
from .routing import DNS_PORT, original_destination
from .script import Script
from .service_routes import ServiceRoutes
from .stream import DnsStream, Stream

_MAX_OPEN = 512
_MAX_UNSENT = 4 * 2**20
# How long a silent client is kept waiting. On these ports it is waiting for a greeting: FTP, SSH,
# Telnet, POP3, IMAP, NATS and SMTP. On the web's it may be a pool's spare connection.
_SILENCE_SECONDS = {
    **dict.fromkeys((21, 22, 23, 110, 143, 993, 995, 4222), 0.1),
    **dict.fromkeys(smtp.PORTS, 0.03),
    **dict.fromkeys((80, 443, 8000, 8080, 8443), 60.0),
}
_USUAL_SILENCE_SECONDS = 1.0


class Connection:
    def __init__(self, sock: socket.socket, handler: Handler, port: int) -> None:
        self.sock = sock
        self.handler = handler
        self.silence = _SILENCE_SECONDS.get(port, _USUAL_SILENCE_SECONDS)
        self.unsent = bytearray()
        self.hung_up = False


class Connections:
    def __init__(
        self,
        selector: selectors.BaseSelector,
        log: EventLog,
        names: Names,
        script: Script,
        secret: int,
        routes: ServiceRoutes,
    ) -> None:
        self._selector = selector
        self._log = log
        self._names = names
        self._script = script
        self._routes = routes
        self._authority = Authority(secret)
        self._open: dict[Connection, None] = {}  # The longest silent comes first.
        self._by_socket: dict[socket.socket, Connection] = {}
        self._unreported: dict[Connection, None] = {}
        self._deadlines: dict[Connection, float] = {}

    def add(self, sock: socket.socket) -> None:
        try:
            address, port = original_destination(sock)
        except OSError:
            self._log.overflowed = True  # The kernel has forgotten where it was going.
            sock.close()
            return
        handler: Handler
        host, local = self._names.host_at(address), is_loopback(address)
        server = Destination(host, port, self._log, self._script, self._authority, local=local)
        if port in self._routes.ports or (local and port in self._routes.web_ports):
            wake = partial(self._pass_on, sock)
            handler = service_handler(server, sock.family, self._routes, self._selector, wake)
        elif not local:
            handler = Stream(server)
        elif port == DNS_PORT:
            handler = DnsStream(self._names)
        else:
            self._log.loopback("tcp", address, port)
            sock.close()
            return
        self._make_room()
        sock.setblocking(False)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = self._by_socket[sock] = Connection(sock, handler, port)
        self._selector.register(sock, selectors.EVENT_READ, partial(self._serve, connection))
        self._touch(connection)
        self._serve(connection)

    def report(self) -> None:
        for connection in self._unreported:
            connection.handler.report(ended=False)
        self._unreported.clear()

    def close_idle(self) -> float | None:
        """Returns the seconds until the next one may be idle."""
        now = time.monotonic()
        for connection in [it for it, deadline in self._deadlines.items() if deadline <= now]:
            if greeting := connection.handler.greeting():
                self._touch(connection)
                self._answer(connection, greeting)
            else:
                self._hang_up(connection)
        return min(self._deadlines.values()) - now if self._deadlines else None

    def _serve(self, connection: Connection) -> None:
        if connection not in self._open:
            return
        try:
            data = connection.sock.recv(2**18)
            # A delayed acknowledgement would hold the client's next small write back.
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        except BlockingIOError:
            self._send(connection)
            return
        except OSError:
            data = b""
        if not data:
            self._close(connection)
            return
        answer = connection.handler.receive(data)
        self._touch(connection)
        self._answer(connection, answer)

    def _pass_on(self, sock: socket.socket) -> None:
        if connection := self._by_socket.get(sock):
            self._answer(connection, connection.handler.unprompted())

    def _answer(self, connection: Connection, answer: bytes) -> None:
        if len(connection.unsent) > _MAX_UNSENT:
            self._hang_up(connection)
        if not connection.hung_up:
            connection.unsent += answer
        self._send(connection)

    def _touch(self, connection: Connection) -> None:
        self._open.pop(connection, None)
        self._open[connection] = self._unreported[connection] = None
        if connection.handler.may_idle or connection.hung_up:
            self._deadlines.pop(connection, None)
        else:
            self._deadlines[connection] = time.monotonic() + connection.silence

    def _send(self, connection: Connection) -> None:
        try:
            if connection.unsent:
                del connection.unsent[: connection.sock.send(connection.unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._hang_up(connection)
        if connection.handler.finished and not connection.unsent:
            self._hang_up(connection)
        wanted = selectors.EVENT_READ | (selectors.EVENT_WRITE if connection.unsent else 0)
        self._selector.modify(connection.sock, wanted, self._selector.get_key(connection.sock).data)

    def _hang_up(self, connection: Connection) -> None:
        """Close our side only: whatever the client still sends is recorded."""
        connection.hung_up = True
        connection.unsent.clear()
        self._deadlines.pop(connection, None)
        with suppress(OSError):
            connection.sock.shutdown(socket.SHUT_WR)

    def _make_room(self) -> None:
        """A client that makes a pool for each request keeps it until the other end hangs up."""
        if len(self._open) >= _MAX_OPEN:
            self._log.overflowed = True  # Whatever it would still have sent goes unseen.
            self._close(next(iter(self._open)))
        if len(self._open) >= _MAX_OPEN // 2:
            idle = (it for it in self._open if not (it.hung_up or it.unsent))
            if oldest := next(idle, None):
                self._hang_up(oldest)

    def _close(self, connection: Connection) -> None:
        connection.handler.report(ended=True)
        for table in (self._open, self._unreported, self._deadlines):
            table.pop(connection, None)
        del self._by_socket[connection.sock]
        self._selector.unregister(connection.sock)
        connection.sock.close()
