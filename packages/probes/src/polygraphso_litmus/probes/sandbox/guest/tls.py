"""Ending TLS under whatever name the client asks for."""

import ssl
import tempfile
from contextlib import suppress
from functools import lru_cache

from .authority import Authority
from .handler import Destination, Handler

_PRIVATE_FOLDER = "/dev/shm"  # Neither sandbox shares it with the target.


class Tls(Handler):
    def __init__(self, server: Destination, inner: Handler) -> None:
        self._server = server
        self._inner = inner
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        context = _new_context()
        context.sni_callback = self._choose_certificate
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._established = self._broken = self._reported = False

    def receive(self, data: bytes) -> bytes:
        if self._broken:
            return b""
        self._incoming.write(data)
        try:
            self._advance()
        except (ssl.SSLWantReadError, ssl.SSLZeroReturnError):
            pass
        except ssl.SSLError:
            self._broken = True
        self.finished = self._broken or self._inner.finished
        self.may_idle = self._inner.may_idle or not self._established
        return self._outgoing.read()

    def greeting(self) -> bytes:
        return self._encrypted(self._inner.greeting())

    def unprompted(self) -> bytes:
        return self._encrypted(self._inner.unprompted())

    def _encrypted(self, plain: bytes) -> bytes:
        if plain and not self._broken:
            with suppress(ssl.SSLError):  # The client has closed.
                self._tls.write(plain)
        self.finished = self._broken or self._inner.finished
        self.may_idle = self._inner.may_idle or not self._established
        return self._outgoing.read()

    def report(self, *, ended: bool) -> None:
        if self._established:
            self._inner.report(ended=ended)
        if self._broken or (ended and not self._established):
            self._server.record("tls", unread=True)  # What it meant to send is unknown.
        elif not self._established and not self._reported:
            self._server.record("tls")
        self._reported = True

    def _advance(self) -> None:
        if not self._established:
            self._tls.do_handshake()
            self._established = True
        while plain := self._tls.read(2**16):
            if answer := self._inner.receive(plain):
                self._tls.write(answer)

    def _choose_certificate(self, tls: ssl.SSLObject, name: str | None, _: object) -> None:
        if name and name.lower() != self._server.host:
            self._server.record("tls", name.encode())
        tls.context = _context_for(self._server.authority, name or self._server.host)


@lru_cache(maxsize=256)
def _context_for(authority: Authority, host: str) -> ssl.SSLContext:
    context = _new_context()
    with tempfile.NamedTemporaryFile(dir=_PRIVATE_FOLDER, buffering=0) as file:
        file.write(authority.issue(host))
        context.load_cert_chain(file.name)
    return context


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    # A client with only HTTP/2 is let in, so that its preface shows what could not be read.
    context.set_alpn_protocols(["http/1.1", "h2"])
    # A client that closes with a ticket unread resets the connection, and may lose its last bytes.
    context.num_tickets = 0
    return context
