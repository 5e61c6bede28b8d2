"""A team's index over HTTP: polygraph.so's routes, and the lookup tools at /api/mcp."""

import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from polygraphso_litmus.agent import lookup
from polygraphso_litmus.agent.service import is_strictly_loopback
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.quoting import visible, visible_json
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.mcp.lookup_tools import LOOKUP_TOOLS
from polygraphso_litmus.mcp.server import SERVER_NAME, Toolbox

MAX_BODY_BYTES = 64 * 2**10

_Handler = Callable[[Request, Settings], Awaitable[Response]]


def serve_http(settings: Settings, host: str, port: int) -> None:
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        name = f"[{address}]" if ":" in address else address
        app = _app(settings, _guard(name, is_strictly_loopback(address)))
        print(f"Serving {settings.index} at http://{name}:{port}", file=sys.stderr, flush=True)
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host.strip("[]"), port), family=family)
    except (OSError, TypeError) as error:
        why = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise UsageError(
            f"Cannot listen on {host} port {port}: {why}.", "Choose another --host or --port."
        ) from None


def _guard(name: str, on_loopback: bool) -> TransportSecuritySettings:
    """Keeps web pages out, also those whose own name has been made to resolve to loopback."""
    hosts = [host + port for host in (name, "localhost") for port in ("", ":*")]
    return TransportSecuritySettings(
        validate_host=on_loopback,
        allowed_hosts=hosts,
        allowed_origins=[f"http://{host}" for host in hosts],
    )


def _app(settings: Settings, guard: TransportSecuritySettings) -> Starlette:
    toolbox = Toolbox(LOOKUP_TOOLS, settings)
    server: Server[Any] = Server(
        SERVER_NAME,
        version=VERSION,
        on_list_tools=toolbox.list_tools,
        on_call_tool=toolbox.call_tool,
    )

    def route(method: str, path: str, handler: _Handler) -> Route:
        async def endpoint(request: Request) -> Response:
            if refusal := await TransportSecurityMiddleware(guard).validate_request(request):
                return refusal
            if not (settings.index and settings.index.is_dir()):
                return _json({"error": "The index folder cannot be read."}, 500)
            try:
                return await handler(request, settings)
            except UsageError as error:
                return _json({"error": visible(str(error), 1000)}, 400)

        return Route(path, endpoint, methods=[method])

    return server.streamable_http_app(
        streamable_http_path="/api/mcp",
        stateless_http=True,
        json_response=True,
        max_request_body_size=MAX_BODY_BYTES,
        transport_security=guard,
        custom_starlette_routes=[
            route("POST", "/api/cli/check", _check),
            route("GET", "/api/cli/list", _list),
            route("POST", "/api/cli/grade-request", _decline),
        ],
    )


async def _check(request: Request, settings: Settings) -> Response:
    match await _body(request):
        case {"server_ref": str(ref)}:
            return _json(await lookup.check_server(ref, settings))
    raise UsageError("The body has no server_ref.", 'Send {"server_ref": "npm/name"}.')


async def _list(request: Request, settings: Settings) -> Response:
    grade = request.query_params.get("grade") or None
    limit, offset = _number(request, "limit"), _number(request, "offset")
    return _json(await lookup.list_servers(grade, limit, offset or 0, settings))


async def _decline(request: Request, settings: Settings) -> Response:
    return _json({"error": lookup.NO_REQUESTS}, 410)


async def _body(request: Request) -> Any:
    data = b""
    async for chunk in request.stream():
        data += chunk
        if len(data) > MAX_BODY_BYTES:
            raise UsageError(f"The body is over {MAX_BODY_BYTES >> 10} KiB.")
    try:
        return parse_json(data.decode("utf-8-sig"))
    except ValueError:
        raise UsageError("The body is not JSON.") from None


def _number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name) or None
    if text is not None and not (text.isascii() and text.isdigit() and len(text) < 10):
        raise UsageError(f"{name} must be a whole number of at most 9 digits.")
    return None if text is None else int(text)


def _json(value: object, status: int = 200) -> Response:
    return Response(visible_json(canonical_json(value)), status, media_type="application/json")
