"""What the batch makes of a grading process that misbehaves. Small scripts play that process."""

import sys

import pytest

from polygraphso_litmus.audit.fleet import process
from polygraphso_litmus.audit.fleet.job import Job
from polygraphso_litmus.core.options import RunOptions

JOB = Job("npm/a", RunOptions(timeout=0.1, start_timeout=0))


@pytest.mark.parametrize(
    ("script", "why", "detail"),
    [
        ("raise MemoryError", "died (exit code 1)", "MemoryError"),
        ("print('{\"bundle\": ', end='')", "died (exit code 0)", ""),
        ("import time; print('launch', flush=True); time.sleep(600)", "overran", ""),
    ],
)
async def test_a_dead_or_stuck_grader_is_a_failure_with_a_cause(script, why, detail, monkeypatch):
    monkeypatch.setattr(process, "CHILD", (sys.executable, "-c", script))
    monkeypatch.setattr(process, "GRACE_SECONDS", 0)
    monkeypatch.setattr(process, "CLEANUP_SECONDS", 1)
    failure = (await process.grade_in_child(JOB)).failure
    assert why in failure.message
    assert detail in failure.detail


async def test_a_worker_with_another_release_does_not_grade():
    result = await process.grade_in_child(Job("npm/a", RunOptions(), release="0.0.0"))
    assert result.unfit_machine
    assert "this batch needs 0.0.0" in result.failure.message
