import asyncio
import gzip
import json
import re
import time
import tracemalloc
from contextlib import ExitStack, asynccontextmanager

import pytest
from mcp.server import MCPServer
from starlette.responses import JSONResponse, Response, StreamingResponse

from polygraphso_litmus.core.errors import SignInRequiredError, TargetError
from polygraphso_litmus.probes.wire.interface import Reply
from wire_clients import PATIENCE, call, check_against_sdk_server, surface_of
from wire_remotes import PlainServer, answer, on_call, remote, serve, trusting
from wire_sdk_server import build


@pytest.fixture(scope="module")
def environ(tmp_path_factory):
    return trusting(tmp_path_factory.mktemp("trust"))


@pytest.fixture
def connected(environ):
    @asynccontextmanager
    async def connect(app, path="/mcp"):
        with serve(app) as origin:
            async with remote(origin + path, environ).connect(capable=True) as client:
                yield client

    return connect


def stream(*chunks):
    return StreamingResponse(iter(chunks), media_type="text/event-stream")


def event(message):
    return f"data: {json.dumps(message)}\n\n"


@pytest.mark.parametrize(
    ("app", "path", "revision"),
    [
        (lambda: build().streamable_http_app(), "/mcp", "2025-11-25"),
        (lambda: build(stateless=True).streamable_http_app(), "/mcp", "2026-07-28"),
        (lambda: build().sse_app(), "/sse", "2025-11-25"),
    ],
    ids=["session", "stateless", "http+sse"],
)
async def test_the_sdk_server_on_each_transport(connected, app, path, revision):
    async with connected(app(), path) as client:
        await check_against_sdk_server(client, revision)


async def test_json_replies_without_a_session_after_a_redirect(connected):
    server = MCPServer("plain", log_level=None)
    app = server.streamable_http_app(json_response=True, stateless_http=True)
    async with connected(app, "/mcp/") as client:
        assert (await surface_of(client)).server_info["name"] == "plain"


async def test_a_session_is_named_on_every_request_and_ended(connected):
    def hook(request, message):
        if message.get("method") == "initialize":
            return JSONResponse(answer(message), headers={"mcp-session-id": "s1"})
        return None

    server = PlainServer(hook)
    async with connected(server) as client:
        await surface_of(client)
    assert sorted(
        (request.method, request.headers["mcp-session-id"], request.headers["mcp-protocol-version"])
        for request in server.requests[1:]
    ) == [(method, "s1", "2025-06-18") for method in ("DELETE", "GET", "POST", "POST")]


async def test_a_forgotten_session_closes_the_connection(connected):
    def hook(request, message):
        if message.get("method") == "initialize":
            return JSONResponse(answer(message), headers={"mcp-session-id": "s1"})
        return Response(status_code=404)

    async with connected(PlainServer(hook)) as client:
        await client.handshake(PATIENCE)
        assert [(await call(client)).outcome for _ in range(2)] == ["error", "closed"]


async def test_what_a_server_says_on_its_own_stream_is_kept(connected):
    note = {"jsonrpc": "2.0", "method": "notifications/message"}
    server = PlainServer(
        lambda request, _: stream(event(note)) if request.method == "GET" else None
    )
    async with connected(server) as client, asyncio.timeout(PATIENCE):
        await surface_of(client)
        while not (messages := client.take_messages()):
            await asyncio.sleep(0.01)
    assert messages[0] == note


async def test_a_stream_that_ends_early_is_resumed(connected):
    def hook(request, message):
        if message.get("method") == "tools/call":
            return stream(f"id: {message['id']}\nretry: 1\ndata:\n\n", "data: {cut")
        if last := request.headers.get("last-event-id"):
            return stream(event({"jsonrpc": "2.0", "id": int(last), "result": "resumed"}))
        return None

    async with connected(PlainServer(hook)) as client:
        await client.handshake(PATIENCE)
        assert await call(client) == Reply("result", "resumed")


@pytest.mark.parametrize(
    ("response", "reply"),
    [
        (
            Response("Traceback: boom", 500),
            Reply(
                "error", {"code": -32000, "message": "HTTP 500 Traceback: boom", "httpStatus": 500}
            ),
        ),
        (
            JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": -32600}}, 400),
            Reply("error", {"code": -32600, "httpStatus": 400}),
        ),
        (
            Response(status_code=401),
            Reply("error", {"code": -32000, "message": "HTTP 401", "httpStatus": 401}),
        ),
        (
            stream(": nothing\n\n"),
            Reply("error", {"code": -32000, "message": "The request was dropped."}),
        ),
    ],
)
async def test_a_call_that_gets_no_answer_has_an_outcome(connected, response, reply):
    async with connected(on_call(lambda _: response)) as client:
        await client.handshake(PATIENCE)
        assert await call(client) == reply
        assert await client.is_responsive(PATIENCE)


