"""HTTP clients that honour the user's proxies and private CAs. Import this module late."""

import ipaddress
import os
import ssl
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from functools import cache

import httpx

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS", "SSL_CERT_DIR")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def async_client(settings: Settings, timeout: float = 30) -> httpx.AsyncClient:
    """A client for outside services. It follows no redirects and reads no `.netrc`.

    A request raises UsageError if a proxy or CA variable that it needs is unusable.
    """
    return httpx.AsyncClient(
        transport=RoutedTransport(settings),
        timeout=timeout,
        headers={"user-agent": f"polygraphso-litmus/{VERSION}"},
        trust_env=False,
    )


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a response's Retry-After asks for, given as a number or a date."""
    value = headers.get("retry-after", "").strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    try:
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time.time()) if date else None
    except (ValueError, OverflowError):
        return None


class RoutedTransport(httpx.AsyncBaseTransport):
    """Sends each request directly or through the proxy that the settings name for its URL."""

    def __init__(self, settings: Settings) -> None:
        self._environ = settings.environ
        self._pools: dict[tuple[str, bytes], httpx.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await self._pool_for(request.url).handle_async_request(request)

    async def aclose(self) -> None:
        while self._pools:
            await self._pools.popitem()[1].aclose()

    def _pool_for(self, url: httpx.URL) -> httpx.AsyncHTTPTransport:
        origin = (url.scheme, url.netloc)
        if origin not in self._pools:
            proxy = proxy_for(url, self._environ)
            if proxy and proxy.url.scheme == "https":
                proxy.ssl_context = _tls_context(self._environ)
            # Loading certificates is slow, and plain HTTP needs none.
            plain = url.scheme == "http"
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else _tls_context(self._environ)
            self._pools[origin] = httpx.AsyncHTTPTransport(verify=tls, proxy=proxy)
        return self._pools[origin]


def port_of(url: httpx.URL) -> int | None:
    return url.port or _DEFAULT_PORTS.get(url.scheme)


def proxy_for(url: httpx.URL, environ: Mapping[str, str]) -> httpx.Proxy | None:
    """As curl chooses, except that this machine's own loopback is never sent to a proxy."""
    names = (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    name = next((name for name in names if environ.get(name)), None)
    exempt = f"localhost,127.0.0.0/8,::1,{environ.get('no_proxy') or environ.get('NO_PROXY', '')}"
    if not name or any(_exempts(entry, url) for entry in exempt.lower().replace(",", " ").split()):
        return None
    address = environ[name].strip()
    try:
        proxy = httpx.Proxy(address if "://" in address else f"http://{address}")
    except (ValueError, httpx.InvalidURL):
        proxy = None
    if not proxy or proxy.url.scheme not in _DEFAULT_PORTS or not proxy.url.raw_host:
        # The value is left out because it may hold a password.
        raise UsageError(f"{name} is not an HTTP proxy.", "Set it to http://HOST:PORT or unset it.")
    return proxy


def _exempts(entry: str, url: httpx.URL) -> bool:
    """Whether a NO_PROXY entry (`*`, a domain, an address or a network) covers the URL."""
    host = url.raw_host.decode().rstrip(".")
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        domain = entry.removesuffix(f":{port_of(url)}").lstrip("*.").strip("[]")
        return entry == "*" or f".{host}".endswith(f".{domain}")


def _tls_context(environ: Mapping[str, str]) -> ssl.SSLContext:
    return _trusting(tuple((name, environ[name]) for name in _CA_VARIABLES if environ.get(name)))


@cache
def _trusting(extras: tuple[tuple[str, str], ...]) -> ssl.SSLContext:
    """The system's store, and the CAs at each (variable, path)."""
    import truststore

    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    for path, name in {path: name for name, path in reversed(extras)}.items():
        try:
            if name == "SSL_CERT_DIR" or os.path.isdir(path):
                context.load_verify_locations(capath=path)
            else:
                context.load_verify_locations(cafile=path)
        except OSError as error:
            why = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else None
            raise UsageError(
                f"Cannot use {name}={path}: {why or error.strerror}.",
                "Point it at a PEM file of CA certificates, or unset it.",
            ) from None
    return context
