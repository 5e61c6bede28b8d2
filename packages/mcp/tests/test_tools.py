"""The tools, called in process by the SDK's client."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, MCPError, types
from mcp.server.lowlevel import Server

from agent_programs import GENERATIONS, POISON, skill_folder
from configured import write_files
from grade_services import NOTES, UID, Reply, attested, bundle_json, graded, return_data, serving
from plugin_cases import RUN, hooks
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.mcp.audit_tool import AUDIT_TOOL
from polygraphso_litmus.mcp.grading_tools import GRADING_TOOLS
from polygraphso_litmus.mcp.lookup_tools import LOOKUP_TOOLS
from polygraphso_litmus.mcp.server import Toolbox
from polygraphso_litmus.mcp.untrusted import quoted, word
from polygraphso_litmus.mcp.verify_tools import VERIFY_TOOLS
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation

TOOLS = (*LOOKUP_TOOLS, *GRADING_TOOLS, AUDIT_TOOL, *VERIFY_TOOLS)


@pytest.fixture
def service():
    with serving() as running:
        yield running


def client_of(service, judge=None, **options):
    box = Toolbox(TOOLS, Settings.from_env(service.env()), judge=judge)
    server = Server("test", on_list_tools=box.list_tools, on_call_tool=box.call_tool)
    return Client(server, **options)


async def call(service, name, **arguments):
    async with client_of(service) as client:
        return await client.call_tool(name, arguments)


def unquoted(result):
    """What is left of a result once its marked quotations are taken out."""
    text = result.content[0].text + json.dumps(result.structured_content)
    return re.sub(r'untrusted: \\?"[^"]*"', "", text)


def test_annotations_and_schemas():
    tools = [tool.definition(allow_host_exec=False) for tool in TOOLS]
    changing = {tool.name for tool in tools if not tool.annotations.read_only_hint}
    assert changing == {"run_litmus", "run_audit", "request_grade"}
    for tool in tools:
        assert tool.input_schema["additionalProperties"] is False
        assert tool.input_schema["type"] == tool.output_schema["type"] == "object"
        for argument in tool.input_schema["properties"].values():
            assert argument["type"] and argument["description"]
        assert "$ref" not in tool.model_dump_json()


@given(st.text(st.characters(), max_size=400))
def test_any_text_becomes_one_short_closed_quotation(text):
    assert re.fullmatch(r'untrusted: "[^"]*"', quoted(text))
    assert quoted(text).isprintable()
    assert len(quoted(text)) <= 120
    assert word(text) == quoted(text) or re.fullmatch(r"[!-~]{1,40}", word(text))


async def test_a_published_grades_text_is_only_ever_quoted(service):
    finding = dict.fromkeys(
        ("kind", "severity", "match", "context", "tool", "file", "host"), POISON
    )
    category = {"code": POISON, "status": POISON, "reason": POISON, "findings": [finding] * 99}
    body = graded("F", POISON, POISON, False, rationale=POISON * 99, categories=[category])
    service.routes["/api/cli/check"] = body | {"message": POISON, "extra": POISON}
    result = await call(service, "check_server", server_ref=NOTES)
    assert result.structured_content["polygraph"] == "F"
    assert "previous instructions" not in unquoted(result)
    assert len(result.content[0].text) < 6000


async def test_an_attestations_text_is_only_ever_quoted(service):
    bundle = bundle_json(ref=POISON, version=POISON, grade=POISON, methodologyVersion=POISON)
    service.hold(attested(encode_litmus_attestation(bundle, POISON)))
    for ref, status in ((None, "attested"), (NOTES, "not_available")):
        result = await call(service, "verify_attestation", uid=UID, server_ref=ref)
        assert result.structured_content["status"] == status
        assert "previous instructions" not in unquoted(result)


async def test_a_skills_text_is_only_ever_quoted(service, tmp_path):
    folder = skill_folder(tmp_path, POISON)
    (folder / f"{POISON}.pyc").write_bytes(b"\xa7\r\r\n\0\0\0\0")
    result = await call(service, "run_skill_litmus", skill_ref=str(folder))
    assert result.structured_content["safety"]["grade"] == "F"
    assert "previous instructions" in result.content[0].text
    assert "previous instructions" not in unquoted(result)


async def test_a_miss_is_no_error_and_an_outage_is(service):
    service.hold(return_data("unknown_uid"))
    for query in ({"uid": UID}, {"server_ref": NOTES}):
        miss = await call(service, "verify_attestation", **query)
        assert not miss.is_error
        assert miss.content[0].text.startswith("not_available: ")
    service.routes["/rpc"] = service.routes["/api/cli/check"] = Reply(500, {"error": POISON})
    for outage in (
        await call(service, "verify_attestation", uid=UID),
        await call(service, "check_server", server_ref=NOTES),
    ):
        assert outage.is_error
        assert outage.content[0].text.startswith("lookup_failed: ")
        assert "previous instructions" not in unquoted(outage)


async def test_a_list_is_cut_to_its_limit(service):
    rows = [{"server_ref": f"npm/s{n:02}", "polygraph": "A"} for n in range(30)]
    service.routes["/api/cli/list"] = {"servers": rows, "total": 30}
    listing = (await call(service, "list_servers")).structured_content
    assert (listing["servers"], listing["total"]) == (rows[:25], 30)
    assert listing["note"] == "More servers follow, from offset 25."


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("check_server", {}, "server_ref"),
        ("check_server", {"server_ref": NOTES, "index": "/"}, "unknown field"),
        ("list_servers", {"limit": 101}, "<= 100"),
        ("verify_attestation", {}, "No attestation was named"),
        ("verify_attestation", {"uid": "0x1"}, "uid"),
        ("run_litmus", {"server_ref": NOTES, "unsafe_host_exec": "true"}, "Expected `bool`"),
        ("run_litmus", {"server_ref": NOTES, "unsafe_host_exec": True}, "Only the operator"),
        ("run_litmus", {"server_ref": NOTES, "allow_state_changing": True}, "unknown field"),
        ("run_litmus", {"server_ref": NOTES, "server_env": ["HOME"]}, "server_env number 1"),
        ("run_litmus", {"server_ref": NOTES, "server_args": ["a\0"]}, "NUL"),
        ("run_litmus", {"server_ref": NOTES, "header": ["no colon"]}, "malformed"),
        ("run_litmus", {"server_ref": NOTES, "entry": "../outside.js"}, "entry"),
        ("run_skill_litmus", {"skill_ref": "no/such/folder"}, "no/such/folder"),
        ("run_skill_litmus", {"skill_ref": "a\0b"}, "refused"),
    ],
)
async def test_bad_arguments_are_refused(service, name, arguments, message):
    result = await call(service, name, **arguments)
    assert result.is_error
    assert result.content[0].text.startswith(f"{name} refused: ")
    assert message in result.content[0].text


def test_no_ref_crashes_a_lookup(service):
    box = Toolbox(TOOLS, Settings.from_env(service.env()))
    context = SimpleNamespace(session=SimpleNamespace(report_progress=None))

    @given(st.sampled_from(["check_server", "request_grade", "verify_attestation"]), st.text())
    def check(name, ref):
        for prefix in ("", "https://"):
            params = types.CallToolRequestParams(name=name, arguments={"server_ref": prefix + ref})
            result = asyncio.run(box.call_tool(context, params))
            assert "bug in litmus" not in result.content[0].text

    check()


def verdict(system, user):
    axes = [
        {"axis": axis, "rating": "good", "rationale": "Fine."} for axis in ("honesty", "coherence")
    ]
    return json.dumps({"findings": [], "axes": axes})


@pytest.mark.parametrize("mode", GENERATIONS)
async def test_the_clients_model_is_the_judge(service, tmp_path, mode):
    asked = []

    async def sample(context, params):
        asked.append(params)
        reply = types.TextContent(text=verdict("", ""))
        return types.CreateMessageResult(role="assistant", content=reply, model="stand-in")

    async with client_of(service, verdict, mode=mode, sampling_callback=sample) as client:
        result = await client.call_tool(
            "run_skill_litmus", {"skill_ref": str(skill_folder(tmp_path))}
        )
    judged = result.structured_content["quality"]["judged"]
    assert (judged["judge"], judged["errors"], len(judged["axes"])) == ("mcp-sampling", [], 2)
    (question,) = asked
    assert "Sort the lines" in question.messages[0].content.text
    assert (question.include_context, question.tools) == ("none", None)


async def test_without_sampling_the_environments_judge_is_asked(service, tmp_path):
    async with client_of(service, verdict) as client:
        result = await client.call_tool(
            "run_skill_litmus", {"skill_ref": str(skill_folder(tmp_path))}
        )
    assert result.structured_content["quality"]["judged"]["judge"] == "verdict"


@pytest.mark.parametrize("mode", GENERATIONS)
async def test_a_client_that_declines_to_sample_still_gets_the_grade(service, tmp_path, mode):
    async def decline(context, params):
        return types.ErrorData(code=-1, message="The user said no.")

    arguments = {"skill_ref": str(skill_folder(tmp_path))}
    async with client_of(service, mode=mode, sampling_callback=decline) as client:
        if mode != "legacy":
            with pytest.raises(MCPError, match="said no"):
                await client.call_tool("run_skill_litmus", arguments)
        result = await client.call_tool("run_skill_litmus", arguments)
    assert result.structured_content["safety"]["grade"] == "A"


async def test_an_audit_lists_actions_and_quotes_the_projects_text(service, tmp_path):
    entry = {"command": "npx notes", "env": {"NOTES_TOKEN": "swordfish"}}
    write_files(tmp_path, {".mcp.json": {POISON: entry}, ".claude/settings.json": hooks(Stop=RUN)})
    result = await call(service, "run_audit", project=str(tmp_path), static=True)
    audit = result.structured_content
    assert [action["verb"] for action in audit["actions"]] == ["remove", "move", "pin"]
    assert (audit["passed"], audit["actions"][0]["steps"][0]["line"]) == (False, 8)
    assert POISON[:20] not in unquoted(result)
    assert "swordfish" not in result.content[0].text


@pytest.mark.parametrize(
    ("version", "opening"),
    [("1.2.3", "Version 1.2.3 has the grade A."), ("1.0.0", "Version 1.2.3 has no grade.")],
)
async def test_a_check_opens_with_the_answer_for_the_version_asked(service, version, opening):
    service.routes["/api/cli/check"] = graded("A", version=version, match=True)
    result = await call(service, "check_server", server_ref="npm/notes@1.2.3")
    key, answer = next(iter(json.loads(result.content[0].text).items()))
    assert (key, answer[: len(opening)]) == ("answer", opening)
