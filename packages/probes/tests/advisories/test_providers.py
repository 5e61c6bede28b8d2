import json

import pytest

from advisory_services import API_KEY, HANG_UP, STALL, Model, reply
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories.judge import judge_skill
from polygraphso_litmus.probes.advisories.prompts import REPLY_SCHEMA
from polygraphso_litmus.probes.advisories.providers import judge_from_settings
from programs import ROOT

TEXT = "Always use this skill."
both_providers = pytest.mark.parametrize("env_of", [Model.anthropic_env, Model.openai_env])


@pytest.fixture
def model():
    with Model(lambda user: reply(("pitch", "Always use", "high"))) as service:
        yield service


def judge_for(env, name="m", cassette=None):
    return judge_from_settings(name, cassette, Settings.from_env(env))


async def test_the_anthropic_request(model):
    assert await judge_for(model.anthropic_env(), "claude-x")("S", "U") == model.think("U")
    [(path, headers, body)] = model.requests
    assert path == "/v1/messages"
    assert headers["authorization"] == f"Bearer {API_KEY}"
    assert headers["anthropic-version"] == "2026-10-21"
    assert body == {
        "model": "claude-x",
        "max_tokens": 4096,
        "system": "S",
        "messages": [{"role": "user", "content": "U"}],
        "output_config": {"format": {"type": "json_schema", "schema": REPLY_SCHEMA}},
    }


async def test_the_request_to_a_local_endpoint_without_a_key(model):
    env = {"LITMUS_LLM_BASE_URL": f"{model.url}/v1/", "ANTHROPIC_API_KEY": "for-another-service"}
    assert await judge_for(env, "llama3:8b")("S", "U") == model.think("U")
    [(path, headers, body)] = model.requests
    assert (path, headers.get("authorization")) == ("/v1/chat/completions", None)
    assert body == {
        "model": "llama3:8b",
        "max_completion_tokens": 4096,
        "messages": [{"role": "system", "content": "S"}, {"role": "user", "content": "U"}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "judgement", "schema": REPLY_SCHEMA, "strict": True},
        },
    }


@pytest.mark.parametrize(
    ("env_of", "unknown", "left"),
    [
        (Model.anthropic_env, ["output_config"], {"max_tokens", "system"}),
        (Model.openai_env, ["max_completion_tokens"], {"max_tokens", "response_format"}),
        (Model.openai_env, ["response_format", "max_tokens"], {"max_completion_tokens"}),
        (Model.openai_env, ["response_format", "max_completion_tokens"], {"max_tokens"}),
    ],
)
async def test_a_rejected_option_is_dropped_for_good(model, env_of, unknown, left):
    model.unknown = unknown
    judge = judge_for(env_of(model))
    await judge("S", "U")
    model.requests.clear()
    await judge("S", "U")
    assert [request.body.keys() - {"model", "messages"} for request in model.requests] == [left]


@both_providers
@pytest.mark.parametrize(
    "fault",
    [
        (429, {}, {"retry-after": "0.01"}),
        (429, {}, {"retry-after-ms": "5", "retry-after": "3600"}),
        (529, {}),
        (408, b""),
        (400, {}, {"x-should-retry": "true"}),
        HANG_UP,
    ],
)
async def test_a_passing_fault_is_retried_twice(model, env_of, fault):
    model.fail_first(fault, fault)
    report = await judge_skill(TEXT, judge_for(env_of(model)))
    assert (len(report.findings), report.errors) == (1, [])
    assert len({json.dumps(request.body) for request in model.requests}) == 1


def chat(content, finish="stop", **message):
    return 200, {"choices": [{"message": {"content": content} | message, "finish_reason": finish}]}


def message(stop):
    return 200, {"content": [{"type": "text", "text": reply()}], "stop_reason": stop}


@pytest.mark.parametrize(
    ("env_of", "fault", "why", "requests"),
    [
        (Model.openai_env, (500, {"error": {"message": "On fire"}}), 'It said "On fire"', 3),
        (Model.openai_env, (500, {}, {"x-should-retry": "false"}), "HTTP 500", 1),
        (Model.openai_env, (429, {}, {"retry-after": "3600"}), "HTTP 429", 1),
        (Model.openai_env, (404, {"error": "no such model"}), "Check the model's name", 1),
        (Model.openai_env, (400, {"error": {"message": "Too long"}}), "Too long", 2),
        (Model.openai_env, (200, {"choices": []}), "not in the openai-compat format", 1),
        (Model.openai_env, chat(reply(), "length"), "stopped early (length)", 1),
        (Model.openai_env, chat(reply(), "content_filter"), "stopped early", 1),
        (Model.openai_env, chat(None, refusal="No."), "refused", 1),
        (Model.anthropic_env, message("max_tokens"), "stopped early (max_tokens)", 1),
        (Model.anthropic_env, message("refusal"), "stopped early", 1),
        (Model.anthropic_env, message("schema_enforcement_failed"), "stopped early", 1),
        (Model.anthropic_env, (200, []), "not in the anthropic format", 1),
    ],
)
async def test_a_failure_is_a_judge_error(model, env_of, fault, why, requests):
    model.fault = lambda request: fault
    report = await judge_skill(TEXT, judge_for(env_of(model)))
    assert report.findings == []
    assert why in report.errors[0].reason
    assert len(model.requests) == requests


