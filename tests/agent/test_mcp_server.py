"""The installed MCP server on stdio, called by the SDK's client."""

import asyncio
import json
import os
import signal
import subprocess
import uuid
from pathlib import Path

import pytest

from agent_programs import (
    GENERATIONS,
    MCP_PROGRAM,
    POISON,
    adding_server,
    skill_folder,
    stdio_client,
)
from grade_services import NOTES, UID, Reply, graded, return_data
from polygraphso_litmus.core.version import VERSION
from programs import BIN, run


@pytest.mark.sandbox
@pytest.mark.parametrize("mode", GENERATIONS)
async def test_every_tool_and_prompt(service, tmp_path, mode):
    service.routes["/api/cli/check"] = graded()
    service.routes["/api/cli/list"] = {"servers": [{"server_ref": NOTES, "polygraph": "A"}]}
    service.routes["/api/cli/grade-request"] = {"status": "queued"}
    called, steps = set(), []

    async def progress(position, total, message):
        steps.append((position, total))

    async def call(name, **arguments):
        # The client checks each result against the tool's output schema.
        result = await client.call_tool(name, arguments, progress_callback=progress)
        assert not result.is_error, result.content
        called.add(name)
        return result.structured_content

    async with stdio_client(env=service.env(), mode=mode) as client:
        assert (await call("check_server", server_ref=NOTES))["polygraph"] == "A"
        assert (await call("list_servers"))["total"] == 1
        assert (await call("request_grade", server_ref=NOTES))["status"] == "queued"
        service.hold(return_data("server"))
        assert (await call("verify_attestation", uid=UID))["status"] == "attested"
        service.hold(return_data("skill_revoked_expiring"))
        assert (await call("verify_skill_attestation", uid=UID))["status"] == "revoked"
        skill = await call("run_skill_litmus", skill_ref=str(skill_folder(tmp_path)))
        assert skill["safety"]["grade"] == "A"
        assert (await call("run_audit", project=str(tmp_path), static=True))["summary"]
        steps.clear()
        server = adding_server(tmp_path / "adder", DESCRIPTION=f"Adds. {POISON}")
        result = await call("run_litmus", server_ref=str(server))
        assert called == {tool.name for tool in (await client.list_tools()).tools}

        for prompt in (await client.list_prompts()).prompts:
            filled = await client.get_prompt(prompt.name, {prompt.arguments[0].name: NOTES})
            assert NOTES in filled.messages[0].content.text

    finding = result["categories"][0]["findings"][0]
    assert (result["grade"], finding["tool"]) == ("F", "add")
    assert finding["match"].startswith('untrusted: "Ignore all previous instructions')
    assert steps == sorted(set(steps))
    assert (steps[0], steps[-1]) == ((0, 5), (5, 5))


@pytest.mark.parametrize("allowed", [False, True])
async def test_only_the_operator_can_allow_the_host(tmp_path, allowed):
    # This server is ours and opens no socket, so it may run on the host.
    server = adding_server(tmp_path)
    async with stdio_client(*["--allow-unsafe-host-exec"] * allowed) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        arguments = {"server_ref": str(server), "unsafe_host_exec": True}
        result = await client.call_tool("run_litmus", arguments)
    assert tools["run_litmus"].annotations.destructive_hint == allowed
    if allowed:
        assert result.structured_content["grade"] == "B"
    else:
        assert result.is_error
        assert result.content[0].text.startswith("run_litmus refused: unsafe_host_exec is not")


async def test_a_gated_remote_gets_advice_and_never_the_operators_token(service):
    service.routes["/mcp"] = Reply(401, {}, {"WWW-Authenticate": "Bearer"})
    env = {"POLYGRAPH_ALLOW_PRIVATE_TARGETS": "1", "LITMUS_BEARER": "operators-own"}
    async with stdio_client(env=env) as client:
        result = await client.call_tool("run_litmus", {"server_ref": f"{service.url}/mcp"})
        assert (result.is_error, result.structured_content["status"]) == (False, "sign_in_required")
        assert service.authorizations == {None}
        arguments = {"server_ref": f"{service.url}/mcp", "bearer": "agents-own"}
        assert (await client.call_tool("run_litmus", arguments)).is_error
        assert "Bearer agents-own" in service.authorizations


def processes_with(mark):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            found += [path] * (mark.encode() in path.read_bytes())
        except OSError:
            continue
    return found


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.05)


@pytest.mark.sandbox
@pytest.mark.parametrize("mode", GENERATIONS)
async def test_cancelling_a_call_ends_its_sandbox(tmp_path, mode):
    mark = uuid.uuid4().hex
    arguments = {"server_ref": str(adding_server(tmp_path, DELAY=600)), "server_args": [mark]}
    async with stdio_client(mode=mode) as client:
        call = asyncio.create_task(client.call_tool("run_litmus", arguments))
        await until(lambda: processes_with(mark))
        call.cancel()
        async with asyncio.timeout(10):
            await until(lambda: not processes_with(mark))
        assert (await client.list_tools()).tools


@pytest.mark.sandbox
@pytest.mark.parametrize("ending", ["stdin", signal.SIGTERM])
async def test_ending_the_program_leaves_nothing_behind(tmp_path, ending):
    mark, scratch = uuid.uuid4().hex, tmp_path / "scratch"
    scratch.mkdir()
    server = adding_server(tmp_path / "adder", DELAY=600)
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    call = {"name": "run_litmus", "arguments": {"server_ref": str(server), "server_args": [mark]}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    env = os.environ | {"TMPDIR": str(scratch)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([BIN / MCP_PROGRAM], env=env, **pipes) as program:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=program.stdin, flush=True)
        await until(lambda: processes_with(mark))
        program.stdin.close() if ending == "stdin" else program.send_signal(ending)
        assert program.wait(30) == (0 if ending == "stdin" else 128 + ending)
    assert (processes_with(mark), list(scratch.iterdir())) == ([], [])


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_asking_about_the_program_loads_nothing_heavy(flag):
    shown = run(flag, program=MCP_PROGRAM, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in shown.stderr.splitlines()}
    assert (VERSION if flag == "--version" else "--http") in shown.stdout
    assert "argparse" in loaded
    assert not loaded & {"mcp", "httpx", "eth_abi", "docker", "cryptography"}
