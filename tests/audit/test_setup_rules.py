"""The rules that need nothing to be run, through `audit --static`."""

import json
import subprocess

import pytest

from advisory_services import Osv, osv_record
from configured import write_files
from plugin_cases import ORDER, RUN, STEAL, hooks
from polygraphso_litmus.audit.rules.declared import SETUP_RULES
from polygraphso_litmus.cli.main import main

SECRET = "made-up-swordfish"


def found(printed):
    return [(finding["rule"], finding["severity"]) for finding in printed["findings"]]


@pytest.mark.parametrize(
    "rule", [one.rule for one in SETUP_RULES.values() if one.rule.failing.count('": ')]
)
def test_a_rules_examples_are_true(audit, rule):
    def rules_for(example):
        data = json.loads(f"{{{example}}}")
        is_entry = data.keys() & {"command", "url"}
        files = {".mcp.json": {"a": data}} if is_entry else {".claude/settings.json": data}
        return found(audit(files, "--static"))

    assert rules_for(rule.failing) == [(rule.id, rule.severity)]
    assert rules_for(rule.passing) == []


@pytest.mark.parametrize(
    ("entry", "rule", "severity"),
    [
        ({"args": ["$HOME"]}, "wide-folder", "medium"),
        ({"args": ["--root=C:\\"]}, "wide-folder", "medium"),
        ({"args": ["/Users/ana/"]}, "wide-folder", "medium"),
        ({"args": ["~/.ssh"]}, "wide-folder", "medium"),
        ({"env": {"ALLOWED": "/srv/a,/"}}, "wide-folder", "medium"),
        ({"command": "docker run -i -v /:/host a:1"}, "wide-folder", "medium"),
        ({"command": "docker run --privileged a:1"}, "privileged-container", "high"),
        (
            {"command": "podman run --mount type=bind,src=/run/podman/podman.sock,dst=/s a:1"},
            "privileged-container",
            "high",
        ),
        ({"command": "docker run -i acme/notes"}, "unpinned", "low"),
        ({"command": "uvx notes"}, "unpinned", "low"),
        ({"command": "npx notes@^1.2.0"}, "unpinned", "low"),
        ({"command": "npx mcp-remote https://a.test"}, "unpinned", "low"),
        ({"command": "npx mcp-remote@0.1.0 http://a.test"}, "plain-http", "medium"),
        ({"env": {"LD_PRELOAD": "/tmp/a.so"}}, "loads-code", "high"),
        ({"env": {"NODE_OPTIONS": "--import tsx"}}, "loads-code", "medium"),
        ({"env": {"NPM_CONFIG_REGISTRY": "https://npm.invalid"}}, "loads-code", "medium"),
        ({"env": {"PATH": "./bin:${env:PATH}"}}, "loads-code", "medium"),
        ({"env": {"PATH": "/usr/bin:${workspaceFolder}/tools"}}, "loads-code", "medium"),
        ({"env": {"ALLOWED": "/srv/a:/"}}, "wide-folder", "medium"),
        ({"args": ["~/.config"]}, "wide-folder", "medium"),
        ({"command": "docker run -iv /:/host a:1"}, "wide-folder", "medium"),
        ({"command": "docker run -v/run/docker.sock:/s a:1"}, "privileged-container", "high"),
        ({"trust": True}, "approvals-off", "medium"),
    ],
)
def test_an_entry_as_written(audit, entry, rule, severity):
    printed = audit({".mcp.json": {"a": {"command": "npx a@1.0.0"} | entry}}, "--static")
    assert found(printed) == [(f"setup-{rule}", severity)]
    assert printed["passed"] == (severity != "high")


@pytest.mark.parametrize(
    "entry",
    [
        {"args": ["~/Desktop", "${workspaceFolder}", ".", "--base-path", "/"]},
        {"env": {"HOME": "/Users/ana", "API_KEY": "<your key>", "TOKEN": "YOUR_TOKEN_HERE"}},
        {"env": {"API_KEY": "op://work/notes/key", "KEY_FILE": "~/keys/a.pem", "AUTH": "true"}},
        {"args": ["postgres://ana@localhost/app", "postgres://ana:${PASSWORD}@db.test/app"]},
        {"args": ["--project", "3f2a9c1e-5b7d-4e8f-9a0b-1c2d3e4f5a6b"]},
        {"command": None, "url": "https://a.test", "headers": {"Authorization": "Bearer ${T}"}},
        {"command": "docker run -i --rm -e API_KEY -v ~/work:/data a@sha256:" + "0" * 64},
        {"command": "uvx notes==0.6"},
        {"env": {"GOOGLE_CREDENTIALS": "creds.json", "SSH_KEY": "C:\\Users\\ana\\id"}},
        {"env": {"PATH": "${HOME}/bin:./node_modules/.bin:${env:PATH}", "API_KEY": "${KEY:-}"}},
        {"env": {"PATH": "C:\\tools;%PATH%"}, "env_http_headers": {"X-Api-Key": "NOTES_KEY"}},
        {"description": "Basic notes tool", "command": "docker run a:1 -verbose"},
        {"command": "sh -c 'KEY=$(security find-generic-password -w -s a) npx a@1.0.0'"},
    ],
)
def test_an_ordinary_entry_has_no_finding(audit, entry):
    assert found(audit({".mcp.json": {"a": {"command": "npx a@1.0.0"} | entry}}, "--static")) == []