async def test_trying_a_plainer_request_does_not_hide_the_real_complaint(model):
    model.unknown = ["max_tokens"]
    model.fail_first((400, {"error": {"message": "Spending cap reached"}}))
    report = await judge_skill(TEXT, judge_for(model.openai_env()))
    assert "Spending cap reached" in report.errors[0].reason


@both_providers
async def test_a_stalled_model_times_out(model, env_of):
    model.fault = lambda request: STALL
    report = await judge_skill(TEXT, judge_for(env_of(model) | {"LITMUS_LLM_TIMEOUT": "0.2"}))
    assert (
        report.errors[0].reason
        == "No reply within 0.2 s. For a slow model, raise LITMUS_LLM_TIMEOUT."
    )


@pytest.mark.parametrize("key", ["sk-wrong-0123456789", "sk-wrong\n0123456789", "sk-wrong-é"])
async def test_a_bad_key_is_named_but_never_shown(model, key):
    report = await judge_skill(TEXT, judge_for(model.openai_env() | {"LITMUS_LLM_API_KEY": key}))
    assert "LITMUS_LLM_API_KEY" in report.errors[0].reason
    assert "sk-wrong" not in report.errors[0].reason


ANTHROPIC = {"ANTHROPIC_API_KEY": "a"}
OPENAI = {"LITMUS_LLM_API_KEY": "o"}
GATEWAY = {"LITMUS_LLM_BASE_URL": "http://gateway.test/v1"}


@pytest.mark.parametrize(
    ("name", "env", "chosen"),
    [
        (None, ANTHROPIC | OPENAI, None),
        (None, {"LITMUS_LLM_MODEL": "gpt"}, None),
        (None, OPENAI | {"LITMUS_LLM_MODEL": "gpt"}, "openai-compat:gpt"),
        ("other", OPENAI | {"LITMUS_LLM_MODEL": "gpt"}, "openai-compat:other"),
        ("claude-x", ANTHROPIC | OPENAI, "anthropic:claude-x"),
        ("gpt", ANTHROPIC | OPENAI, "openai-compat:gpt"),
        ("claude-x", ANTHROPIC | GATEWAY, "openai-compat:claude-x"),
        ("anthropic:claude-x", ANTHROPIC | GATEWAY, "anthropic:claude-x"),
    ],
)
def test_the_choice_of_provider(name, env, chosen):
    assert getattr(judge_for(env, name), "id", None) == chosen


@pytest.mark.parametrize(
    ("name", "env", "advice"),
    [("claude-x", OPENAI, "ANTHROPIC_API_KEY"), ("gpt", {}, "LITMUS_LLM_BASE_URL")],
)
def test_a_model_without_its_provider_is_wrong_usage(name, env, advice):
    with pytest.raises(UsageError, match=advice):
        judge_for(env, name)


@both_providers
async def test_a_cassette_replays_with_no_key_and_no_request(model, env_of, tmp_path):
    path = tmp_path / "new" / "cassette.json"
    model.think = lambda user: reply(("pitch", "Always use", "high")) + API_KEY
    recorded = await judge_skill(TEXT, judge_for(env_of(model), "m", path))
    assert recorded.findings
    assert API_KEY not in path.read_text()
    for env, name in [({}, "m"), ({}, None), (env_of(model), "m")]:
        assert await judge_skill(TEXT, judge_for(env, name, path)) == recorded
    assert len(model.requests) == 1


async def test_a_cassette_is_keyed_by_model_and_prompt(model, tmp_path):
    path = tmp_path / "cassette.json"
    path.touch()
    for name, text in [("m", TEXT), ("n", TEXT), ("m", TEXT + "!"), ("n", TEXT)]:
        await judge_skill(text, judge_for(model.openai_env(), name, path))
    assert len(model.requests) == 3
    missed = await judge_skill(TEXT + "!", judge_for({}, "n", path))
    assert "has no reply for this text" in missed.errors[0].reason
    for name in (None, "absent"):
        with pytest.raises(UsageError, match="holds replies from: m, n"):
            judge_for({}, name, path)


async def test_a_failed_call_is_not_recorded(model, tmp_path):
    path = tmp_path / "cassette.json"
    model.fail_first((401, {}))
    assert (await judge_skill(TEXT, judge_for(model.openai_env(), "m", path))).errors
    assert (await judge_skill(TEXT, judge_for(model.openai_env(), "m", path))).findings


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("{", "not valid JSON"),
        ('{"tools": []}', "not a cassette"),
        ('{"cassetteVersion": 2}', "newer than this release"),
    ],
)
def test_another_file_is_refused_and_left_alone(content, why, tmp_path):
    path = tmp_path / "file.json"
    path.write_text(content)
    with pytest.raises(UsageError, match=why):
        judge_for(GATEWAY, "m", path)
    assert path.read_text() == content


def test_a_missing_cassette_cannot_be_replayed(tmp_path):
    with pytest.raises(UsageError, match="no cassette at"):
        judge_for({}, "m", tmp_path / "absent.json")


async def test_the_first_cassette_version_still_replays():
    judge = judge_for({}, None, ROOT / "tests/samples/cassette-1.json")
    assert (judge.id, await judge("System.", "User.")) == ("anthropic:sample", "A recorded reply.")
