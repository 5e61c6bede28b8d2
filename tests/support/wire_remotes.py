"""Remote targets on loopback, over real TLS: web servers, a proxy and an authorization server."""

import asyncio
import secrets
import socket
import ssl
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache

import trustme
import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire.remote import Remote
from wire_clients import IDENTITY

TOOL = {"name": "tool", "inputSchema": {"type": "object"}}
RESULTS = {
    "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}},
    "tools/list": {"tools": [TOOL]},
}


@cache
def _authority():
    return trustme.CA()


def trusting(folder):
    """The environment in which litmus accepts these servers."""
    _authority().cert_pem.write_to_path(folder / "ca.pem")
    return {"SSL_CERT_FILE": str(folder / "ca.pem"), "POLYGRAPH_ALLOW_PRIVATE_TARGETS": "1"}


def remote(url, environ, **options):
    return Remote(url, RunOptions(**options), Settings.from_env(environ), IDENTITY)


@contextmanager
def serve(app=None, *, app_at=None):
    """Yields the origin of an ASGI app, or of the one that `app_at(origin)` makes."""
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    origin = f"https://127.0.0.1:{listener.getsockname()[1]}"
    config = uvicorn.Config(
        app or app_at(origin), log_config=None, log_level="critical", timeout_graceful_shutdown=0
    )
    config.load()
    config.ssl = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    _authority().issue_cert("127.0.0.1", "notes.test").configure_cert(config.ssl)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield origin
    finally:
        server.should_exit = True
        thread.join(30)


def answer(message, result=None):
    result = RESULTS.get(message["method"], {}) if result is None else result
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


class PlainServer:
    """A minimal MCP server. `hook(request, message)` may give a response in its place."""

    def __init__(self, hook=None):
        self.hook = hook
        self.requests = []

    async def __call__(self, scope, receive, send):
        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        message = await request.json() if request.method == "POST" else {}
        self.requests.append(request)
        response = self.hook and self.hook(request, message)
        if asyncio.iscoroutine(response):
            response = await response
        if response is None and "method" in message and "id" in message:
            response = JSONResponse(answer(message))
        await (response or Response(status_code=202 if message else 405))(scope, receive, send)


def on_call(respond):
    """A server whose `tools/call` gets `respond(message)`."""
    return PlainServer(lambda _, m: respond(m) if m.get("method") == "tools/call" else None)


@asynccontextmanager
async def proxy_to(origin):
    """A CONNECT proxy that leads only to `origin`. Yields its URL and the heads that it got."""
    heads = []

    async def pour(reader, writer):
        with suppress(ConnectionError):
            while chunk := await reader.read(65536):
                writer.write(chunk)
        writer.close()

    async def tunnel(reader, writer):
        heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
        inner = await asyncio.open_connection("127.0.0.1", int(origin.rpartition(":")[2]))
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(pour(reader, inner[1]), pour(inner[0], writer))

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", heads


class Authorizer:
    """The SDK's authorization server, with a user who agrees at once, or declines."""

    def __init__(self, agrees=True, registers=True, metadata=None):
        self.registers = registers
        self.metadata = metadata  # What it advertises besides the SDK's defaults.
        self.agrees = agrees
        self.clients, self.codes, self.tokens = {}, {}, {}
        self.issued = []

    def app_at(self, origin):
        auth = AuthSettings(
            issuer_url=origin,
            resource_server_url=f"{origin}/mcp",
            validate_token_resource=False,
            client_registration_options=ClientRegistrationOptions(enabled=self.registers),
        )
        server = MCPServer("vault", auth=auth, auth_server_provider=self, log_level=None)

        @server.tool()
        def get_session() -> str:
            """Describe the current session."""
            return f"Signed in with {self.issued[-1]}"

        app = server.streamable_http_app()
        if self.metadata:
            usual = build_metadata(
                auth.issuer_url, None, auth.client_registration_options, RevocationOptions()
            ).model_dump(mode="json", exclude_none=True)
            page = JSONResponse(usual | self.metadata)
            app.routes.insert(0, Route("/.well-known/oauth-authorization-server", page))
        return app

    def know(self, client_id, redirect_uri, secret=None):
        self.clients[client_id] = OAuthClientInformationFull(
            client_id=client_id,
            client_secret=secret,
            redirect_uris=[redirect_uri],
            token_endpoint_auth_method="client_secret_post" if secret else "none",
        )

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        self.codes[code] = AuthorizationCode(
            **params.model_dump(exclude={"state", "scopes"}),
            code=code,
            scopes=[],
            expires_at=time.time() + 300,
            client_id=client.client_id,
        )
        outcome = {"code": code} if self.agrees else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **outcome)

    async def load_authorization_code(self, client, code):
        return self.codes.get(code)

    async def exchange_authorization_code(self, client, *_):
        token = secrets.token_hex(16)
        self.issued.append(token)
        self.tokens[token] = AccessToken(token=token, client_id=client.client_id, scopes=[])
        return OAuthToken(access_token=token, refresh_token="refresh", expires_in=3600)

    exchange_refresh_token = exchange_authorization_code

    async def load_refresh_token(self, client, token):
        return RefreshToken(token=token, client_id=client.client_id, scopes=[])

    async def load_access_token(self, token):
        return self.tokens.get(token)


def browser():
    """The environment of a browser that follows redirects and does nothing else."""
    visit = "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
    return {"BROWSER": f'"{sys.executable}" -c "{visit}" %s', "PATH": ""}
