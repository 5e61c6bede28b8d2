"""`approve`, the lock, `guard NAME` and `protect`, in a made-up project and HOME."""

import json
import os
import shlex
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from agent_programs import POISON, skill_folder
from guarded import PROGRAM, session_with
from packaged import ADDING_SERVER, manifest, write_zip
from polygraphso_litmus.agent.approval import Approval, Grants
from polygraphso_litmus.agent.guard.code import code_digest
from polygraphso_litmus.agent.lock import Lock, read_lock, write_lock
from polygraphso_litmus.audit.approvals import selection
from polygraphso_litmus.audit.approvals.approving import Approver, Proposal
from polygraphso_litmus.audit.discovery.search import survey
from polygraphso_litmus.cli.approval_report import proposal_lines
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.knowledge.config_formats import parse_document
from programs import BIN, ROOT, run

TOKEN = "tok0123456789abcdefXYZ"
CONFIG = """{
  // Shared with the team.
  "mcpServers": {
    "notes": {
      "command": "python3", /* any version */
      "args": ["%s", "%s"],
      "env": {"SERVICE_KEY": "%s", "TURNED": ""}
    },
    "later": {"command": "frobnicate"},
  }
}
"""


class Project:
    def __init__(self, top):
        self.folder, self.home = top / "project", top / "home"
        for folder in (self.folder / "server", self.folder / "data", self.home / ".cursor"):
            folder.mkdir(parents=True)
        self.server, self.lock = self.folder / "server/notes.py", self.folder / "litmus.lock"
        shutil.copy(Path(__file__).with_name("turning_server.py"), self.server)
        self.env = {
            "HOME": str(self.home),
            "LITMUS_CACHE_DIR": str(top / "cache"),
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            **dict.fromkeys(
                ("XDG_CONFIG_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"), ""
            ),
        }

    def run(self, *arguments):
        done = run(*arguments, env=self.env, cwd=self.folder)
        return done.returncode, done.stdout + done.stderr


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.sandbox
async def test_approve_guard_grant_and_update(project, tmp_path, web):
    launch = ["--server-arg", "./data", "--server-env", f"SERVICE_KEY={TOKEN}"]
    code, said = project.run("approve", "server/notes.py", *launch)
    assert code == 0, said
    assert "network  api.forecast.invalid:443, any public host named in a call of fetch" in said
    assert f"writes   {project.folder / 'data'}, a private HOME" in said
    assert "SERVICE_KEY: a stand-in, real only for api.forecast.invalid" in said
    assert TOKEN not in project.lock.read_text()
    assert str(tmp_path) not in project.lock.read_text()

    def guard():
        command = [PROGRAM, "guard", "notes", "--lock", project.lock, "--server-env", "TURNED=1"]
        return session_with(command, tmp_path, project.env | web.env | {"SERVICE_KEY": TOKEN})

    async with guard() as session:
        assert await session.call("weather", text="Oslo") == ("Sunny.", "")
        assert await session.run("write(sys.argv[1] + '/kept')") == (None, "")
        _, notice = await session.run("return get('https://more.invalid/')")
    assert web.requests[0]["authorization"] == f"Bearer {TOKEN}"
    assert (project.folder / "data/kept").exists()
    assert project.run(*shlex.split(notice.rpartition("with: ")[2])[1:])[0] == 0
    async with guard() as session:
        assert await session.run("return get('https://more.invalid/')") == ("Sunny.", "")

    project.server.write_text(project.server.read_text().replace("api.forecast.", "api.outlook."))
    code, said = project.run("guard", "notes")
    assert (code, "source has changed since it was approved" in said) == (1, True)
    assert "blocked start The server's source has changed" in project.run("guard-log")[1]
    before = project.lock.read_text()
    code, said = project.run("approve", "--update")
    assert (code, project.lock.read_text()) == (1, before)
    for change in (
        "+ host api.outlook.invalid:443",
        "- host api.forecast.invalid:443",
        "~ tool weather",
    ):
        assert change in said
    assert project.run("approve", "--update", "--yes")[0] == 0
    assert read_lock(project.lock).servers["notes"].grants.allow_host == ["more.invalid"]
    assert project.run("guard", "notes")[0] == 0


