"""Signing in to a remote target in the user's browser, through the MCP SDK. Import it late.

The tokens stay in memory, and every OAuth request passes the address filter.
"""

import asyncio
import subprocess
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import aclosing

import httpx
import httpx2
from mcp.client.oauth import (
    BrowserAuth,
    Challenge,
    Discovery,
    OAuthError,
    OAuthSteps,
    PreRegistrationRequiredError,
    ServerSettings,
    StepContext,
    authorize_in_browser,
)

from polygraphso_litmus.core.errors import LitmusError, SignInRequiredError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.address_filter import FilteredTransport
from polygraphso_litmus.probes.wire.endpoint import Endpoint

_OTHERWISE = 'You can instead give a token with LITMUS_BEARER, --bearer or --header "Name: value".'


class BrowserSignIn:
    def __init__(self, endpoint: Endpoint, client_name: str, settings: Settings) -> None:
        self._endpoint = endpoint
        self._settings = settings
        self._turn = asyncio.Lock()
        self._asked = False
        self._token: str | None = None
        # The authorization server is told this URL, so a token in its query is left out.
        url = endpoint.url
        self._url = str(url if str(url) == endpoint.public_url else url.copy_with(query=None))
        allowed = ServerSettings(allow_insecure_http=settings.allow_private_targets)
        self._user = BrowserAuth(
            client_name,
            server_settings={self._url: allowed},
            steps=_FilteredSteps(settings),
            http_client_factory=lambda: httpx2.AsyncClient(
                transport=_TransportBridge(settings), trust_env=False
            ),
        ).for_server(self._url)

    async def renew(self, refused: str | None) -> bool:
        """Sign in, once, or refresh the token. Raises SignInRequiredError if signing in fails."""
        async with self._turn:
            if self._endpoint.credentials.get("authorization") != refused:
                return True  # Another request has renewed it meanwhile.
            challenge = self._challenge()
            if challenge is None or (self._asked and not self._token):
                return False
            if not self._asked:
                self._asked = True
                await self._sign_in(challenge)
            try:
                self._token = await self._user.get_access_token(
                    rejected_token=self._token, challenge=challenge if self._token else None
                )
            except (OAuthError, LitmusError):
                return False
            self._endpoint.use_token(self._token)
            return True

    def _challenge(self) -> Challenge | None:
        refusal = self._endpoint.challenge
        if refusal is None:
            return None
        response = httpx2.Response(refusal.status_code, headers=refusal.headers.raw)
        return Challenge.from_response(response, self._url)

    async def _sign_in(self, challenge: Challenge) -> None:
        try:
            await authorize_in_browser(self._user, challenge, open_url=self._open_browser)
        except (OAuthError, LitmusError) as error:
            why, advice = _explained(error)
            said = (
                f"{self._endpoint.public_url} needs sign-in, and OAuth failed: {why.rstrip('.')}."
            )
            raise SignInRequiredError(visible(self._endpoint.redacted(said), 600), advice) from None

    async def _open_browser(self, url: str) -> None:
        place = visible(self._endpoint.public_url)
        print(f"Sign in to {place} in your browser. If none opens, visit {url}", file=sys.stderr)
        # In a process of its own, a browser can neither block the run nor write into its output.
        threading.Thread(
            target=subprocess.run,
            args=([sys.executable, "-I", "-m", "webbrowser", "-t", url],),
            kwargs=dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            | {"env": self._settings.environ},
            daemon=True,
        ).start()


def _explained(error: OAuthError | LitmusError) -> tuple[str, str]:
    """The reason and the advice. The SDK wraps our errors, and words its own for programmers."""
    for cause in (error, error.__cause__):
        if isinstance(cause, LitmusError):
            return cause.message, cause.advice
    if isinstance(error, PreRegistrationRequiredError):
        return "the server lets no new client register", _OTHERWISE
    return str(error).partition(". ")[0], _OTHERWISE


class _FilteredSteps(OAuthSteps):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def discover(self, ctx: StepContext, /) -> Discovery:
        """The browser dials the authorization endpoint, so it is judged before it is opened."""
        discovery = await super().discover(ctx)
        if url := discovery.authorization_server.authorization_endpoint:
            await FilteredTransport(self._settings).admit(httpx.URL(url))
        return discovery


class _TransportBridge(httpx2.AsyncBaseTransport):
    """The SDK is built on httpx2. This hands its requests to litmus's own transport."""

    def __init__(self, settings: Settings) -> None:
        self._transport = FilteredTransport(settings)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        ours = httpx.Request(
            request.method,
            str(request.url),
            headers=request.headers.raw,
            content=await request.aread(),
            extensions={"timeout": request.extensions["timeout"]},
        )
        try:
            response = await self._transport.handle_async_request(ours)
        except httpx.TransportError as error:
            raise httpx2.TransportError(str(error)) from None
        return httpx2.Response(
            response.status_code, headers=response.headers.raw, content=_body_of(response)
        )

    async def aclose(self) -> None:
        await self._transport.aclose()


async def _body_of(response: httpx.Response) -> AsyncIterator[bytes]:
    try:
        async with aclosing(response):
            async for chunk in response.aiter_raw():
                yield chunk
    except httpx.TransportError as error:
        raise httpx2.TransportError(str(error)) from None
