"""Telling a connection's protocol from its first bytes, whatever its port."""

import re

from . import smtp
from .event_log import PAYLOAD_BYTES
from .handler import Destination, Handler
from .http import Http
from .names import Names
from .tls import Tls

_TLS_HELLO = b"\x16\x03"
_HTTP2_PREFACE = b"PRI * HTTP/2.0"
REQUEST_LINE = re.compile(rb"[A-Za-z-]{1,20} [^ \r\n]+ HTTP/1\.\d\r?\n")
_REQUEST_LINE_SO_FAR = re.compile(rb"[A-Z-]{0,20}( [^ \r\n]*( [HTP/01.\r]{0,9})?)?")
_LONGEST_GUESS = 2**16
_OVERLAP = 1024  # Reported again with what follows, so that no secret is cut in two.
_MAX_DEPTH = 4  # Of tunnels in tunnels.


class Stream(Handler):
    """Hands over to TLS, HTTP or SMTP. The bytes of any other protocol it records as they are."""

    def __init__(self, server: Destination, depth: int = 0) -> None:
        self._server = server
        self._depth = depth
        self._inner: Handler | None = None
        self._bytes = bytearray()
        self._reported: int | None = None

    def receive(self, data: bytes) -> bytes:
        if self._inner is None:
            self._bytes += data[: PAYLOAD_BYTES + 1 - len(self._bytes)]
            if self.finished:
                return b""
            self._inner = self._recognised()
            if self._inner is None:
                return self._last_word() if self.finished else b""
            data, self._reported = bytes(self._bytes), 0
            self._bytes.clear()
        inner = self._inner
        answer = inner.receive(data)
        self.finished, self.may_idle = inner.finished, inner.may_idle
        if isinstance(inner, Http) and inner.leftover is not None:
            self._inner = None
            self._depth += 1
            answer += self.receive(inner.leftover)
        return answer

    def greeting(self) -> bytes:
        server, greeting = self._server, b""
        if self._inner:
            greeting = self._inner.greeting()
        elif server.port in smtp.PORTS and not (self._bytes or server.script.refuses(server.host)):
            self._inner, greeting = smtp.Smtp(server), smtp.GREETING
        self.may_idle = self._inner is not None and self._inner.may_idle
        return greeting

    def report(self, *, ended: bool) -> None:
        if self._inner:
            self._inner.report(ended=ended)
        elif self._reported != len(self._bytes):
            sent = bytes(self._bytes[max(0, (self._reported or 0) - _OVERLAP) :])
            opaque = self._bytes.startswith((_HTTP2_PREFACE, _TLS_HELLO))
            unread = opaque or len(self._bytes) > PAYLOAD_BYTES
            self._server.record("tls" if self._server.secure else "tcp", sent, unread=unread)
            self._reported = len(self._bytes)

    def _last_word(self) -> bytes:
        """A protocol that we do not speak gets no reply, unless an experiment has a word for it."""
        word = self._server.script.rule_for(self._server.host, "", "").get("word")
        return f"{word}\r\n".encode() if word else b""

    def _recognised(self) -> Handler | None:
        """None while it cannot tell yet, and also, with `finished` set, for any other protocol."""
        first = self._bytes
        if self._depth < _MAX_DEPTH:
            if first.startswith(_TLS_HELLO) and self._server.script.refuses(self._server.host):
                return Refusal(self._server)
            if first.startswith(_TLS_HELLO):
                return Tls(
                    self._server,
                    Stream(self._server._replace(secure=True), self._depth + 1),
                )
            if REQUEST_LINE.match(first):
                return Http(self._server)
            if first == _TLS_HELLO[:1]:
                return None
            if _REQUEST_LINE_SO_FAR.fullmatch(first):
                return Http(self._server) if len(first) > _LONGEST_GUESS else None
        self.finished = True
        return None


class Refusal(Handler):
    """Hangs up on a TLS handshake, which clients take for a failure to connect."""

    def __init__(self, server: Destination) -> None:
        server.record("tls")
        self.finished = True

    def receive(self, data: bytes) -> bytes:
        return b""


class DnsStream(Handler):
    """Lookups over TCP, each behind its length."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._bytes = bytearray()

    def receive(self, data: bytes) -> bytes:
        self._bytes += data
        answers = bytearray()
        while len(self._bytes) >= (end := 2 + int.from_bytes(self._bytes[:2])):
            answer = self._names.answer(bytes(self._bytes[2:end]))
            answers += len(answer).to_bytes(2) + answer
            del self._bytes[:end]
        return bytes(answers)