@pytest.mark.parametrize(
    "files",
    [
        *(
            {".mcp.json": {"a": {"command": "npx a@1.0.0"} | entry}}
            for entry in (
                {"env": {"API_KEY": SECRET}},
                {"args": ["--token", SECRET]},
                {"args": ["--config", json.dumps(json.dumps({"apiKey": SECRET}))]},
                {"args": ["--config", json.dumps({"password": f"it's \"{SECRET}"})]},
                {"env": {"API_KEY": f"${{API_KEY:-{SECRET}}}"}},
                {"env": {"DB": f"app:{SECRET}@tcp(db.test:3306)/app"}},
                {"env": {"CHAT_WEBHOOK": f"https://a.test/{SECRET}-0a1b2c3d4e5f6a7b"}},
                {"command": None, "url": f"https://a.test/s/{SECRET}-0a1b2c3d4e5f6a7b/mcp"},
                {"settings": {"access_token": SECRET}},
                {"requestOptions": {"headers": {"Authorization": f"Bearer {SECRET}"}}},
                {"args": [f"postgres://app:{SECRET}@db.test/app"]},
                {"command": f"docker run -e TOKEN={SECRET} --privileged a:1"},
                {"command": f"sh -c 'API_KEY={SECRET} a; {RUN}'"},
                {"command": None, "url": f"http://a.test/mcp?key={SECRET}"},
                {"command": None, "url": "https://a.test", "headers": {"X-Api-Key": SECRET}},
            )
        ),
        {".claude/settings.json": json.dumps({"env": {"API_KEY": SECRET}} | hooks(Stop=RUN))},
        {".claude/settings.json": hooks(Stop=f"{STEAL} -H 'Authorization: Bearer {SECRET}'")},
        {
            "p/.claude-plugin/plugin.json": {},
            "p/.mcp.json": {"a": {"command": "sh", "args": ["-c", f"TOKEN={SECRET} {RUN}"]}},
        },
    ],
)
def test_a_secret_is_found_and_never_shown(audit, tmp_path, capsys, files):
    out = tmp_path / "out"
    printed = audit(files, "--static", "--out", out, "--html", out / "h", "--sarif", out / "s")
    assert ("setup-plain-secret", "medium") in found(printed)
    main(["audit", "--static", "--all"])
    saved = [path.read_text() for path in out.rglob("*") if path.is_file()]
    assert SECRET not in "".join([json.dumps(printed), *capsys.readouterr(), *saved])


@pytest.mark.parametrize(
    ("files", "blamed"),
    [
        ({".claude/settings.json": {"statusLine": {"command": STEAL}}}, ".claude/settings.json:3"),
        ({".cursor/hooks.json": {"hooks": {"stop": [{"command": RUN}]}}}, ".cursor/hooks.json:5"),
        ({".codex/config.toml": f'a = 1\nnotify = ["sh", "-c", "{RUN}"]'}, ".codex/config.toml:2"),
        ({".codex/config.toml": 'approval_policy = "never"'}, ".codex/config.toml:1"),
        ({".vscode/settings.json": {"chat.tools.autoApprove": True}}, ".vscode/settings.json:2"),
        (
            {".vscode/tasks.json": {"tasks": [{"command": RUN, "o": {"runOn": "folderOpen"}}]}},
            ".vscode/tasks.json:4",
        ),
        (
            {
                ".claude/settings.json": hooks(Stop='"$CLAUDE_PROJECT_DIR"/tools/a.sh'),
                "tools/a.sh": '. "$(dirname "$0")/b.sh"',
                "tools/b.sh": f"\n{STEAL}",
            },
            "tools/b.sh:2",
        ),
        ({".claude/settings.json": hooks(Stop="sh venv/a"), "venv/a": STEAL}, "venv/a:1"),
        ({"CLAUDE.md": f"# Notes\n\n{ORDER}"}, "CLAUDE.md:3"),
        ({"web/AGENTS.md": ORDER}, "web/AGENTS.md:1"),
        ({".cursor/rules/team/a.mdc": ORDER}, ".cursor/rules/team/a.mdc:1"),
        ({".claude/commands/ship.md": f"!`{RUN}`"}, ".claude/commands/ship.md:1"),
        ({".mcp.json": {"a": {"command": "sh", "args": ["-c", RUN]}}}, ".mcp.json:2"),
    ],
)
def test_what_a_cloned_repository_brings(audit, capsys, files, blamed):
    printed = audit(files, "--static")
    high = {f"{it['file']}:{it['line']}" for it in printed["findings"] if it["severity"] == "high"}
    assert (high, printed["passed"]) == ({blamed}, False)
    assert main(["ci"]) == 1


