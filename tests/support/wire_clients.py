"""Driving the probing client against real processes, and what every transport must get right."""

import asyncio
import json
import sys
import textwrap
from contextlib import asynccontextmanager, suppress

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.probes.wire.listing import list_surface
from polygraphso_litmus.probes.wire.stdio import connect_stdio

IDENTITY = ClientInfo("an-agent", "1.0")
ROOTS = ["/home/user/my project"]
PATIENCE = 60  # For what must not time out, however busy the machine is.

# A script defines `on(message)`, which sees every message but `initialize` unless it replaces
# `greet` too.
_PRELUDE = """
import json, os, sys, time
def raw(data): sys.stdout.buffer.write(data); sys.stdout.buffer.flush()
def send(**message): raw(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\\n")
def result(message, value): send(id=message["id"], result=value)
def receive(): return json.loads(sys.stdin.buffer.readline() or sys.exit())
CAPABILITIES = {"tools": {}}
def greet(message):
    result(message, {"protocolVersion": "2025-06-18", "capabilities": CAPABILITIES})
"""
_LOOP = """
while message := receive():
    if message.get("method") == "initialize": greet(message)
    elif "id" in message: on(message)
"""


class Process:
    """As much of a TargetProcess as the client uses."""

    def __init__(self, process):
        self._process = process
        self.wait = process.wait

    async def cpu_wait(self):
        return 0.0

    async def write(self, data):
        self._process.stdin.write(data)
        await self._process.stdin.drain()

    async def read(self):
        return await self._process.stdout.read(2**18)


@asynccontextmanager
async def python_server(*arguments, **how):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, *arguments, stdin=pipe, stdout=pipe
    )
    try:
        async with connect_stdio(Process(process), IDENTITY, ROOTS, **how) as client:
            yield client
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


def scripted(script, **how):
    return python_server("-S", "-c", _PRELUDE + textwrap.dedent(script) + _LOOP, **how)


@asynccontextmanager
async def greeted(script):
    async with scripted(script) as client:
        await client.handshake(PATIENCE)
        yield client


async def surface_of(client):
    return await list_surface(client, await client.handshake(PATIENCE), PATIENCE)


async def call(client, name="tool", /, timeout=PATIENCE, **arguments):
    return await client.request("tools/call", {"name": name, "arguments": arguments}, timeout)


async def text_of(client, name, **arguments):
    reply = await call(client, name, **arguments)
    assert reply.outcome == "result", reply
    return reply.body["content"][0]["text"]


async def check_against_sdk_server(client, revision):
    """Go through everything that wire_sdk_server offers."""
    surface = await surface_of(client)
    assert surface.protocol_version == revision
    assert surface.server_info == {"name": "kit", "version": "3.1"}
    assert surface.instructions == "Be brief."
    assert len(surface.tools) == 6
    assert [prompt["name"] for prompt in surface.prompts] == ["greet"]
    assert [resource["uri"] for resource in surface.resources] == ["note://one"]
    assert [entry["uriTemplate"] for entry in surface.resource_templates] == ["note://by/{title}"]

    for text in ("caf\xe9 \0 \U0001f600 \u2028", "x" * 65_536):
        assert await text_of(client, "echo", text=text) == text
    assert (await call(client, "echo", text="\ud800")).outcome == "error"
    assert await text_of(client, "route", region=" Zürich") == " Zürich"
    page = await client.request("resources/read", {"uri": "note://one"}, PATIENCE)
    assert page.body["contents"][0]["text"] == "One."

    assert await text_of(client, "chatter") == "done"
    assert await text_of(client, "confirm") == "decline"
    heard = json.dumps(client.take_messages())
    assert all(text in heard for text in ("a log line", "half way", "Type your password"))
    assert ("subscriptions/acknowledged" in heard) == (revision == "2026-07-28")

    assert (await call(client, "dawdle", timeout=0.1)).outcome == "timeout"
    assert await client.is_responsive(PATIENCE)
    assert client.unread == set()
