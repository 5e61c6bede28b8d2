"""A remote target's URL and credentials, and the one way by which requests go out."""

import re
import ssl
import zlib
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager

import httpx

from polygraphso_litmus.core.errors import LitmusError, TargetError, UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.secrets.redaction import Redactor
from polygraphso_litmus.probes.wire.address_filter import RefusedAddressError
from polygraphso_litmus.probes.wire.credentials import STAND_IN, public_url, secrets_of, split_user
from polygraphso_litmus.probes.wire.headers import checked_headers
from polygraphso_litmus.probes.wire.http import port_of, retry_after
from polygraphso_litmus.probes.wire.pacing import Pace

MAX_REDIRECTS = 5
NETWORK_ERRORS = (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError, zlib.error)
_CONNECT_TIMEOUT = 10.0
_NOT_TLS = re.compile(r"WRONG_VERSION_NUMBER|record layer failure")
_REPOSITORY_PAGE = re.compile(r"/([\w-]+/[\w.-]+?)(?:\.git)?(?:/|$)", re.ASCII)


class Endpoint:
    """Shared by all connections, so that they keep the token and respect a requested pause."""

    def __init__(self, url: str, headers: Mapping[str, str], user_agent: str) -> None:
        bare, basic = split_user(url)
        self.url = _parsed(bare)
        self.public_url = public_url(url)
        self.credentials = basic | checked_headers(headers)
        self.secrets = secrets_of(url, checked_headers(headers))
        self._redactor = Redactor(dict.fromkeys(self.secrets, STAND_IN))
        self.pace = Pace()
        self.challenge: httpx.Response | None = None  # The latest 401 or 403 from its own origin.
        self.moved_to: httpx.URL | None = None  # The latest redirect to another origin.
        self._user_agent = user_agent.encode("ascii", "replace").decode()

    def use_token(self, token: str) -> None:
        self.credentials["authorization"] = f"Bearer {token}"
        self.secrets.append(token)
        self._redactor = Redactor(dict.fromkeys(self.secrets, STAND_IN))

    def redacted(self, text: str) -> str:
        return self._redactor.text(text)

    def is_own(self, url: httpx.URL) -> bool:
        return origin_of(url) == origin_of(self.url)

    @asynccontextmanager
    async def open(
        self,
        transport: httpx.AsyncBaseTransport,
        method: str,
        url: httpx.URL,
        headers: Mapping[str, str],
        body: bytes | None = None,
    ) -> AsyncIterator[httpx.Response]:
        """Send a request and follow its redirects. Raises LitmusError or one of NETWORK_ERRORS.

        It goes around httpx's client, which logs URLs, tokens and all.
        """
        for _ in range(MAX_REDIRECTS + 1):
            request = self._request(method, url, headers, body)
            try:
                response = await transport.handle_async_request(request)
            except RefusedAddressError as error:
                if self.is_own(url):
                    raise
                raise TargetError(f"The server redirects. {error.message}", error.advice) from None
            response.request = request
            async with aclosing(response):
                following = _redirected(request, response)
                if following is None:
                    self._take_note(url, response)
                    yield response
                    return
            url = following
            self.moved_to = None if self.is_own(url) else url
        raise TargetError(
            f"The server redirects more than {MAX_REDIRECTS} times.", "Check the URL."
        )

    def explain(self, error: BaseException) -> LitmusError:
        """What a failed request means to the user."""
        if isinstance(error, LitmusError):
            return error
        causes = [error]
        while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
            causes.append(cause)
        why, advice = str(error) or type(error).__name__, "Check the URL, and that it is up."
        if isinstance(error, httpx.ConnectTimeout):
            why = f"no connection within {_CONNECT_TIMEOUT:g} s"
        elif isinstance(error, httpx.ProxyError):
            why, advice = f"the proxy answered {error}", "Check HTTPS_PROXY and NO_PROXY."
        elif isinstance(error, httpx.ReadError | httpx.RemoteProtocolError):
            why = "it hung up, or did not answer in HTTP"
            advice = "Check the URL's scheme and port, and that it is up."
        for cause in causes:
            if isinstance(cause, ConnectionRefusedError):
                why = "the connection was refused"
            elif isinstance(cause, ssl.SSLCertVerificationError):
                said = getattr(cause, "verify_message", None) or cause
                why = f"its certificate is not trusted ({str(said).rstrip('.')})"
                advice = "If a private CA signed it, set SSL_CERT_FILE to that CA's PEM file."
            elif isinstance(cause, ssl.SSLError) and _NOT_TLS.search(str(cause)):
                why, advice = "it does not speak TLS", "Check the URL's scheme and port."
        place = public_url(str(self.moved_to)) if self.moved_to else self.public_url
        said = self.redacted(f"Cannot reach {place}: {why.rstrip('.')}.")
        return TargetError(visible(said, 500), advice)

    def _request(
        self, method: str, url: httpx.URL, headers: Mapping[str, str], body: bytes | None
    ) -> httpx.Request:
        sent = {"user-agent": self._user_agent, "accept-encoding": "identity"}
        if self.is_own(url):
            sent |= self.credentials
        return httpx.Request(
            method,
            url,
            headers=httpx.Headers(sent | dict(headers), encoding="latin-1"),
            content=body,
            extensions={"timeout": {"connect": _CONNECT_TIMEOUT}},
        )

    def _take_note(self, url: httpx.URL, response: httpx.Response) -> None:
        status, pause = response.status_code, retry_after(response.headers)
        if status in (401, 403):
            self.challenge = response if self.is_own(url) else None
        elif status == 429 or (status == 503 and pause is not None):
            self.pace.pause(pause)


def origin_of(url: httpx.URL) -> tuple[str, bytes, int | None]:
    return url.scheme, url.raw_host, port_of(url)


def _redirected(request: httpx.Request, response: httpx.Response) -> httpx.URL | None:
    """A 302 or 303 turns a POST into a GET. It usually leads to a login page, and is not taken."""
    followed = (301, 302, 303, 307, 308) if request.method == "GET" else (301, 307, 308)
    if response.status_code not in followed or "location" not in response.headers:
        return None
    try:
        url = request.url.join(response.headers["location"])
    except (httpx.InvalidURL, ValueError):
        return None
    return url.copy_with(userinfo=b"") if _is_usable(url) else None


def _parsed(bare: str) -> httpx.URL:
    try:
        url = httpx.URL(bare)
    except (httpx.InvalidURL, ValueError):
        url = None
    if url is None or not _is_usable(url):
        raise UsageError(
            f"{visible(public_url(bare), 200)} is not a usable URL.",
            "Write it as https://HOST[:PORT]/PATH.",
        )
    if url.raw_host == b"github.com" and (page := _REPOSITORY_PAGE.match(url.path)):
        raise UsageError(
            "That is a repository's web page, and no running server.",
            f"To build and grade its code, write github/{page[1]}.",
        )
    return url


def _is_usable(url: httpx.URL) -> bool:
    return (
        url.scheme in ("http", "https") and bool(url.raw_host) and 0 < (port_of(url) or 0) < 2**16
    )