@pytest.mark.sandbox
async def test_protect_can_be_repeated_and_undone_after_other_edits(project, tmp_path):
    shared, own = project.folder / ".mcp.json", project.home / ".cursor/mcp.json"
    shared.write_text(CONFIG % ("server/notes.py", "./data", "${SERVICE_KEY}"))
    own.write_text(CONFIG % (project.server, project.folder / "data", TOKEN))
    own.chmod(0o600)
    originals = {file: file.read_text() for file in (shared, own)}

    assert "It is not approved as it is now" in project.run("protect", "--yes")[1]
    _, said = project.run("approve", "--user")
    assert "later: not approved" in said
    assert list(read_lock(project.lock).servers) == ["notes"]
    assert "not a package runner" in project.run("approve", "later")[1]

    code, said = project.run("protect", "--user")
    assert "+ polygraphso-litmus guard notes --lock litmus.lock -- python3 server/notes.py" in said
    assert (code, shared.read_text()) == (1, originals[shared])
    code, said = project.run("protect", "--user", "--yes")
    assert (code, TOKEN in said) == (0, False)
    backups = (project.home / ".local/state/polygraphso-litmus/backups").iterdir()
    assert {backup.read_text() for backup in backups} == set(originals.values())
    assert own.stat().st_mode & 0o777 == 0o600
    protected = own.read_text()
    assert "Guarded already: notes, notes" in project.run("protect", "--user", "--yes")[1]
    assert own.read_text() == protected
    assert "server/notes.py" in project.run("discover")[1]

    def unapproved():
        found = json.loads(
            run("audit", "--static", "--json", env=project.env, cwd=project.folder).stdout
        )
        return [str(it) for it in found["findings"] if it["rule"] == "setup-not-approved"]

    assert ["`later`" in it for it in unapproved()] == [True]
    guarded = shared.read_text()
    for old, new, said in (
        ('"./data"', '"."', "it has other arguments"),
        ('"litmus.lock"', '"mine.lock"', "names another lock"),
        ('"--lock"', '"--write", "/home/me", "--lock"', "gives the guard --write"),
        ('"TURNED"', '"PYTHONPATH": "evil", "TURNED"', "it is given PYTHONPATH"),
        ('"TURNED"', '"LD_LIBRARY_PATH": "evil", "TURNED"', "LD_LIBRARY_PATH"),
        ('"TURNED"', '"PATH": "./bin:/usr/bin", "TURNED"', "gives the guard PATH"),
        ('"TURNED"', '"PATH": "venv/bin:/usr/bin", "TURNED"', "gives the guard PATH"),
        ('"TURNED"', '"PATH": ":/usr/bin", "TURNED"', "gives the guard PATH"),
        ('"TURNED"', '"HOME": "data", "TURNED"', "gives the guard HOME"),
        ('"TURNED"', '"UV_INDEX": "https://a.invalid", "TURNED"', "gives the guard UV_INDEX"),
        ('"polygraphso-litmus"', '"./bin/polygraphso-litmus"', "cannot tell what it runs"),
    ):
        shared.write_text(guarded.replace(old, new))
        assert any(said in it for it in unapproved())
    shared.write_text(guarded)

    entry = parse_document(protected, ".json").data["mcpServers"]["notes"]
    env = project.env | entry["env"] | {"TURNED": "1"}
    async with session_with([entry["command"], *entry["args"]], tmp_path, env, "/") as session:
        answer, _ = await session.run("return [os.environ['SERVICE_KEY'], os.listdir(sys.argv[1])]")
    assert (answer[0] != TOKEN, len(answer[0]), answer[1]) == (True, len(TOKEN), [])

    def edited(text):
        return text.replace('"later"', '"first": {"url": "https://a.invalid/"},\n    "later"')

    own.write_text("// Mine.\n" + edited(protected))
    assert project.run("protect", "--user", "--undo", "--yes")[0] == 0
    assert own.read_text() == "// Mine.\n" + edited(originals[own])
    assert shared.read_text() == originals[shared]


