"""The address filter: a remote target must not lead litmus into the user's own network.

A name is resolved once, every address is judged, and the connection goes to a judged address,
so a name that resolves differently the second time gains nothing.
"""

import asyncio
import socket
from ipaddress import IPv4Address, ip_address

import httpx

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.addresses import Address, is_public
from polygraphso_litmus.probes.wire.http import RoutedTransport, proxy_for

_LIFT = "If you trust it, set POLYGRAPH_ALLOW_PRIVATE_TARGETS=1."


class RefusedAddressError(UsageError):
    """The filter refused a URL."""


def require_allowed(url: httpx.URL, addresses: list[Address]) -> None:
    """Raises RefusedAddressError unless the URL is https and all of its addresses are public."""
    place = f"{url.scheme}://{url.netloc.decode()}"
    if url.raw_host.rstrip(b".").rpartition(b".")[2] == b"localhost":
        addresses = [IPv4Address("127.0.0.1")]  # A proxy would take it for its own.
    if private := next((address for address in addresses if not is_public(address)), None):
        raise RefusedAddressError(f"Refused {place}: {private} is not a public address.", _LIFT)
    if url.scheme != "https":
        raise RefusedAddressError(f"Refused {place}: it is not encrypted.", f"Use https. {_LIFT}")


async def resolve(host: str) -> list[Address]:
    """IPv4 first, as a machine's IPv6 is more often broken. Empty for an unknown name."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    addresses = dict.fromkeys(ip_address(entry[4][0]) for entry in found)
    return sorted(addresses, key=lambda address: address.version)


class FilteredTransport(RoutedTransport):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._lifted = settings.allow_private_targets
        self._resolved: dict[str, list[Address]] = {}

    async def admit(self, url: httpx.URL) -> list[Address]:
        """The addresses of a URL that passes the filter."""
        host = url.raw_host.decode()
        if host not in self._resolved:
            self._resolved[host] = await resolve(host)
        if not self._lifted:
            require_allowed(url, self._resolved[host])
        return self._resolved[host]

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        url = request.url
        if proxy_for(url, self._environ):
            # The proxy dials, and may know names that this machine does not.
            if not self._lifted:
                await self.admit(url)
            return await super().handle_async_request(request)
        failure: httpx.TransportError = httpx.ConnectError("its name does not resolve")
        addresses = await self.admit(url)
        for address in list(addresses):
            try:
                return await self._pool_for(url).handle_async_request(_aimed_at(address, request))
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                if "SSL" in str(error):  # It was reached; another address would hide the reason.
                    raise
                failure = error
                addresses.sort(key=address.__eq__)  # Next time it is tried last.
        raise failure


def _aimed_at(address: Address, request: httpx.Request) -> httpx.Request:
    """The Host header and the name that the certificate must bear stay as they were."""
    return httpx.Request(
        request.method,
        request.url.copy_with(host=str(address)),
        headers=request.headers,
        stream=request.stream,
        extensions=request.extensions | {"sni_hostname": request.url.raw_host.decode()},
    )
