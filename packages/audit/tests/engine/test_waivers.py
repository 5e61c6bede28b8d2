from datetime import date
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from polygraphso_litmus.agent.approval import grade_with_waivers
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.engine.policy import Policy
from polygraphso_litmus.audit.engine.targets import AuditTarget
from polygraphso_litmus.audit.engine.waivers import Waiver, read_waivers
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.bundle import Reach, Unreached
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.checks.run import MAX_FINDINGS
from programs import ROOT
from report_checks import server_bundle, skill_bundle

SAMPLE = ROOT / "tests/samples/waivers-v1.toml"
TODAY = date(2030, 1, 2)
LEAK = Finding("canary", "high", "API_KEY", "leak", tool="env")
CRASH = Finding("crash", "high", "exit 1", "crash", tool="env")
WAIVER = {"target": "npm/notes", "rule": "leak", "tool": "env", "reason": "Known."}


def decided(findings, waiver=None, minimum="C", strict=False, **changes):
    bundle = server_bundle(findings, server_ref="npm/notes", resolved_version="1.0.0", **changes)
    target = AuditTarget(kind="server", ref="npm/notes", display="npm/notes")
    waivers = [Waiver(**WAIVER | waiver)] if waiver is not None else []
    policy = Policy(minimum=minimum, strict=strict, waivers=waivers, today=TODAY, project=Path())
    result = Outcome(target, Subject.of_server(bundle), "live")
    subject = policy.decide(result).subject
    assert (subject.evidence, subject.grade) == (bundle, bundle.grade)
    return subject, list(policy.waiver_warnings([result]))


@pytest.mark.parametrize("waiver", [{}, {"target": "npm/notes@1.0.0"}, {"expires": TODAY}])
def test_a_waiver_opens_the_gate_and_leaves_the_grade(waiver):
    subject, warnings = decided({"4.1": [LEAK]}, waiver, grade="F")
    assert (subject.verdict, subject.grade, list(subject.waived), warnings) == (
        "pass",
        "F",
        [0],
        [],
    )
    assert "counts as B" in subject.summary


@pytest.mark.parametrize(
    ("waiver", "warning"),
    [
        ({"target": "npm/notes-2"}, "matches no finding"),
        ({"target": "npm/notes@0.9.0"}, "matches no finding"),
        ({"rule": "other"}, "matches no finding"),
        ({"tool": "other"}, "matches no finding"),
        ({"tool": None}, "matches no finding"),
        ({"host": "a.test"}, "matches no finding"),
        ({"expires": date(2030, 1, 1)}, "expired on 2030-01-01"),
    ],
)
def test_a_waiver_covers_nothing_else(waiver, warning):
    subject, (warned,) = decided({"4.1": [LEAK]}, waiver, grade="F")
    assert (subject.verdict, subject.waived) == ("FAIL", {})
    assert warning in warned


def test_what_is_not_waived_still_counts():
    findings = {"4.1": [LEAK], "3.1": [CRASH]}
    assert decided(findings, {}, grade="F")[0].verdict == "FAIL"
    assert decided(findings, {}, minimum="D", grade="F")[0].verdict == "pass"
    assert decided({"4.1": [LEAK]}, {}, minimum="A", grade="F")[0].verdict == "FAIL"


def test_a_waiver_does_not_vouch_for_findings_past_the_bundles_limit():
    assert decided({"4.1": [LEAK] * MAX_FINDINGS}, {}, grade="F")[0].verdict == "FAIL"


def test_a_waiver_does_not_vouch_for_unread_code():
    finding = Finding("dangerous-command", "high", "x", "leak", file="a.sh")
    covers = Waiver("x", "leak", "Known.", file="./a.sh").covers
    assert grade_with_waivers(skill_bundle({"S-04": [finding]}), covers) == "A"
    unread = [UnreadFile("a.pyc", "bytecode", True)]
    assert grade_with_waivers(skill_bundle({"S-04": [finding]}, unread=unread), covers) == "B"


@pytest.mark.parametrize(("strict", "verdict"), [(False, "warn"), (True, "FAIL")])
def test_a_server_with_no_tool_reached_warns(strict, verdict):
    subject, _ = decided({}, strict=strict, reach=Reach(0, 1, [Unreached("a", "errors")]))
    assert (subject.grade, subject.verdict) == ("B", verdict)


def test_the_first_format_still_opens(tmp_path):
    first, second = read_waivers(SAMPLE)
    assert (first.tool, first.host, first.expires) == (
        "sync",
        "backup.example.test",
        date(2031, 6, 30),
    )
    assert (second.target, second.file) == (".claude/skills/setup", "scripts/install.sh")
    retyped = SAMPLE.read_text().replace("2031-06-30", '"2031-06-30"').replace("\n", "\r\n")
    (tmp_path / "w.toml").write_bytes(retyped.encode("utf-16"))
    assert read_waivers(tmp_path / "w.toml") == [first, second]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("expires", "expiry", "unknown field `expiry`"),
        ("2031-06-30", '"30/06/2031"', "expires"),
        ('"Our own backup host."', '" "', "reason"),
        ("[[waiver]]", "[[waivers]]", "unknown field `waivers`"),
        ("version = 1", "version = 2", "newer than this release"),
        ('"sync"', "sync", "line 6"),
    ],
)
def test_a_faulty_file_is_refused_by_name(tmp_path, old, new, complaint):
    (tmp_path / "w.toml").write_text(SAMPLE.read_text().replace(old, new))
    with pytest.raises(UsageError, match=complaint):
        read_waivers(tmp_path / "w.toml")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(SAMPLE.read_text().splitlines()) | st.text(max_size=5)))
def test_any_file_opens_or_is_refused(tmp_path, lines):
    (tmp_path / "w.toml").write_text("\n".join(lines), encoding="utf-8")
    try:
        assert all(waiver.reason for waiver in read_waivers(tmp_path / "w.toml"))
    except UsageError as error:
        assert error.advice
