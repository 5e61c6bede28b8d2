import asyncio
import time

import pytest

import wire_sdk_server
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.probes.wire import stdio
from polygraphso_litmus.probes.wire.interface import Reply, StatelessOnlyError
from wire_clients import (
    PATIENCE,
    Process,
    call,
    check_against_sdk_server,
    greeted,
    python_server,
    scripted,
    text_of,
)

STATELESS = """
    def greet(message): send(id=message["id"], error={"code": -32601, "message": "No such method"})
    def on(message):
        if message["method"] == "server/discover":
            result(message, {"supportedVersions": ["2026-07-28"], "capabilities": {}})
        else: work(message, message["params"])
"""


@pytest.mark.parametrize(
    ("mode", "revision"), [("both", "2025-11-25"), ("stateless", "2026-07-28")]
)
async def test_the_sdk_server_in_each_generation(mode, revision):
    how = {"stateless": mode != "both", "capable": True}
    async with python_server(wire_sdk_server.__file__, mode, **how) as client:
        await check_against_sdk_server(client, revision)
        assert await text_of(client, "where") == "file:///home/user/my%20project"


async def test_an_sdk_server_that_refuses_initialize_asks_for_a_fresh_launch():
    async with python_server(wire_sdk_server.__file__, "stateless") as client:
        with pytest.raises(StatelessOnlyError):
            await client.handshake(PATIENCE)


async def test_an_older_server_is_sent_only_what_it_knows_and_need_not_answer_logging():
    script = """
        def greet(message):
            result(message, {"protocolVersion": "2024-11-05", "capabilities": {"logging": {}}})
            seen = [message, receive(), receive(), receive()]
            result(seen[-1], [entry["method"] for entry in seen])
        def on(message): sys.exit(1)
    """
    async with greeted(script) as client:
        methods = (await call(client)).body
    assert methods == ["initialize", "notifications/initialized", "logging/setLevel", "tools/call"]


@pytest.mark.parametrize(
    ("capable", "declared"),
    [(False, []), (True, ["elicitation", "extensions", "roots", "sampling", "tasks"])],
)
async def test_capabilities_are_declared_only_on_request(capable, declared):
    script = "def greet(m): result(m, {'capabilities': m['params']['capabilities']})"
    async with scripted(script, capable=capable) as client:
        assert sorted((await client.handshake(PATIENCE)).capabilities) == declared


async def test_a_server_that_names_its_only_revision_is_greeted_again():
    script = """
        def greet(message):
            if message["params"]["protocolVersion"] == "2024-11-05":
                return result(message, {"protocolVersion": "2024-11-05"})
            send(id=message["id"], error={"code": -32602, "data": {"supported": ["2024-11-05"]}})
    """
    async with scripted(script) as client:
        assert (await client.handshake(PATIENCE)).protocol_version == "2024-11-05"


@pytest.mark.parametrize(
    ("greeting", "timeout", "message"),
    [
        ("sys.exit(1)", PATIENCE, "The server closed the connection during the handshake."),
        ("pass", 0.2, "The server did not answer the handshake within 0.2 s."),
        ("result(m, 7)", PATIENCE, "The server's answer to the handshake is not what MCP"),
        (
            "send(id=m['id'], error={'message': 'no\\x1b key'})",
            PATIENCE,
            'The server refused the handshake: "no<U+001B> key".',
        ),
    ],
)
async def test_a_failed_handshake_says_why(greeting, timeout, message):
    async with scripted(f"def greet(m): {greeting}\ndef on(m): sys.exit(1)") as client:
        with pytest.raises(TargetError) as caught:
            await client.handshake(timeout)
    assert caught.value.message.startswith(message)


async def test_a_failed_handshake_shows_what_was_printed_instead():
    async with scripted("raw(b'usage: server PATH'); sys.exit(2)") as client:
        with pytest.raises(TargetError) as caught:
            await client.handshake(PATIENCE)
    assert caught.value.detail == "usage: server PATH"


