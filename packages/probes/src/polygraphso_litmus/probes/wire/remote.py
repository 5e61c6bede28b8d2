"""Connecting to a remote target. This module loads httpx, so import it late."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import SignInRequiredError, TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.wire.address_filter import FilteredTransport
from polygraphso_litmus.probes.wire.client import ProbingClient
from polygraphso_litmus.probes.wire.endpoint import Endpoint
from polygraphso_litmus.probes.wire.http_peer import Renew
from polygraphso_litmus.probes.wire.interface import Client, Reply
from polygraphso_litmus.probes.wire.legacy_sse import LegacySsePeer
from polygraphso_litmus.probes.wire.refusals import refusal_error
from polygraphso_litmus.probes.wire.streamable import StreamablePeer

# How the stream of an HTTP+SSE server turns down a POST.
MAY_BE_LEGACY = (400, 404, 405, 406, 415, 422, 501)


class Remote:
    """A server at a URL. Raises UsageError for a URL or header that cannot be used."""

    def __init__(
        self, url: str, options: RunOptions, settings: Settings, identity: ClientInfo
    ) -> None:
        self._endpoint = Endpoint(url, options.headers, f"{identity.name}/{identity.version}")
        self._settings = settings
        self._identity = identity
        self._renew: Renew | None = None
        if options.oauth and "authorization" not in self._endpoint.credentials:
            from polygraphso_litmus.probes.wire.oauth import BrowserSignIn

            self._renew = BrowserSignIn(self._endpoint, identity.name, settings).renew

    def secrets(self) -> list[str]:
        """Every credential in use so far. Signing in adds to them."""
        return list(self._endpoint.secrets)

    @asynccontextmanager
    async def connect(
        self, *, capable: bool = False, stateless: bool = False
    ) -> AsyncIterator[Client]:
        """A new connection. Nothing is sent before its handshake."""
        async with FilteredTransport(self._settings) as transport:
            streamable = StreamablePeer(self._endpoint, transport, self._renew)
            legacy = LegacySsePeer(self._endpoint, transport, self._renew)
            try:
                yield _RemoteClient(streamable, legacy, self._identity, capable, stateless)
            finally:
                await streamable.close()
                await legacy.close()


class _RemoteClient:
    """Implements `interface.Client` over whichever transport the server speaks."""

    def __init__(
        self,
        streamable: StreamablePeer,
        legacy: LegacySsePeer,
        identity: ClientInfo,
        capable: bool,
        stateless: bool,
    ) -> None:
        self._streamable = streamable
        self._legacy = legacy
        self._client_of = partial(
            ProbingClient, identity=identity, capable=capable, stateless=stateless
        )
        self._client = self._client_of(streamable)

    @property
    def unread(self) -> set[str]:
        return self._client.unread

    @property
    def is_stateless(self) -> bool:
        return self._client.is_stateless

    def clock(self) -> float:
        return self._client.clock()

    def take_messages(self) -> list[JsonObject]:
        return self._client.take_messages()

    async def is_responsive(self, timeout: float) -> bool:
        return await self._client.is_responsive(timeout)

    async def handshake(self, timeout: float) -> Surface:
        try:
            return await self._client.handshake(timeout)
        except TargetError as error:
            if (
                isinstance(error, SignInRequiredError)
                or self._streamable.refused_with not in MAY_BE_LEGACY
            ):
                raise
            first = error
        self._client = self._client_of(self._legacy)
        try:
            return await self._client.handshake(timeout)
        except TargetError as error:
            if self._legacy.is_streaming or isinstance(error, SignInRequiredError):
                raise
        raise first

    async def request(self, method: str, params: JsonObject, timeout: float) -> Reply:
        """Raises TargetError if HTTP refuses `tools/list`, where some first ask to sign in."""
        reply = await self._client.request(method, params, timeout)
        if method == "tools/list" and (error := refusal_error(reply, self._streamable.endpoint)):
            raise error
        if reply.outcome == "closed" and await self.is_responsive(timeout):
            # A firewall may cut off one hostile request. That is a refusal, and no crash.
            return Reply("error", {"code": -32000, "message": "The request was dropped."})
        return reply