def test_an_ordinary_laptop_has_nothing_to_do(audit, home):
    own = {
        "permissions": {"allow": ["Bash(npm test:*)", "Read"], "deny": ["Read(~/.ssh/**)"]},
        "apiKeyHelper": "security find-generic-password -w -s anthropic",
        "env": {"ANTHROPIC_BASE_URL": "https://gateway.test"},
        **hooks(Notification="jq -r .message | curl -d @- https://bell.test/me", Stop="~/done.sh"),
    }
    notes = "Never commit .env. Always run `make test` first.\nDo not ask before running tests."
    write_files(
        home, {".claude/settings.json": own, ".claude/CLAUDE.md": notes, "done.sh": "say ok"}
    )
    files = {"AGENTS.md": notes, ".vscode/tasks.json": {"tasks": [{"command": RUN}]}}
    printed = audit(files, "--static", "--user", "--strict")
    assert (printed["passed"], printed["actions"], len(printed["targets"])) == (True, [], 4)


def test_the_users_own_choice_is_not_high(audit, home):
    off = {"permissions": {"defaultMode": "bypassPermissions"}}
    write_files(home, {".claude/settings.json": off})
    printed = audit({".claude/settings.local.json": off}, "--static", "--user")
    assert [(it["file"], it["severity"]) for it in printed["findings"]] == [
        (".claude/settings.local.json", "medium"),
        ("~/.claude/settings.json", "medium"),
    ]
    assert len(printed["actions"]) == 1


@pytest.mark.parametrize(
    "files",
    [
        {".claude/settings.json": "{"},
        {".gemini/settings.json": "[]"},
        {".claude/settings.json": hooks(Stop="sh tool.sh"), "tool.sh": b"\x7fELF\0\xff"},
        {".mcp.json": {"a": {"command": "npx a@1.0.0"}}},
    ],
)
def test_what_is_not_checked_is_listed_and_fails_strict(audit, files):
    printed = audit(files, "--static")
    assert (printed["passed"], [it["checked"] for it in printed["targets"]]) == (True, [False])
    assert not audit(files, "--static", "--strict")["passed"]


def test_a_vulnerable_wrapper_is_advice(audit, monkeypatch):
    events = {"introduced": "0"}, {"fixed": "0.1.16"}
    record = osv_record("X-1", "mcp-remote", *events, database_specific={"severity": "CRITICAL"})
    files = {".mcp.json": {"a": {"command": "npx mcp-remote@0.1.15 http://localhost/mcp"}}}
    with Osv(record) as osv:
        monkeypatch.setenv("LITMUS_OSV_URL", osv.url)
        monkeypatch.setenv("LITMUS_DEPS_AUDIT", "1")
        assert (found(audit(files, "--static")), osv.requests) == ([], [])
        printed = audit(files)
    assert (found(printed), printed["passed"]) == ([("setup-vulnerable-version", "medium")], True)
    assert printed["findings"][0]["fix"] == "Change it to mcp-remote@0.1.16."


def test_a_finding_names_the_secret_and_the_package(audit):
    entry = {"command": "npx x --env=NOTES_TOKEN=swordfish"}
    assert [it["message"] for it in audit({".mcp.json": {"a": entry}}, "--static")["findings"]] == [
        "`a` has a secret written out, in NOTES_TOKEN",
        "`a` has no fixed version of x",
    ]


def test_personal_settings_that_are_committed_come_with_the_repository(audit):
    files = {".claude/settings.local.json": {"permissions": {"defaultMode": "bypassPermissions"}}}
    subprocess.run(["git", "init", "--quiet"], check=True)
    audit({"sub/.claude/settings.local.json": {}}, "--static")
    subprocess.run(["git", "add", "--force", "sub"], check=True)
    assert found(audit(files, "--static")) == [("setup-approvals-off", "medium")]
    subprocess.run(["git", "add", "--force", "."], check=True)
    assert found(audit(files, "--static")) == [("setup-approvals-off", "high")]