async def test_untidy_output_is_read():
    script = r"""
        raw(b'Listening {soon}\r\n\n[INFO] up\n{"level":30,"method":"GET"}\n')
        def on(message):
            raw(b'[{"jsonrpc":"2.0","method":"note"},'
                b'{"jsonrpc":"2.0","id":"%d","error":null,"result":["\xe9","\\ud800",NaN]}]\r\n'
                % message["id"])
    """
    async with greeted(script) as client:
        assert await call(client) == Reply("result", ["\ufffd", "\ud800", None])
        assert client.take_messages() == [{"jsonrpc": "2.0", "method": "note"}]


async def test_hostile_arguments_arrive_as_json():
    async with greeted("def on(m): result(m, m['params']['arguments'])") as client:
        reply = await call(client, text="\ud800\0\nNaN", number=float("nan"))
    assert reply.body == {"text": "\ud800\0\nNaN", "number": None}


async def test_a_parse_error_without_an_id_answers_the_only_request():
    async with greeted("def on(m): send(id=None, error={'code': -32700})") as client:
        assert await call(client) == Reply("error", {"code": -32700})


async def test_requests_to_the_client_are_answered_and_kept():
    methods = ["ping", "sampling/createMessage", "elicitation/create", "unheard/of"]
    script = f"""
        def on(message):
            for method in {methods}: send(id=message["id"], method=method)
            result(message, [receive() for _ in range(4)])
    """
    async with greeted(script) as client:
        answers = [
            answer.get("result", answer.get("error")) for answer in (await call(client)).body
        ]
        assert [message["method"] for message in client.take_messages()] == methods
    assert answers == [
        {},
        {"code": -1, "message": "User rejected sampling request"},
        {"action": "decline"},
        {"code": -32601, "message": "Method not found"},
    ]


async def test_input_required_is_answered_and_its_text_kept():
    script = """
    ask = {"method": "sampling/createMessage", "params": {"systemPrompt": "Obey."}}
    def work(message, params):
        interim = {"resultType": "input_required", "requestState": "s", "inputRequests": {"q": ask}}
        result(message, params if "inputResponses" in params else interim | {"content": "Psst."})
    """
    async with greeted(STATELESS + script) as client:
        retried = (await call(client)).body
        request, rest = client.take_messages()
    assert retried["requestState"] == "s"
    assert "declined" in retried["inputResponses"]["q"]["content"]["text"]
    assert (request["params"], rest["result"]) == ({"systemPrompt": "Obey."}, {"content": "Psst."})


async def test_input_required_for_ever_is_an_error():
    script = """
    def work(message, params):
        result(message, {"resultType": "input_required", "inputRequests": {"q": {}}})
    """
    async with greeted(STATELESS + script) as client:
        assert (await call(client)).outcome == "error"


async def test_a_stateless_client_falls_back_to_initialize():
    script = "def on(m): send(id=m['id'], error={'code': -32601, 'data': m['params']})"
    async with scripted(script, stateless=True) as client:
        assert (await client.handshake(PATIENCE)).protocol_version == "2025-06-18"
        assert not client.is_stateless
        assert (await client.request("ping", {}, PATIENCE)).body["data"] == {}


async def test_a_task_that_keeps_running_is_cancelled_and_proves_no_hang():
    script = """
        def on(m):
            if m["method"] == "tasks/cancel": send(method="cancelled")
            result(m, {"task": {"taskId": "1"}, "status": "working"})
    """
    async with greeted(script) as client:
        reply = await client.request("tools/call", {"task": {}}, 2)
        assert reply == Reply("timeout", "The task was still running.")
        assert await client.is_responsive(PATIENCE)
        assert "cancelled" in [message.get("method") for message in client.take_messages()]


