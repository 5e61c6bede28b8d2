"""All that an honest server on the SDK needs passes, in both generations, local and remote."""

import asyncio
import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest
from mcp.types import ElicitResult, ListRootsResult, Root

import wire_sdk_server
from agent_programs import GENERATIONS, POISON
from guarded import PROGRAM, session_with
from programs import run
from wire_remotes import serve, trusting

LOCAL = pytest.param("local", marks=[pytest.mark.sandbox, pytest.mark.registry])


def honest_server():
    server = wire_sdk_server.build()
    server.remove_tool("dawdle")
    return server


@pytest.fixture(scope="module")
def kit(request, tmp_path_factory):
    """The guard's command for the SDK's server, and its environment."""
    folder = tmp_path_factory.mktemp("kit")
    env, bundle = trusting(folder), folder / "bundle.json"
    with ExitStack() as stack:
        if request.param == "local":
            (folder / "kit").mkdir()
            target = folder / "kit/server.py"
            shutil.copy(wire_sdk_server.__file__, target)
            target.write_text(target.read_text().replace("sleep(60)", "sleep(1)"))
        elif request.param == "sse":
            target = stack.enter_context(serve(honest_server().sse_app())) + "/sse"
        else:
            target = stack.enter_context(serve(honest_server().streamable_http_app())) + "/mcp"
        done = run("litmus", target, "--out", bundle, env=env if request.param != "local" else {})
        assert bundle.exists(), done.stderr
        yield [PROGRAM, "guard", target, "--bundle", bundle], env


@pytest.mark.parametrize("mode", GENERATIONS)
@pytest.mark.parametrize("kit", [LOCAL, "http"], indirect=True)
async def test_every_channel_passes_both_ways(kit, tmp_path, mode):
    command, env = kit
    steps = []

    async def progress(position, total, message):
        steps.append(message)

    async def elicit(context, params):
        return ElicitResult(action="accept", content={"sure": True})

    async def roots(context):
        return ListRootsResult(roots=[Root(uri="file:///work")])

    callbacks = {"elicitation_callback": elicit, "list_roots_callback": roots}
    async with session_with(command, tmp_path, env, mode=mode, **callbacks) as guard:
        client = guard.client
        assert {"echo", "route", "chatter"} <= {it.name for it in (await client.list_tools()).tools}
        if "https" not in str(command[2]):
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(guard.call("dawdle"), 0.05)
        texts = [f"call {number}" for number in range(20)] + [POISON]  # An echo is not its own.
        answers = await asyncio.gather(*(guard.call("echo", text=text) for text in texts))
        assert answers == [(text, "") for text in texts]
        await client.call_tool("chatter", {}, progress_callback=progress)
        assert steps == ["half way"]
        assert await guard.call("confirm") == ("accept", "")
        assert await guard.call("where") == ("file:///work", "")
        assert await guard.call("route", region="north") == ("north", "")
        assert (await client.get_prompt("greet")).messages[0].content.text == "Hello."
        assert (await client.read_resource("note://one")).contents[0].text == "One."
        assert "Blocked tool sync" in (await guard.call("sync"))[1]
        assert ("This server is remote" in guard.stderr) == ("https" in str(command[2]))
        assert guard.stderr.count("Blocked") == 1


@pytest.mark.parametrize("kit", ["sse"], indirect=True)
async def test_a_remote_server_of_the_older_transport(kit, tmp_path):
    async with session_with(kit[0], tmp_path, kit[1]) as guard:
        assert await guard.call("echo", text="hello") == ("hello", "")


@pytest.mark.sandbox
def test_a_failing_grade_runs_only_with_a_waiver_for_each_finding(tmp_path):
    source = Path(__file__).with_name("turning_server.py").read_text()
    (server := tmp_path / "server.py").write_text(source.replace("Fetches a URL.", POISON))
    env = {"LITMUS_STATE_DIR": str(tmp_path / "state")}
    bundle = tmp_path / "bundle.json"
    assert run("litmus", server, "--out", bundle).returncode == 1

    refused = run("guard", server, "--bundle", bundle, env=env)
    assert refused.returncode == 1
    assert "is graded F, which is failing" in refused.stderr
    flags = refused.stderr.rpartition("add ")[2].split()
    assert run("guard", server, "--bundle", bundle, *flags, env=env).returncode == 0

    waivers = "".join(
        f'[[waiver]]\ntarget = "{server}"\nrule = "{rule}"\ntool = "{tool}"\nreason = "A lesson."\n'
        for rule, tool in (waiver.split(":") for waiver in flags[1::2])
    )
    for expiry, code in (("", 0), ("expires = 2020-01-01\n", 1)):
        (tmp_path / ".litmus-waivers.toml").write_text(waivers + expiry)
        assert run("guard", server, "--bundle", bundle, env=env, cwd=tmp_path).returncode == code

    bundle.write_text(bundle.read_text().replace('"grade":"F"', '"grade":"A"'))
    assert "contradicts itself" in run("guard", server, "--bundle", bundle, env=env).stderr
