"""Answering the sandbox's network: each lookup and connection is judged, then forwarded."""

import asyncio
import socket
import ssl
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from polygraphso_litmus.agent.approval import pattern_for
from polygraphso_litmus.agent.guard.dialling import (
    Dialler,
    PrivateAddressError,
    Stream,
    pipe,
    ready,
)
from polygraphso_litmus.agent.guard.hosts import Admission, Place, is_host_name
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.agent.guard.resolver import Resolver
from polygraphso_litmus.agent.guard.session import Session
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge.addresses import is_loopback
from polygraphso_litmus.probes.sandbox.environment import host_certificates
from polygraphso_litmus.probes.sandbox.guest.routing import LISTENER_PORT, original_destination

if TYPE_CHECKING:
    from polygraphso_litmus.agent.guard.interception import Interceptor

MAX_CONNECTIONS = 256

_TLS_RECORD = b"\x16"
_TLS_PORT = 443
_GREETING_SECONDS = 1  # A client that is silent for this long waits for the server to speak.
_NOT_NEEDED = "The server was not seen to need it when it was graded."


class Forwarder:
    def __init__(self, session: Session) -> None:
        approval, environ = session.guarded.approval, session.settings.environ
        self._policy, self._secrets, self._refusals = (
            session.hosts,
            session.secrets,
            session.refusals,
        )
        self._policy.on_call_end = self._close_disallowed
        self._loopback = approval.grants.loopback_hosts()
        self._intercepts = "fetches-urls" in approval.capabilities or bool(self._secrets.held)
        self._real_certificates = host_certificates(environ)
        self._dialler = Dialler(environ, self._real_certificates)
        self._resolver = Resolver(
            self._policy, partial(self._refuse, port=None, reason=_NOT_NEEDED)
        )
        self._sockets: list[socket.socket] = []
        self._connections: dict[asyncio.Task[None], Place] = {}
        self.fault: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    def certificates(self) -> bytes:
        """The CAs that the server is to trust."""
        own = self._interceptor.certificate if self._intercepts else b""
        return self._real_certificates + own

    def serve(self, sockets: Sequence[socket.socket]) -> None:
        self._sockets += sockets
        for sock in sockets:
            sock.setblocking(False)
            handle = self._resolve if sock.type == socket.SOCK_DGRAM else self._accept
            asyncio.get_running_loop().add_reader(sock, self.or_fault, partial(handle, sock))

    async def close(self) -> None:
        for sock in self._sockets:
            asyncio.get_running_loop().remove_reader(sock)
            sock.close()
        for task in self._connections:
            task.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    @cached_property
    def _interceptor(self) -> "Interceptor":
        from polygraphso_litmus.agent.guard.interception import Interceptor

        return Interceptor(self._policy, self._refusals)

    def or_fault(self, work: Callable[[], object]) -> None:
        """Run a callback so that its error ends the guard. The loop would only print it."""
        try:
            work()
        except Exception as error:
            if not self.fault.done():
                self.fault.set_exception(error)

    def _resolve(self, resolver: socket.socket) -> None:
        with suppress(OSError):
            query, dialled, _, client = resolver.recvmsg(2**16, 64)
            if answer := self._resolver.answer(query):
                resolver.sendmsg([answer], dialled, 0, client)  # From the address it asked.

    def _accept(self, listener: socket.socket) -> None:
        with suppress(BlockingIOError, ConnectionAbortedError), ExitStack() as unless_forwarded:
            sock = unless_forwarded.enter_context(listener.accept()[0])
            if not (place := self._destination(sock)):
                return
            if not (admission := self._policy.admit(*place)):
                self._refuse(*place, _NOT_NEEDED)
            elif len(self._connections) >= MAX_CONNECTIONS:
                reason = f"The server has {MAX_CONNECTIONS} connections open already."
                self._refusals.add(Refusal("host", pattern_for(*place), reason))
            else:
                unless_forwarded.pop_all()
                sock.setblocking(False)
                task = asyncio.create_task(self._forward(sock, *place, admission))
                self._connections[task] = place
                task.add_done_callback(partial(self._finished, sock))

    def _destination(self, sock: socket.socket) -> Place | None:
        with suppress(OSError):
            if (port := sock.getsockname()[1]) != LISTENER_PORT:
                return self._loopback[port], port
            address, port = original_destination(sock)
            if not is_loopback(address):  # On loopback it is DNS over TCP, which is not served.
                return self._resolver.host_at(address), port
        return None

    def _finished(self, sock: socket.socket, task: asyncio.Task[None]) -> None:
        """A transport has a copy of the socket, which it closes once it has sent all."""
        sock.close()
        del self._connections[task]
        if not (task.cancelled() or isinstance(task.exception(), OSError)):
            self.or_fault(task.result)

    def _close_disallowed(self) -> None:
        """Close connections whose host was allowed only for a call that has now ended."""
        for task, place in self._connections.items():
            if not self._policy.admit(*place):
                task.cancel()

    async def _forward(
        self, sock: socket.socket, host: str, port: int, admission: Admission
    ) -> None:
        """The guard reads HTTP only to put secrets in and to see redirects."""
        secrets = self._secrets.meant_for(host, port) if admission.permanent else []
        is_tls = False
        if secrets or admission.calls:
            patience = _GREETING_SECONDS if admission.permanent and port != _TLS_PORT else None
            is_tls = await _first_byte(sock, patience) == _TLS_RECORD
        if secrets and not is_tls:
            reason = f"The connection to {pattern_for(host, port)} has no TLS to carry it."
            self._refusals.add(secrets[0].refusal(reason))
            secrets = []
        dial = partial(self._dial, host, port, granted=admission.granted)
        if admission.calls or secrets:
            await self._interceptor.serve(sock, host, port, dial, secrets, is_tls=is_tls)
            return
        upstream = await dial()
        with closing(upstream.writer):
            client = Stream(*await asyncio.open_connection(sock=sock.dup()))
            with closing(client.writer):
                await asyncio.gather(pipe(client, upstream), pipe(upstream, client))

    async def _dial(self, host: str, port: int, *, granted: bool, tls: bool = False) -> Stream:
        """Says why it failed, and raises OSError."""
        try:
            return await self._dialler.dial(host, port, granted=granted, tls=tls)
        except PrivateAddressError as error:
            self._refuse(str(error) if granted else host, port, f"{error} is not a public address.")
        except ssl.SSLCertVerificationError:
            reason = "Its certificate is not trusted. For a private CA, set SSL_CERT_FILE."
            self._refusals.add(Refusal("host", pattern_for(host, port), reason))
        except (OSError, UsageError) as error:
            reason = f"It is allowed, but cannot be reached: {str(error) or 'no answer'}."
            self._refusals.add(Refusal("host", pattern_for(host, port), reason))
        raise ConnectionRefusedError

    def _refuse(self, host: str, port: int | None, reason: str) -> None:
        pattern = pattern_for(host, port)
        flags = ["--allow-host", pattern] if is_host_name(host) else []
        self._refusals.add(Refusal("host", pattern, reason, flags))


async def _first_byte(sock: socket.socket, seconds: float | None) -> bytes:
    """Peek at the first byte. Empty if none comes in time."""
    try:
        async with asyncio.timeout(seconds):
            await ready(sock.fileno())
    except TimeoutError:
        return b""
    return sock.recv(1, socket.MSG_PEEK)
