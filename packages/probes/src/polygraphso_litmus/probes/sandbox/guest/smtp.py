"""A mail server that accepts every login and message, so that their recipients can be read."""

from .event_log import PAYLOAD_BYTES
from .handler import Destination, Handler
from .tls import Tls

PORTS = (25, 465, 587, 2525)
GREETING = b"220 mail ESMTP\r\n"
_LONGEST_LINE = 2**16


class Smtp(Handler):
    """All that the client says is recorded, whether or not it is SMTP."""

    may_idle = True

    def __init__(self, server: Destination) -> None:
        self._server = server
        self._tls: Tls | None = None
        self._said = bytearray()
        self._is_reported = False
        self._line = b""
        self._in_message = False
        self._login_replies: list[bytes] = []  # For the lines that a login has yet to send.

    def receive(self, data: bytes) -> bytes:
        if self._tls:
            answer = self._tls.receive(data)
            self.finished = self._tls.finished
            return answer
        self._said += data[: PAYLOAD_BYTES + 1 - len(self._said)]
        self._is_reported = False
        *lines, rest = (self._line + data).split(b"\n")
        self._line = rest[:_LONGEST_LINE]
        return b"".join(reply + b"\r\n" for line in lines if (reply := self._reply(line.rstrip())))

    def report(self, *, ended: bool) -> None:
        if not self._is_reported:
            unread = len(self._said) > PAYLOAD_BYTES
            protocol = "tls" if self._server.secure else "tcp"
            self._server.record(protocol, bytes(self._said), unread=unread)
            self._is_reported = True
            if not (self._in_message or self._line):  # Otherwise a secret could be cut in two.
                self._said.clear()
        if self._tls:
            self._tls.report(ended=ended)

    def _reply(self, line: bytes) -> bytes:
        if self._in_message:
            self._in_message = line != b"."
            return b"" if self._in_message else b"250 Queued"
        if self._login_replies:
            return self._login_replies.pop(0)
        match line.upper().split():
            case [b"EHLO", *_]:
                upgrade = b"" if self._server.secure else b"250-STARTTLS\r\n"
                return b"250-mail\r\n" + upgrade + b"250 AUTH PLAIN LOGIN"
            case [b"STARTTLS"] if not self._server.secure:
                self._tls = Tls(self._server, Smtp(self._server._replace(secure=True)))
                return b"220 Ready"
            case [b"AUTH", method, *given]:
                prompts = [b"334 VXNlcm5hbWU6", b"334 UGFzc3dvcmQ6"]  # "Username:", "Password:"
                prompts = prompts if method == b"LOGIN" else [b"334 "]
                first, *self._login_replies = [*prompts[len(given) :], b"235 Accepted"]
                return first
            case [b"DATA"]:
                self._in_message = True
                return b"354 Go ahead"
            case [b"QUIT"]:
                self.finished = True
                return b"221 Bye"
        return b"250 OK"
