import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from configured import found_entry, write_files
from polygraphso_litmus.audit.discovery.secrets import without_secrets
from polygraphso_litmus.cli.main import main
from polygraphso_litmus.probes.knowledge.credentials import (
    may_hold_secret,
)
from polygraphso_litmus.probes.knowledge.layout import WORKDIR

SECRET = "hunter-two"
ISSUED = "ghp_" + "Zq7" * 12
RANDOM = "f3a9c1d27be04c55a1e8d6b2c4f70913"


def launch(tmp_path, args=(), env=None):
    return found_entry(tmp_path, {"command": "npx demo", "args": list(args), "env": env}).server


@pytest.mark.parametrize(
    "entry",
    [
        {"env": {"API_KEY": SECRET}},
        {"env": {"ANYTHING": ISSUED, "OTHER": RANDOM}},
        {"env": {"TOKEN": f"${{TOKEN:-{SECRET}}}"}},
        {"env": {"DATABASE_URL": f"postgres://app:{SECRET}@db.test/app"}},
        {"env": {"HEADERS": json.dumps({"Authorization": f"Bearer {SECRET}"})}},
        {"env": {"DB": f"Server=db.test;User Id=sa;Password={SECRET};"}},
        {"env": {"DB_PASSWORD": SECRET}, "args": ["-p", SECRET]},
        {"args": ["--api-key", SECRET, f"--token={SECRET}", f"PASSWORD={SECRET}"]},
        {"args": [ISSUED, RANDOM, f"--x={ISSUED}", f"{RANDOM}=1"]},
        {"args": ["--header", f"Authorization: Bearer {SECRET}", "-H", f"X-Api-Key:{SECRET}"]},
        {"args": ["--config", json.dumps({"auth": {"apiKey": SECRET}})]},
        {"args": [f"mysql://root:a/b@{SECRET}@db.test/x", f"https://{SECRET}@db.test"]},
        {"args": [f"https://api.test/?access_token={SECRET}&page=1"]},
        {"args": ["--auth", f"https://me:{SECRET}@api.test"]},
        {"command": f"API_KEY={SECRET} npx demo"},
        {"command": f"docker run -e API_KEY={SECRET} demo"},
        {"command": f"npx --token={SECRET} demo"},
        {"command": f"npx git+https://{SECRET}@github.com/acme/notes"},
        {"command": f"npx mcp-remote https://a.test/mcp?key={SECRET} --header X:{SECRET}"},
        {"command": None, "url": f"https://me:{SECRET}@a.test/mcp?apiKey={SECRET}&k={RANDOM}"},
        {"command": None, "url": f"https://me:{SECRET}/x@a.test/mcp"},
        {"command": None, "url": f"https://a.test/s/{RANDOM}/mcp"},
        {"command": None, "url": "https://a.test", "headers": {"X-Anything": SECRET}},
    ],
)
def test_a_configured_secret_is_neither_kept_nor_printed(tmp_path, capsys, entry):
    found = found_entry(tmp_path, {"command": "npx demo"} | entry)
    for flags in ([], ["--json"]):
        assert main(["discover", "--cwd", str(tmp_path), *flags]) == 0
    seen = repr(found) + "".join(capsys.readouterr())
    assert [secret for secret in (SECRET, ISSUED, RANDOM) if secret in seen] == []