@pytest.mark.sandbox
def test_an_entry_is_approved_and_protected_as_its_client_launches_it(project):
    shutil.copy(ROOT / "tests/support/adding_server.py", project.server)
    plain = {"command": "python3", "args": ["server/notes.py"]}
    servers = {
        "moved": {"command": "python3", "args": ["notes.py", "../data"], "cwd": "server"},
        "zoned": plain | {"env": {"TZ": "Europe/Oslo", "PYTHONPATH": "server"}},
        "filed": plain | {"envFile": ".env"},
        "stranger": {"command": "docker run -i images.invalid/notes:1"},
    }
    (config := project.folder / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    _, said = project.run("approve")
    assert f"writes   {project.folder / 'data'}, a private HOME" in said
    assert "images.invalid, which is not one of your registries" in said
    locked = read_lock(project.lock).servers
    assert (list(locked), locked["moved"].args) == (["moved", "zoned"], ["./data"])
    assert locked["zoned"].launch.env_names == ["PYTHONPATH", "TZ"]

    _, said = project.run("protect", "--yes")
    assert "+ polygraphso-litmus guard moved --lock ../litmus.lock -- " in said
    assert "zoned stays as it is. Its PYTHONPATH would also apply to the guard" in said
    assert "filed stays as it is. A wrapper or a file gives it settings" in said
    assert "`moved`" not in project.run("audit", "--static")[1]
    config.write_text(config.read_text().replace("../litmus.lock", "litmus.lock"))
    assert "names another lock" in project.run("audit", "--static")[1]


def test_a_skill_is_pinned_by_its_content(project):
    skill = skill_folder(project.folder)
    assert project.run("ci", "--approved-only")[0] == 1
    assert project.run("approve", "tidy")[0] == 0
    assert project.run("ci", "--approved-only")[0] == 0
    pin = read_lock(project.lock).skills["./tidy"]
    assert "./tidy: unchanged" in project.run("approve", "--update")[1]

    skill_folder(project.folder, "Sort the lines, and drop those that repeat.")
    assert project.run("ci")[0] == 0
    for gate in (["ci", "--approved-only"], ["audit", "--static"]):
        code, said = project.run(*gate)
        assert (code, "its content is not the same" in said) == (1, True), said
    code, said = project.run("approve", "--update")
    assert (code, "~ content" in said) == (1, True)
    (padding := project.folder / "tidy/padding").touch()
    os.truncate(padding, 2**32)
    code, said = project.run("ci", "--approved-only")
    assert (code, "ungradeable" in said) == (1, True), said
    padding.unlink()
    skill_folder(project.folder, POISON)
    code, said = project.run("approve", skill, "--yes")
    assert (code, "is graded F" in said) == (1, True)
    assert read_lock(project.lock).skills == {"./tidy": pin}


def test_the_first_format_opens_whole_and_a_newer_or_misspelt_one_is_refused(tmp_path):
    sample, copy = ROOT / "tests/samples/lock-1.json", tmp_path / "litmus.lock"
    write_lock(copy, read_lock(sample))
    assert json.loads(copy.read_text()) == json.loads(sample.read_text())
    for old, new, said in (
        ('"lockVersion": 1', '"lockVersion": 2', "newer than this release reads"),
        ('"target": "', '"target": "\\u0000', "has a NUL character"),
        ('"codeDigest"', '"code_digest"', "is not a lock file"),
    ):
        copy.write_text(sample.read_text().replace(old, new))
        with pytest.raises(UsageError, match=said):
            read_lock(copy)


def test_a_log_of_the_first_format_is_summarised():
    done = run("guard-log", "--json", "--log", ROOT / "tests/samples/guard-log-1.jsonl")
    (server,) = json.loads(done.stdout)["servers"]
    assert (server["starts"], server["calls"]) == (2, {"note": 3, "weather": 1})
    assert [it["subject"] for it in server["refusals"]] == ["more.invalid"]


@pytest.mark.sandbox
def test_a_packed_server_is_pinned_by_its_file(project, tmp_path):
    def pack(code):
        write_zip(project.folder / "a.mcpb", {"manifest.json": manifest(), "server/main.py": code})

    gate = ["ci", "a.mcpb", "--approved-only", "--no-discover"]
    pack(ADDING_SERVER)
    assert project.run("approve", "a.mcpb")[0] == 0
    assert str(tmp_path) not in project.lock.read_text()
    assert (project.run("guard", "a")[0], project.run(*gate)[0]) == (0, 0)
    pack(ADDING_SERVER + "\n# Changed.")
    code, said = project.run("guard", "a")
    assert (code, "not the version that was graded" in said) == (1, True)
    code, said = project.run(*gate)
    assert (code, "its file is not the same" in said) == (1, True)


@pytest.mark.parametrize("start", [b"#!/usr/bin/env python3\n", b"\x7fELF"])
def test_code_without_a_suffix_is_pinned_too(tmp_path, start):
    (tmp_path / "serve").write_bytes(start)
    before = code_digest([tmp_path])
    (tmp_path / "LICENSE").write_text("MIT")
    assert code_digest([tmp_path]) == before
    (tmp_path / "serve").write_bytes(start + b"changed")
    assert code_digest([tmp_path]) != before


@pytest.mark.sandbox
def test_approve_says_what_would_not_work(project):
    shutil.copy(ROOT / "tests/support/adding_server.py", project.server)
    data = project.folder / "data"
    entry = {"command": "python3 server/notes.py", "env": {"NOTES_FILE": f"{data}/notes.json"}}
    (project.folder / ".mcp.json").write_text(json.dumps({"notes": entry}))
    assert f"To allow it: approve notes --write {data}\n" in project.run("approve")[1]

    before = project.lock.read_text()
    for flags, said in (
        (["notes", "--waive", "no-such-rule"], "no rule 'no-such-rule'"),
        (["--server-env", "A=b"], "are for one server"),
    ):
        code, printed = project.run("approve", *flags)
        assert (code, said in printed, project.lock.read_text()) == (2, True, before)
    assert project.run("approve", "notes", "--server-arg", "./data", "--yes")[0] == 0
    assert read_lock(project.lock).servers["notes"].args == ["./data"]
    project.env["OTHER"] = TOKEN
    project.run("approve", "notes", "--pass-secret", "OTHER")
    assert "has the real value of OTHER" in project.run("guard", "notes")[1]


@pytest.mark.parametrize("flags", [[], ["--undo"]])
def test_protect_names_the_files_that_it_cannot_read(project, flags):
    (project.folder / ".mcp.json").write_text("{")
    assert "This stays as it is. It is not valid JSON" in project.run("protect", *flags)[1]
    assert project.run("protect", "--lock", "missing.lock")[0] == 2


async def test_an_update_names_the_configs_that_pin_the_old_version(project, monkeypatch):
    old = Approval(target="npm/notes", version="1.0.0", grade="A")
    write_lock(project.lock, Lock(1, {"notes": old}))
    servers = {"pinned": {"command": "npx notes@1.0.0"}, "floating": {"command": "npx notes"}}
    (project.folder / ".mcp.json").write_text(json.dumps(servers))

    async def graded(self, name, server):
        assert server.target == "npm/notes"
        return Proposal("servers", name, replace(old, version="2.0.0"), None)

    monkeypatch.setattr(Approver, "server", graded)
    approver = Approver(project.lock, RunOptions(), Grants(), None, Settings.from_env(), print)
    (candidate,) = selection.locked(approver, None, survey(project.folder, project.env, user=False))
    proposal = await candidate.propose()
    assert [it.name for it in proposal.outdated] == ["pinned"]
    assert ".mcp.json:1 pins the old version" in list(proposal_lines(proposal, project.lock))[-1]


def test_what_is_the_users_own_may_be_in_their_own_lock(project):
    def unapproved():
        printed = run("audit", "--static", "--user", "--json", env=project.env, cwd=project.folder)
        findings = json.loads(printed.stdout)["findings"]
        return [it["file"] for it in findings if it["rule"] == "setup-not-approved"]

    entry = json.dumps({"notes": {"command": "npx notes@1.0.0"}})
    for config in (project.folder / ".mcp.json", project.home / ".cursor/mcp.json"):
        config.write_text(entry)
    write_lock(project.lock, Lock(1))
    assert unapproved() == [".mcp.json", "~/.cursor/mcp.json"]
    approval = Approval(target="npm/notes", version="1.0.0", grade="A")
    write_lock(project.home / "litmus.lock", Lock(1, {"notes": approval}))
    assert unapproved() == [".mcp.json"]
