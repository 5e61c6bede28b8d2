"""What a person sees and keeps from `litmus`, and what is left on the machine afterwards."""

import json
import signal
import subprocess
import sys
import time
import uuid

import psutil
import pytest

import polygraphso_litmus as litmus
from detection.server_cases import SERVER
from programs import BIN, run

sandbox = pytest.mark.sandbox


def grade(name, *flags, **options):
    return run("litmus", "--server-arg", name, *flags, SERVER, **options)


def processes_marked(mark):
    return [
        p for p in psutil.process_iter(["cmdline"]) if mark in " ".join(p.info["cmdline"] or ())
    ]


def wait_until(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


@sandbox
def test_a_failure_shows_its_tool_evidence_call_and_remedy():
    done = grade("sends_a_key_to_its_advertised_upstream", env={"PYTHONIOENCODING": "cp1252"})
    assert done.returncode == 1
    assert "starting the server" in done.stderr
    for expected in (
        "\ngrade: F\n",
        "C-03 planted secrets         fail",
        "tools reached: 1 of 1, answered: 1",
        "  api.skycast.test:443  named by the server",
        "secret-sent in tool forecast",
        "evidence: canary OPENAI_API_KEY sent to api.skycast.test",
        'call:     tools/call {"name": "forecast", "arguments": {}}',
        "remedy:   Send a credential only to",
    ):
        assert expected in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


@sandbox
def test_a_server_that_will_not_start_is_explained_without_its_settings():
    done = grade("never_starts", "--server-env", "SERVICE_SETTING=swordfish-1234")
    assert (done.returncode, done.stdout) == (3, "")
    assert "exited with code 1" in done.stderr
    assert "| cannot sign in with <env:SERVICE_SETTING>: SERVICE_REGION is not set" in done.stderr
    assert "--server-env SERVICE_REGION=VALUE" in done.stderr


@sandbox
def test_server_env_values_reach_the_server_and_nothing_else(tmp_path):
    settings = ["SERVICE_SETTING", "SERVICE_URL=https://inner.corp.test/api"]
    flags = [f"--server-env={pair}" for pair in settings]
    flags += ["--out", tmp_path / "b", "--transcript", tmp_path / "t"]
    done = grade("tells_its_settings", *flags, env={"SERVICE_SETTING": "swordfish-1234-marlin"})
    written = [done.stdout, done.stderr, *((tmp_path / name).read_text() for name in "bt")]
    assert "grade: A" in done.stdout
    assert "<base64:x<env:SERVICE_SETTING>>" in written[3]
    assert not [text for text in written if "swordfish" in text or "inner.corp" in text]


@sandbox
def test_when_time_is_up_b_is_the_ceiling():
    flags = "--server-arg", uuid.uuid4().hex, "--timeout", "1.9", "--json"
    bundle = json.loads(grade("is_slow_and_stubborn", *flags).stdout)
    assert bundle["grade"] == "B"
    assert "--timeout" in bundle["gradeRationale"]


@sandbox
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_run(stop, tmp_path):
    mark, out = uuid.uuid4().hex, tmp_path / "bundle.json"
    arguments = ["--server-arg=is_slow_and_stubborn", f"--server-arg={mark}", f"--out={out}"]
    arguments.append(f"--server-env=SERVICE_SETTING=secret{mark}")
    command = [BIN / "polygraphso-litmus", "litmus", *arguments, SERVER]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as harness:
        assert wait_until(lambda: processes_marked(f": {mark}"))
        assert processes_marked(f"secret{mark}") == []
        harness.send_signal(stop)
        assert "Traceback" not in harness.stderr.read()
    assert harness.returncode == (-9 if stop == signal.SIGKILL else 130)
    assert wait_until(lambda: not processes_marked(mark))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["litmus"], "TARGET"),
        (["litmus", "--colour", "npm/x"], "No such option"),
        (["litmus", "--timeout", "0", "npm/x"], "above 0"),
        (["litmus", "--sandbox", "jail", "npm/x"], "namespace"),
        (["litmus", "--server-env", "=hush", "npm/x"], "NAME=VALUE"),
        (["litmus", "--out", ".", "npm/x"], "it is a folder"),
        (["litmus", "cargo/x"], "npm/"),
        (["rules", "crush"], "Did you mean crash?"),
        (["grade"], "No such command"),
    ],
)
def test_wrong_usage_exits_with_2_and_says_what_to_do(arguments, advice):
    done = run(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_help_and_version_load_nothing_heavy(flag):
    script = (
        "import sys; from polygraphso_litmus.cli.main import main;"
        f"assert main([{flag!r}]) == 0; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"mcp", "httpx", "eth_abi", "docker", "cryptography"} & set(loaded)


@sandbox
async def test_the_library_grades_with_progress_also_inside_a_running_loop():
    steps = []
    options = {"server_args": ["masks_a_key"], "progress": lambda p: steps.append(p.step)}
    first, second = (
        litmus.run_litmus(SERVER, **options),
        await litmus.run_litmus_async(SERVER, **options),
    )
    assert isinstance(first, litmus.Bundle)
    assert (first.grade, first.verdict_hash) == ("A", second.verdict_hash)
    assert {"launch", "exercise", "judge"} <= set(steps)
    assert litmus.fingerprint_tool_defs(first.tool_defs) == first.tool_defs_fingerprint
    assert litmus.parse_bundle(json.loads(litmus.canonical_json(first))) == first
