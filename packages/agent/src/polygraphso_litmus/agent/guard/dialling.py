"""The guard's real connections: to an address that was judged, or through the user's proxy."""

import asyncio
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from ipaddress import ip_address
from typing import TYPE_CHECKING, NamedTuple

from polygraphso_litmus.agent.approval import pattern_for
from polygraphso_litmus.agent.guard.hosts import is_local_name, may_dial
from polygraphso_litmus.probes.knowledge.addresses import Address, is_within
from polygraphso_litmus.probes.sandbox.environment import proxies

if TYPE_CHECKING:
    import httpx

CONNECT_SECONDS = 10
CHUNK = 2**16


class Stream(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    async def send(self, data: bytes) -> None:
        self.writer.write(data)
        await self.writer.drain()


class PrivateAddressError(Exception):
    """The host is in the user's own network, and was not granted. The text is its address."""


class Dialler:
    def __init__(self, environ: Mapping[str, str], certificates: bytes) -> None:
        self._environ = environ
        self._certificates = certificates

    async def dial(self, host: str, port: int, *, granted: bool, tls: bool = False) -> Stream:
        """Raises PrivateAddressError or OSError."""
        addresses = await _resolved(host)
        for address in addresses:
            if not may_dial(address, host, granted=granted) or (not granted and _is_ours(address)):
                raise PrivateAddressError(address)
        if not (addresses or granted) and is_local_name(host):  # A proxy could resolve it.
            raise PrivateAddressError(host)
        proxy = self._proxy_for(host, port)
        stream = await (self._tunnel(proxy, host, port) if proxy else _connect(addresses, port))
        if tls:
            await self._secure(stream, host)
        return stream

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        return ssl.create_default_context(cadata=self._certificates.decode("ascii", "ignore"))

    async def _secure(self, stream: Stream, host: str) -> None:
        try:
            await stream.writer.start_tls(self._trust, server_hostname=host)
        except BaseException:
            stream.writer.close()
            raise

    def _proxy_for(self, host: str, port: int) -> "httpx.Proxy | None":
        if not proxies(self._environ):  # This spares a slow import.
            return None
        import httpx

        from polygraphso_litmus.probes.wire.http import proxy_for

        place = pattern_for(host, port)
        plain = proxy_for(httpx.URL(f"http://{place}"), self._environ) if port == 80 else None
        return plain or proxy_for(httpx.URL(f"https://{place}"), self._environ)

    async def _tunnel(self, proxy: "httpx.Proxy", host: str, port: int) -> Stream:
        """The proxy dials, and may know names that this machine does not."""
        from polygraphso_litmus.probes.wire.http import port_of

        name, place = proxy.url.raw_host.decode(), pattern_for(host, port)
        stream = await _connect(await _resolved(name), port_of(proxy.url) or 0)
        if proxy.url.scheme == "https":
            await self._secure(stream, name)
        lines = [f"CONNECT {place} HTTP/1.1".encode(), f"Host: {place}".encode()]
        if proxy.raw_auth:
            lines.append(b"Proxy-Authorization: Basic " + b64encode(b":".join(proxy.raw_auth)))
        try:
            await stream.send(b"\r\n".join([*lines, b"", b""]))
            status = b""
            with suppress(asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                async with asyncio.timeout(3 * CONNECT_SECONDS):
                    status = (await stream.reader.readuntil(b"\r\n\r\n"))[9:12]
            if not status.startswith(b"2"):
                said = status.decode() if status.isdigit() else "nothing usable"
                raise OSError(f"the proxy answered {said}")
        except BaseException:
            stream.writer.close()
            raise
        return stream


async def ready(descriptor: int, *, writing: bool = False) -> None:
    """Wait until it can be read, or written, without blocking."""
    loop, is_ready = asyncio.get_running_loop(), asyncio.Event()
    (loop.add_writer if writing else loop.add_reader)(descriptor, is_ready.set)
    try:
        await is_ready.wait()
    finally:
        (loop.remove_writer if writing else loop.remove_reader)(descriptor)


async def pipe(source: Stream, destination: Stream) -> None:
    """Copies one direction, and passes its end on."""
    while data := await source.reader.read(CHUNK):
        await destination.send(data)
    if destination.writer.can_write_eof():
        destination.writer.write_eof()
    else:
        destination.writer.close()


async def _resolved(host: str) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    if is_within(host, "invalid"):  # RFC 6761 has resolvers answer these without asking.
        return []
    from polygraphso_litmus.probes.wire.address_filter import resolve

    return await resolve(host)


async def _connect(addresses: list[Address], port: int) -> Stream:
    failure = OSError("its name does not resolve")
    for address in addresses:
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return Stream(*await asyncio.open_connection(str(address), port))
        except OSError as error:
            failure = error
    raise failure


def _is_ours(address: Address) -> bool:
    """Whether the address is one of this machine's own, which are the only ones it can bind."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as trial:
            trial.bind((str(address), 0))
    except OSError:
        return False
    return True