async def test_a_compressed_answer_is_read(connected):
    def respond(message):
        body = gzip.compress(json.dumps(answer(message, "x" * 300_000)).encode())
        return Response(body, headers={"content-encoding": "gzip"})

    async with connected(on_call(respond)) as client:
        await client.handshake(PATIENCE)
        assert await call(client) == Reply("result", "x" * 300_000)


@pytest.fixture(scope="module")
def bomb():
    return gzip.compress(bytes(100 * 2**20), compresslevel=4)


@pytest.mark.parametrize(
    ("status", "kind"), [(200, "application/json"), (200, "text/event-stream"), (500, "text/html")]
)
async def test_a_decompression_bomb_is_a_violation(connected, bomb, status, kind):
    response = Response(bomb, status, {"content-encoding": "gzip"}, kind)
    async with connected(on_call(lambda _: response)) as client:
        await client.handshake(PATIENCE)
        tracemalloc.start()
        reply = await call(client)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert (reply.outcome, client.unread) == ("violation", {reply.body})
    assert peak < 50 * 2**20


async def test_a_flood_of_events_is_a_violation(connected):
    async with connected(on_call(lambda _: stream(*[":\n" * 50_000] * 3))) as client:
        await client.handshake(PATIENCE)
        assert (await call(client)).outcome == "violation"


async def test_only_two_requests_are_in_flight(connected):
    active, counts = [], []

    async def respond(message):
        active.append(message)
        counts.append(len(active))
        await asyncio.sleep(0.1)
        active.pop()

    async with connected(on_call(respond)) as client:
        await client.handshake(PATIENCE)
        replies = await asyncio.gather(*(call(client) for _ in range(8)))
    assert {reply.outcome for reply in replies} == {"result"}
    assert max(counts) == 2


@pytest.mark.parametrize("status", [429, 503])
async def test_retry_after_is_obeyed(connected, status):
    arrivals = []

    def respond(message):
        arrivals.append(time.monotonic())
        return None if arrivals[1:] else Response(None, status, {"retry-after": "0.3"})

    async with connected(on_call(respond)) as client:
        await client.handshake(PATIENCE)
        assert (await call(client)).outcome == "result"
    assert arrivals[1] - arrivals[0] >= 0.3


async def test_a_service_that_asks_for_a_long_pause_is_left_alone(connected):
    server = PlainServer(lambda *_: Response(None, 429, {"retry-after": "3600"}))
    async with connected(server) as client:
        with pytest.raises(TargetError, match=r"limiting requests .* again in 3\d\d\d s"):
            await client.handshake(PATIENCE)
        assert (await call(client)).body["httpStatus"] == 429
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (Response("<h1>Welcome</h1>"), "does not answer as an MCP server.*HTTP 200 <h1>Welcome"),
        (Response("Not here", 404), "ends in /mcp.*HTTP 404 Not here"),
        (Response(None, 502), r"failing or down \(HTTP 502\)"),
        (Response(None, 302, {"location": "/login"}), "login form"),
        (Response(None, 307, {"location": "/mcp"}), "redirects more than 5 times"),
        (Response(None, 307, {"location": "file:///etc/passwd"}), "HTTP 307"),
        (Response("x", 200, {"content-encoding": "br"}), "content encoding"),
    ],
)
async def test_a_url_that_is_no_mcp_server_gets_a_clear_error(connected, response, said):
    async with connected(PlainServer(lambda *_: response)) as client:
        with pytest.raises(TargetError) as caught:
            await client.handshake(PATIENCE)
    assert re.search(said, f"{caught.value} {caught.value.detail}")


@pytest.mark.parametrize(
    "status_for",
    [
        lambda request, message: 401,
        lambda request, message: 403,
        lambda request, message: 401 if request.method == "GET" else 405,
        lambda request, message: 401 if message.get("method") == "tools/list" else None,
    ],
    ids=["401", "403", "http+sse", "only the listing"],
)
async def test_a_server_that_wants_credentials_says_how_to_sign_in(connected, status_for):
    def hook(*exchange):
        return (status := status_for(*exchange)) and Response(None, status)

    async with connected(PlainServer(hook)) as client:
        with pytest.raises(SignInRequiredError, match=r"needs sign-in.*--bearer.*--oauth"):
            await surface_of(client)


async def test_an_sse_server_cannot_send_messages_to_another_origin(connected):
    def hook(request, _):
        if request.method == "GET":
            return stream("event: endpoint\ndata: https://127.0.0.1:9/post\n\n")
        return Response(None, 405)

    async with connected(PlainServer(hook)) as client:
        with pytest.raises(TargetError, match="another origin"):
            await client.handshake(PATIENCE)


async def test_a_server_that_has_gone_down(environ):
    with ExitStack() as running:
        origin = running.enter_context(serve(PlainServer()))
        async with remote(origin, environ).connect() as client:
            await surface_of(client)
            await asyncio.to_thread(running.close)
            assert (await call(client)).outcome == "closed"
    async with remote(origin, environ).connect() as client:
        with pytest.raises(TargetError, match=f"Cannot reach {origin}: the connection was refused"):
            await client.handshake(PATIENCE)
