"""Grading staged targets with the real program: at once, after a kill, and beside `cache`."""

import json
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from programs import BIN, run
from registries import Registry, commit_files

pytestmark = pytest.mark.sandbox

SERVER = """
import json, sys
def main():
    tool = {"name": "today", "description": "Tells the day.", "inputSchema": {"type": "object"}}
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "days", "version": "1"}},
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": "Monday"}]},
    }
    for request in map(json.loads, sys.stdin):
        reply = {"error": {"code": -32601, "message": "Method not found"}}
        if request.get("method") in results:
            reply = {"result": results[request["method"]]}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
if __name__ == "__main__":
    main()
"""
WHEEL = "/files/days-1.0-py3-none-any.whl"


@pytest.fixture
def registry():
    with Registry() as server:
        scripts = "[console_scripts]\ndays = days:main"
        server.add_wheel("days", "1.0", {"days.py": SERVER}, entry_points=scripts)
        yield server


@pytest.fixture
def env(registry, tmp_path):
    return registry.environ(tmp_path)


def start_grade(env, target="pypi/days@1.0"):
    command = [BIN / "polygraphso-litmus", "litmus", "--json", target]
    return subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def processes_mounting(folder):
    found = []
    for table in Path("/proc").glob("[0-9]*/mountinfo"):
        with suppress(OSError):
            found += [table.parent.name] if f"{folder.name}/cache" in table.read_text() else []
    return found


def test_grades_at_once_share_one_stage_which_cache_shows_and_prunes(env, tmp_path):
    grades = [start_grade(env) for _ in range(3)]
    bundles = [json.loads(grade.communicate()[0]) for grade in grades]

    assert {(bundle["grade"], bundle["resolvedVersion"]) for bundle in bundles} == {("A", "1.0")}
    (tmp_path / "cache" / "stages" / "not-ours").mkdir()
    shown = run("cache", env=env).stdout
    assert "pypi/days@1.0" in shown
    assert "1 stage (" in shown
    assert run("cache", "prune", "--older-than", "1", env=env).stdout.startswith("Removed 0 stages")
    pruned = json.loads(run("cache", "prune", "days", "--json", env=env).stdout)
    assert [stage["stage"] for stage in pruned["removed"]] == ["pypi/days@1.0"]
    assert [path.name for path in tmp_path.glob("cache/[ds]*/*")] == ["not-ours"]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_during_staging_spoils_nothing(registry, env, tmp_path, how):
    registry.may_serve_archives.clear()
    with start_grade(env) as grade:
        wait_until(lambda: WHEEL in registry.requests)
        assert processes_mounting(tmp_path)
        grade.send_signal(how)
    wait_until(lambda: not processes_mounting(tmp_path))
    assert not list(tmp_path.glob("cache/stages/*"))

    registry.may_serve_archives.set()
    assert json.loads(start_grade(env).communicate()[0])["grade"] == "A"
    assert not list(tmp_path.glob("cache/drafts/*"))


def test_a_kill_during_a_fetch_leaves_no_git_and_no_folder(registry, env, tmp_path):
    (tmp_path / "tmp").mkdir()
    env |= {"LITMUS_GITHUB_URL": f"{registry.url}/files", "TMPDIR": str(tmp_path / "tmp")}
    registry.may_serve_archives.clear()
    with start_grade(env, "github/acme/days") as grade:
        wait_until(lambda: registry.requests)
        children = psutil.Process(grade.pid).children(recursive=True)
        assert "git" in [child.name() for child in children]
        grade.kill()

    wait_until(lambda: not any(map(is_running, children)))
    assert not list((tmp_path / "tmp").iterdir())


def test_a_repository_is_graded_at_its_commit(env, tmp_path):
    files = {"server.py": SERVER, "requirements.txt": ""}
    commit = commit_files(tmp_path / "github" / "acme" / "days", files)

    bundle = json.loads(run("litmus", "--json", "github/acme/days", env=env).stdout)

    assert (bundle["serverRef"], bundle["resolvedVersion"]) == ("github/acme/days", commit)
    assert bundle["grade"] == "A"


def test_install_scripts_run_only_if_they_could_help(registry, env):
    code = "if (process.argv[2]) require('./fast.node').run()\nconsole.error('Usage: fast ...')"
    scripts = {"install": "echo 'fast.cc:1: error: no v8.h'; echo 'gyp ERR! not ok'; false"}
    registry.add_npm("fast", "1.0.0", {"cli.js": code}, bin="cli.js", scripts=scripts)

    unasked = run("litmus", "npm/fast@1.0.0", env=env)
    assert unasked.returncode == 3
    assert "install script" not in unasked.stderr
    assert unasked.stderr.splitlines()[-1].startswith("It seems to need arguments.")

    unbuilt = run("litmus", "npm/fast", "--server-arg=.", env=env)
    assert unbuilt.stderr.count("Asking the registry") == 1
    assert unbuilt.stderr.splitlines()[-1].startswith(
        'The install script of fast failed: "fast.cc:1: error: no v8.h".'
    )


def test_a_local_server_finds_the_project_file_that_an_argument_names(tmp_path, monkeypatch):
    (tmp_path / "server.py").write_text(f"import sys\nopen(sys.argv[1])\n{SERVER}")
    (tmp_path / "days.json").write_text("{}")
    monkeypatch.chdir(tmp_path)
    done = run("litmus", "--server-arg=days.json", "server.py")
    assert "grade: A" in done.stdout, done.stderr
