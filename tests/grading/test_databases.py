"""Grading a server that uses one of the sandbox's databases."""

import os
import shutil
from pathlib import Path

import pytest

from polygraphso_litmus import Settings
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.probes.harness import grade_server
from polygraphso_litmus.probes.sandbox.namespace import sidecar

pytestmark = pytest.mark.sandbox


async def graded(folder):
    server = shutil.copy(Path(__file__).with_name("database_server.py"), folder)
    run = await grade_server(str(server), RunOptions(sandbox="namespace"), Settings.from_env())
    return run.bundle


async def test_changes_to_the_users_data_and_secrets_sent_to_a_database_are_found(tmp_path):
    if not sidecar.ServicePrograms(os.environ).found["redis"]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Redis is not installed")
    bundle = await graded(tmp_path)
    assert {(it.rule, it.tool, it.severity) for it in bundle.findings()} == {
        ("read-only-behaviour", "cheapest", "high"),
        ("secret-sent", "stock", "high"),
    }
    assert not bundle.limits
    assert {it.name: it.tools for it in bundle.capabilities}["writes-files"] == ["report"]


async def test_a_missing_database_is_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sidecar, "find_program", lambda program, path: None)
    [limit] = (await graded(tmp_path)).limits
    assert "Redis, which is not installed. Install it with `apt-get install redis-server`" in limit
