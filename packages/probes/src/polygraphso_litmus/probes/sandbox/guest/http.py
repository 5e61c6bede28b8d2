"""HTTP/1: whole requests are recorded, and each is answered, usually with a 200."""

from http import HTTPStatus

import h11

from .bodies import decoded
from .event_log import PAYLOAD_BYTES
from .handler import Destination, Handler
from .reply import Reply, Request, reply_to

_PHRASES = {status.value: status.phrase for status in HTTPStatus}


class Http(Handler):
    may_idle = True

    def __init__(self, server: Destination) -> None:
        self._server = server
        self._h11 = h11.Connection(h11.SERVER, max_incomplete_event_size=PAYLOAD_BYTES)
        self._request: h11.Request | None = None
        self._head = b""
        self._body = bytearray()
        self._unreported = False
        # Set when what follows is not HTTP: a tunnel's contents, or a broken request.
        self.leftover: bytes | None = None

    def receive(self, data: bytes) -> bytes:
        self._h11.receive_data(data)
        self._unreported = True
        answer = bytearray()
        # h11 swallows the lines that it rejects, and they may hold a secret.
        pending = self._h11.trailing_data[0]
        consumed = 0
        try:
            while self.leftover is None and isinstance(event := self._h11.next_event(), h11.Event):
                answer += self._on(event)
                if isinstance(event, h11.EndOfMessage):
                    consumed = len(pending) - len(self._h11.trailing_data[0])
        except h11.RemoteProtocolError:
            if self._request:
                self._record(complete=False)
            self.leftover, self.finished = pending[consumed:], True
        return bytes(answer)

    def report(self, *, ended: bool) -> None:
        if self._unreported or (ended and self._request):
            self._record(complete=False, ended=ended)

    def _on(self, event: h11.Event) -> bytes:
        if isinstance(event, h11.Request):
            self._request = event
            line = b"%s %s HTTP/%s\r\n" % (event.method, event.target, event.http_version)
            self._head = line + _header_lines(event)
            if self._h11.they_are_waiting_for_100_continue:
                return self._send(h11.InformationalResponse(status_code=100, headers=[]))
        elif isinstance(event, h11.Data):
            self._body += event.data[: PAYLOAD_BYTES + 1 - len(self._body)]
        elif isinstance(event, h11.EndOfMessage) and self._request:
            self._head += _header_lines(event)
            answer = self._respond(self._request, self._record(complete=True))
            self._next_request()
            return answer
        return b""

    def _record(self, *, complete: bool, ended: bool = True) -> bytes:
        """Returns the decoded body."""
        self._unreported = False
        body, whole = decoded(bytes(self._body), self._headers().get("content-encoding", ""))
        sent = self._head + b"\r\n" + body if self._request else b""
        if not complete:
            sent += self._h11.trailing_data[0]
        if sent:
            unread = ended and (not whole or len(self._body) > PAYLOAD_BYTES)
            self._server.record("https" if self._server.secure else "http", sent, unread=unread)
        return body

    def _headers(self) -> dict[str, str]:
        pairs = self._request.headers if self._request else ()
        return {name.decode(): value.decode("latin-1") for name, value in pairs}

    def _respond(self, request: h11.Request, body: bytes) -> bytes:
        if request.method == b"CONNECT":
            return self._send(h11.Response(status_code=200, reason="OK", headers=[]))
        asked = Request(self._server.host, request.target.decode("latin-1"), self._headers(), body)
        script = self._server.script
        rule = script.rule_for(asked.host, request.method.decode(), asked.target)
        if rule.get("hangUp"):
            return b""  # With no response sent, the connection cannot go on to another request.
        if "body" in rule:
            reply = Reply(str(rule.get("contentType", "application/json")), str(rule["body"]))
        else:
            reply = reply_to(asked, script.pages)
        if "word" in rule:
            reply = reply._replace(body=reply.body.replace("sample", str(rule["word"])))
        status = int(str(rule.get("status", 200)))
        has_body = request.method != b"HEAD" and status not in (204, 304)
        content = reply.body.encode(errors="replace")
        headers = [("Content-Type", reply.content_type), ("Content-Length", str(len(content)))]
        return self._send(
            h11.Response(status_code=status, reason=_PHRASES.get(status, ""), headers=headers),
            h11.Data(content if has_body else b""),
            h11.EndOfMessage(),
        )

    def _next_request(self) -> None:
        self._request = None
        self._body.clear()
        if self._h11.our_state is h11.DONE and self._h11.their_state is h11.DONE:
            self._h11.start_next_cycle()
            self._unreported = True
        else:
            self.finished = self._h11.our_state is not h11.SWITCHED_PROTOCOL
            self.leftover = self._h11.trailing_data[0]

    def _send(self, *events: h11.Event) -> bytes:
        return b"".join(self._h11.send(event) or b"" for event in events)


def _header_lines(event: h11.Request | h11.EndOfMessage) -> bytes:
    return b"".join(b"%s: %s\r\n" % pair for pair in event.headers.raw_items())