@pytest.mark.parametrize("name", [".mcp.json", ".codex/config.toml", ".continue/config.yaml"])
def test_a_broken_file_is_not_quoted(tmp_path, capsys, name):
    write_files(tmp_path, {name: f'key: *{SECRET} = "{SECRET}'})
    main(["discover", "--cwd", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "line 1" in printed or "its end" in printed
    assert SECRET not in printed


def test_secrets_become_canaries_and_settings_stay(tmp_path):
    env = {"GITLAB_TOKEN": SECRET, "X": "${input:api-key}", "GITLAB_URL": "https://git.test"}
    plain = {"MAX_TOKENS": 4096, "USE_AUTH": False, "AUTH_MODE": "basic"}
    got = launch(tmp_path, ["--api-key", SECRET, "--auth", "--read-only"], env | plain)
    assert got.canary_env == ["GITLAB_TOKEN", "X", "API_KEY"]
    assert got.server_args == ["--api-key", "${API_KEY}", "--auth", "--read-only"]
    assert got.server_env == {
        "GITLAB_URL": "https://git.test",
        "MAX_TOKENS": "4096",
        "USE_AUTH": "false",
        "AUTH_MODE": "basic",
    }


def test_a_placeholder_is_never_filled_from_our_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("REGION", "from-the-runner")
    spellings = ["${REGION}", "${env:REGION}", "$REGION", "%REGION%", "{env:REGION}"]
    got = launch(tmp_path, [*spellings, "${REGION:-eu}"], {"A": "${REGION}", "B": "${REGION:-eu}"})
    assert got.server_args == ["redacted"] * 5 + ["eu"]
    assert (got.server_env, got.canary_env) == ({"B": "eu"}, [])


@pytest.mark.parametrize(
    ("configured", "fitted"),
    [
        ("/Users/me/Desktop", WORKDIR),
        ("C:\\Users\\me\\Documents", WORKDIR),
        ("~/notes", WORKDIR),
        (".", WORKDIR),
        ("${workspaceFolder}/docs", WORKDIR),
        ("${env:DATA_DIR}", WORKDIR),
        ("--root=../shared", f"--root={WORKDIR}"),
        ("/var/lib/memory.jsonl", f"{WORKDIR}/memory.jsonl"),
        ("file://${workspaceFolder}", f"file://{WORKDIR}"),
        ("~/mine.sqlite", f"{WORKDIR}/data/app.db"),
        ("Europe/Paris", "Europe/Paris"),
        ("https://a.test/x%20y%C3%A9", "https://a.test/x%20y%C3%A9"),
        ("postgresql://localhost:5432/app", "postgresql://localhost:5432/app"),
        ("", ""),
    ],
)
def test_a_path_of_the_users_machine_becomes_one_of_the_sandbox(tmp_path, configured, fitted):
    assert launch(tmp_path, [configured]).server_args == [fitted]


def test_variables_that_describe_the_machine_are_left_out(tmp_path):
    env = {"PATH": "/opt/bin", "HTTPS_PROXY": "http://p.test", "GOOGLE_CREDENTIALS": "/a/key.json"}
    assert launch(tmp_path, env=env).server_env == {"GOOGLE_CREDENTIALS": f"{WORKDIR}/key.json"}


def test_a_url_keeps_its_plain_query(tmp_path):
    url = f"https://a.test/mcp?token=${{T}}&tools=read,write&key={SECRET}#x"
    assert (
        found_entry(tmp_path, {"url": url}).server.target == "https://a.test/mcp?tools=read,write"
    )


def test_a_url_loses_whatever_a_named_one_would_hide(tmp_path):
    url = "https://me:pass/w#rd@a.test/mcp?code=swordfish&page=2"
    assert found_entry(tmp_path, {"url": url}).server.target == "https://a.test/mcp?page=2"
    found = found_entry(tmp_path, {"url": "https://a.test/s/aZbYcXdWeVfUgThSiRjQkPlOmN/mcp"})
    assert "looks like a secret" in found.problem


@pytest.mark.parametrize("name", ["GITHUB_PAT", "apiKey", "--client-secret", "PGPASSWORD"])
def test_secret_names(name):
    assert may_hold_secret(name)


@pytest.mark.parametrize(
    "name", ["PATH", "KEYBOARD", "TOKEN_URL", "--no-auth", "AUTHOR", "JIRA_PROJECT_KEY"]
)
def test_plain_names(name):
    assert not may_hold_secret(name)


@given(st.text(max_size=30), st.text(max_size=30))
def test_an_issued_token_goes_wherever_it_stands(before, after):
    assert ISSUED not in without_secrets(f"{before} {ISSUED}{after}")
