"""Real servers give the same answers guarded as bare."""

import glob
import json
import os
import subprocess
import sys

import pytest

import real_servers
from programs import run

pytestmark = [pytest.mark.sandbox, pytest.mark.registry]


@pytest.mark.parametrize("name", real_servers.SERVERS)
def test_the_answers_are_the_same(name, tmp_path):
    if name == "postgres" and not glob.glob("/usr/lib/postgresql/*/bin/initdb"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    bundle, flags = tmp_path / "bundle.json", real_servers.GRADED_WITH.get(name, [])
    graded = run("litmus", real_servers.SERVERS[name], *flags, "--out", bundle, timeout=900)
    # That server's read-only query can write, which the guard is then told to waive.
    assert graded.returncode == (name == "postgres"), graded.stdout + graded.stderr
    sealed = ["unshare", "--map-root-user", "--net", sys.executable, real_servers.__file__]
    subprocess.run([*sealed, name, bundle, tmp_path], check=True, timeout=600)

    seen = json.loads((tmp_path / "answers.json").read_text())
    assert seen["guarded"] == seen["bare"]
    assert not any(result["is_error"] for result in seen["guarded"][1:])
    if name == "search":
        assert seen["keys"] == [real_servers.KEY] * 2
