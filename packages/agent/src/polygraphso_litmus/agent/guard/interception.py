"""Reading a connection as HTTP/1, inside its TLS: to swap secrets, and to follow redirects."""

import asyncio
import os
import secrets as random
import socket
import ssl
import tempfile
import zlib
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import closing, suppress
from functools import lru_cache
from urllib.parse import urljoin

import h11

from polygraphso_litmus.agent.approval import pattern_for
from polygraphso_litmus.agent.guard.dialling import CHUNK, Stream, pipe
from polygraphso_litmus.agent.guard.hosts import HostPolicy
from polygraphso_litmus.agent.guard.refusals import Refusal, Refusals
from polygraphso_litmus.agent.guard.secrets import Secret
from polygraphso_litmus.agent.guard.swapping import Swap
from polygraphso_litmus.probes.sandbox.guest.authority import Authority

MAX_SWAPPED_BODY = 2**20

_MAX_HEAD = 2**18
_REDIRECTS = (301, 302, 303, 307, 308)
_SWITCHING = 101
# With these a reply could hide a secret from us: compressed, or cut into pieces.
_HIDING_HEADERS = (b"accept-encoding", b"sec-websocket-extensions", b"te")

Dial = Callable[..., Awaitable[Stream]]
Headers = list[tuple[bytes, bytes]]


class _UnreadableError(Exception):
    """The text says what the guard could not read, as the end of a sentence."""


class _Side:
    """One end of an intercepted connection."""

    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(role, _MAX_HEAD)

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.reader.read(CHUNK))
        return event

    async def send(self, event: h11.Event) -> None:
        await self.stream.send(self.http.send(event) or b"")

    def start_over(self) -> bool:
        """Whether it can carry another request."""
        if is_done := self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return is_done


class Interceptor:
    def __init__(self, policy: HostPolicy, refusals: Refusals) -> None:
        self._policy = policy
        self._refusals = refusals
        self._authority = Authority(1 + random.randbits(255))
        self.certificate = self._authority.certificate()

    async def serve(
        self,
        sock: socket.socket,
        host: str,
        port: int,
        dial: Dial,
        secrets: Sequence[Secret],
        *,
        is_tls: bool,
    ) -> None:
        origin = f"{'https' if is_tls else 'http'}://{pattern_for(host, port)}"
        try:
            stream = await _accepted(sock, _context_for(self._authority, host) if is_tls else None)
            with closing(stream.writer):
                requests = _Requests(_Side(stream, h11.SERVER), host, port, origin, secrets)
                await requests.serve(self._policy, self._refusals, lambda: dial(tls=is_tls))
        except (ssl.SSLError, h11.ProtocolError, zlib.error, _UnreadableError) as error:
            what = str(error) if isinstance(error, _UnreadableError) else "HTTP/1 that it can read"
            place = pattern_for(host, port)
            flags = ["--pass-secret", secrets[0].name] if secrets else ["--allow-host", place]
            self._refusals.add(Refusal("host", place, f"Here the guard passes only {what}.", flags))