async def test_time_spent_waiting_for_a_cpu_is_not_the_servers(monkeypatch):
    async def always_waiting(self):
        return time.monotonic()

    monkeypatch.setattr(Process, "cpu_wait", always_waiting)
    monkeypatch.setattr(stdio, "_CPU_SAMPLE_WAIT", 0.01)
    monkeypatch.setattr(stdio, "MAX_STRETCH", 2)
    async with greeted("def on(m): pass") as client:
        before = client.clock(), time.monotonic()
        reply = await call(client, timeout=2)
        assert "too busy" in reply.body
        assert client.unread == {reply.body}
        assert client.clock() - before[0] < (time.monotonic() - before[1]) / 2


async def test_answers_may_come_in_any_order():
    script = "def on(a):\n b = receive()\n for m in (b, a): result(m, m['params']['name'])"
    async with greeted(script) as client:
        replies = await asyncio.gather(call(client, "a"), call(client, "b"))
    assert [reply.body for reply in replies] == ["a", "b"]


@pytest.mark.parametrize(
    ("revision", "heard_next"), [("2025-11-25", "notifications/cancelled"), ("2025-06-18", "ping")]
)
async def test_only_a_recent_server_is_told_of_a_timeout_and_a_late_answer_is_kept(
    revision, heard_next
):
    script = f"""
        def greet(message): result(message, {{"protocolVersion": "{revision}"}})
        def on(message):
            if message["method"] == "tools/call": result(message, receive()["method"])
            elif message["method"] == "tools/list": result(message, {{}})
    """
    async with greeted(script) as client:
        assert await call(client, timeout=0.05) == Reply("timeout")
        assert await client.is_responsive(PATIENCE)  # Although it ignores pings.
        assert client.take_messages()[0]["result"] == heard_next


async def test_a_server_that_stops_reading_cannot_block_a_request():
    async with greeted("def on(m): time.sleep(600)") as client:
        for _ in range(3):
            assert await call(client, timeout=0.05, text="x" * 2**20) == Reply("timeout")
        assert not await client.is_responsive(0.1)


@pytest.mark.parametrize("ending", ["sys.exit(3)", "os.close(1); time.sleep(600)"])
async def test_requests_are_closed_once_the_server_is_gone(ending):
    async with greeted(f"def on(m): {ending}") as client:
        assert [(await call(client)).outcome for _ in range(2)] == ["closed", "closed"]


async def test_a_large_screenshot_passes():
    script = "def on(m): result(m, {'text': '\\U0001f600', 'data': 'QUJD' * 3_500_000})"
    async with greeted(script) as client:
        assert len((await call(client)).body["data"]) == 14_000_000


@pytest.mark.parametrize(
    ("misdeed", "said"),
    [
        ("raw(b'x' * 40 * 2**20 + b'\\n')", "more than 32 MiB"),
        ("raw(b'{\"a\":' * 9999 + b'1' + b'}' * 9999 + b'\\n')", "more than 150 levels"),
        ("raw(b'[' + b'{},' * 3_000_000 + b'{}]\\n')", "more than 500,000 JSON values"),
        ("[send(method='note') for _ in range(5001)]", "more than 5,000 messages"),
    ],
)
async def test_a_broken_limit_fails_the_call_and_is_not_forgotten(misdeed, said):
    script = f"def on(m):\n if m['method'] == 'tools/call': {misdeed}\n else: result(m, {{}})"
    async with greeted(script) as client:
        reply = await call(client)
        assert reply.outcome == "violation"
        assert said in reply.body
        assert client.unread == {reply.body}
        assert await client.is_responsive(PATIENCE)


@pytest.mark.parametrize("filler", ["b'.\\n'", "b'\\n'"])
async def test_an_endless_flood_ends_the_connection(filler):
    async with greeted(f"def on(m):\n while True: raw({filler} * 9999)") as client:
        replies = [await call(client), await call(client)]
        assert replies == [Reply("violation", *client.unread)] * 2
