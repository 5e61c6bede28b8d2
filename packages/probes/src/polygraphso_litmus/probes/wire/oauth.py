"""Signing in to a remote target in the user's browser, through the MCP SDK. Import it late.

The tokens stay in memory, and every OAuth request passes the address filter.
"""

import asyncio
import shlex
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
    RegisteredClient,
    ServerSettings,
    StepContext,
    authorize_in_browser,
)

from polygraphso_litmus.core.errors import LitmusError, SignInRequiredError, UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.address_filter import FilteredTransport
from polygraphso_litmus.probes.wire.credentials import STAND_IN
from polygraphso_litmus.probes.wire.endpoint import Endpoint

_OTHERWISE = 'You can instead give a token with LITMUS_BEARER, --bearer or --header "Name: value".'
_REGISTER = "Register a client with it, and pass --oauth-client-id."
_CHECK_CLIENT = "Check --oauth-client-id, --oauth-issuer and LITMUS_OAUTH_CLIENT_SECRET."
# By the `reason` of the SDK's error.
_ADVICE = {
    "port_unavailable": "Free that port, or choose another with --oauth-callback-port.",
    "issuer_not_listed": "Check --oauth-issuer. Nothing of your client was sent.",
}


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
        if settings.oauth_client_secret:
            endpoint.secrets.append(settings.oauth_client_secret)
        try:
            self._user = BrowserAuth(
                client_name,
                client_metadata_url=_metadata_url(settings),
                server_settings={self._url: _server_settings(settings)},
                steps=_FilteredSteps(settings),
                http_client_factory=lambda: httpx2.AsyncClient(
                    transport=_TransportBridge(settings), trust_env=False
                ),
            ).for_server(self._url)
        except ValueError:
            raise UsageError(
                "--oauth-client-id or --oauth-issuer is not a usable URL.",
                "Give https URLs without credentials. A metadata document's needs a path.",
            ) from None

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
            why, advice = _explained(error, self._settings)
            if secret := self._settings.oauth_client_secret:
                why = why.replace(secret, STAND_IN)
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


def _metadata_url(settings: Settings) -> str | None:
    client_id = settings.oauth_client_id
    return client_id if client_id and is_remote(client_id) else None


def _server_settings(settings: Settings) -> ServerSettings:
    """A redirect URI that is the same for every issuer is safe only once the issuer is fixed."""
    client_id, issuer = settings.oauth_client_id, settings.oauth_issuer
    is_document = bool(_metadata_url(settings))
    client = None
    if client_id and issuer and not is_document:
        secret = settings.oauth_client_secret
        client = RegisteredClient(issuer=issuer, client_id=client_id, client_secret=secret)
    path = "callback" if client else "{issuer_hash}/callback"
    return ServerSettings(
        client=client,
        client_registration="metadata_document" if is_document else "auto",
        issuer=None if client else issuer,
        redirect_uri=f"http://127.0.0.1:{settings.oauth_callback_port or 0}/{path}",
        allow_fixed_redirect_uri=bool(issuer),
        allow_insecure_http=settings.allow_private_targets,
    )


def _explained(error: OAuthError | LitmusError, settings: Settings) -> tuple[str, str]:
    """The reason and the advice. The SDK wraps our errors, and words its own for programmers."""
    for cause in (error, error.__cause__):
        if isinstance(cause, LitmusError):
            return cause.message, cause.advice
    if isinstance(error, PreRegistrationRequiredError):
        return "the server lets no new client register", f"{_REGISTER} {_OTHERWISE}"
    usual = _CHECK_CLIENT if settings.oauth_client_id else _OTHERWISE
    return str(error).partition(". ")[0], _ADVICE.get(getattr(error, "reason", ""), usual)


class _FilteredSteps(OAuthSteps):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def discover(self, ctx: StepContext, /) -> Discovery:
        """The browser dials the authorization endpoint, so it is judged before it is opened."""
        discovery = await super().discover(ctx)
        server, settings = discovery.authorization_server, self._settings
        if server.authorization_endpoint:
            await FilteredTransport(settings).admit(httpx.URL(server.authorization_endpoint))
        is_document = bool(_metadata_url(settings))
        if is_document and not server.client_id_metadata_document_supported:
            raise SignInRequiredError("the server takes no client metadata document", _REGISTER)
        # Otherwise the target could name an issuer of its own, to collect the secret or a code.
        names_itself = is_document and server.authorization_response_iss_parameter_supported
        if settings.oauth_client_id and not (settings.oauth_issuer or names_itself):
            flag = f"--oauth-issuer {visible(shlex.quote(server.issuer), 300)}"
            raise SignInRequiredError(
                "your client's issuer is not set", f"If it is the server's, add {flag}"
            )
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