class _Requests:
    """The requests on one connection. Each is judged anew, as its call may be over."""

    def __init__(
        self, client: _Side, host: str, port: int, origin: str, secrets: Sequence[Secret]
    ) -> None:
        self._client = client
        self._host, self._port, self._origin = host, port, origin
        self._secrets = secrets

    async def serve(
        self, policy: HostPolicy, refusals: Refusals, dial: Callable[[], Awaitable[Stream]]
    ) -> None:
        upstream: _Side | None = None
        try:
            while isinstance(request := await self._client.receive(), h11.Request):
                if not (admission := policy.admit(self._host, self._port)):
                    return
                self._require_own_host(request)
                if not (upstream and upstream.start_over() and not upstream.stream.reader.at_eof()):
                    if upstream:
                        upstream.stream.writer.close()
                    upstream = _Side(await dial(), h11.CLIENT)
                swap = Swap(self._secrets)
                sent = await self._pass_request(request, upstream, swap)
                for secret in (it for it in self._secrets if os.fsencode(it.stand_in) in sent):
                    refusals.add(secret.refusal("It was sent where no credential belongs."))
                response = await _final_response(upstream)
                if url := self._redirect_in(request, response):
                    policy.follow(admission.calls, url)
                await self._pass_response(response, upstream, swap)
                if not self._client.start_over():
                    return
        finally:
            if upstream:
                upstream.stream.writer.close()

    def _require_own_host(self, request: h11.Request) -> None:
        """One address may serve many sites, and `Host` chooses among them."""
        named = dict(request.headers).get(b"host", b"").decode("latin-1").lower()
        own = (pattern_for(self._host, port) for port in (None, self._port))
        if named not in own or not request.target.startswith(b"/") or request.method == b"TRACE":
            raise _UnreadableError("requests for the host that was dialled")

    def _redirect_in(
        self, request: h11.Request, response: h11.Response | h11.InformationalResponse
    ) -> str | None:
        location = dict(response.headers).get(b"location")
        with suppress(ValueError):
            if location and response.status_code in _REDIRECTS:
                asked = self._origin + request.target.decode("latin-1")
                return urljoin(asked, location.decode(errors="replace"))
        return None

    async def _pass_request(self, request: h11.Request, upstream: _Side, swap: Swap) -> bytes:
        """Returns what was sent of the parts in which secrets are swapped."""
        if self._client.http.they_are_waiting_for_100_continue:
            await self._client.send(h11.InformationalResponse(status_code=100, headers=[]))
        dropped = (b"expect", *(_HIDING_HEADERS if self._secrets else ()))
        headers: Headers = [
            (name, swap.header(name, value))
            for name, value in request.headers.raw_items()
            if name.lower() not in dropped
        ]
        headers += [(b"Accept-Encoding", b"identity")] if self._secrets else []
        target = swap.target(request.target)
        await upstream.send(h11.Request(method=request.method, target=target, headers=headers))
        kind = dict(request.headers).get(b"content-type", b"").lower()
        has_fields = bool(self._secrets) and (b"json" in kind or b"urlencoded" in kind)
        body = b""
        while isinstance(event := await self._client.receive(), h11.Data):
            body += event.data
            has_fields &= len(body) <= MAX_SWAPPED_BODY
            if not has_fields:
                await upstream.send(h11.Data(body))
                body = b""
        if body := swap.body(body, is_json=b"json" in kind):
            await upstream.send(h11.Data(body))
        await upstream.send(h11.EndOfMessage())
        return b"\n".join([target, *(value for _, value in headers), body])

    async def _pass_response(
        self, response: h11.Response | h11.InformationalResponse, upstream: _Side, swap: Swap
    ) -> None:
        encoding = dict(response.headers).get(b"content-encoding", b"identity").lower()
        is_packed = bool(self._secrets) and encoding != b"identity"
        if is_packed and encoding not in (b"gzip", b"deflate"):
            raise _UnreadableError("replies that are plain or gzipped")
        dropped = (b"content-encoding", b"content-length") if is_packed else ()
        headers: Headers = [
            (swap.removed(name), swap.removed(value))
            for name, value in response.headers.raw_items()
            if name.lower() not in dropped
        ]
        status, reason = response.status_code, swap.removed(response.reason)
        await self._client.send(type(response)(status_code=status, reason=reason, headers=headers))
        if status == _SWITCHING:
            await self._pass_upgraded(upstream, swap)
            return
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # With either kind of header.
        while isinstance(event := await upstream.receive(), h11.Data):
            for piece in _inflated(inflater, event.data) if is_packed else [bytes(event.data)]:
                if data := swap.feed(piece):
                    await self._client.send(h11.Data(data))
        if rest := swap.flush():
            await self._client.send(h11.Data(rest))
        await self._client.send(h11.EndOfMessage())

    async def _pass_upgraded(self, upstream: _Side, swap: Swap) -> None:
        """Pass an upgraded connection, such as a WebSocket. Secrets are only taken out."""
        client = self._client.stream
        await upstream.stream.send(self._client.http.trailing_data[0])
        sending = asyncio.create_task(pipe(client, upstream.stream))
        try:
            await client.send(swap.feed(upstream.http.trailing_data[0]))
            while data := await upstream.stream.reader.read(CHUNK):
                await client.send(swap.feed(data))
            await client.send(swap.flush())
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)


async def _final_response(upstream: _Side) -> h11.Response | h11.InformationalResponse:
    with suppress(h11.RemoteProtocolError):
        while isinstance(event := await upstream.receive(), h11.InformationalResponse):
            if event.status_code == _SWITCHING:
                return event
        if isinstance(event, h11.Response):
            return event
    raise ConnectionResetError


def _inflated(inflater: "zlib._Decompress", packed: bytes | bytearray) -> Iterator[bytes]:
    """Decompress in small pieces, as 64 KB can hold 64 MB."""
    while piece := inflater.decompress(packed, CHUNK):
        yield piece
        packed = inflater.unconsumed_tail


async def _accepted(sock: socket.socket, tls: ssl.SSLContext | None) -> Stream:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader()
    protocol = asyncio.StreamReaderProtocol(reader)
    transport, _ = await loop.connect_accepted_socket(lambda: protocol, sock.dup(), ssl=tls)
    return Stream(reader, asyncio.StreamWriter(transport, protocol, reader, loop))


@lru_cache(maxsize=64)
def _context_for(authority: Authority, host: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.set_alpn_protocols(["http/1.1"])
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(authority.issue(host))
        context.load_cert_chain(file.name)
    return context
