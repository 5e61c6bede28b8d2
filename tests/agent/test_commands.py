"""What check, list, request and attestation print, and how they exit."""

import json
import re
from subprocess import CompletedProcess

import pytest

from grade_services import (
    ATTESTER,
    NOTES,
    STRANGER,
    UID,
    Reply,
    bundle_json,
    graded,
    return_data,
    write_json,
)
from polygraphso_litmus.cli.main import main


@pytest.fixture
def run(capsys, monkeypatch):
    """Like programs.run, but in this process, which saves a start-up for each command."""

    def run(*arguments, env=None):
        for name, value in (env or {}).items():
            monkeypatch.setenv(name, value)
        code = main(list(map(str, arguments)))
        return CompletedProcess(arguments, code, *capsys.readouterr())

    return run


def test_check_shows_another_versions_grade_as_such(run, service):
    service.routes["/api/cli/check"] = graded("F", match=False, rationale="Bad\x1b[2J\nnews")
    shown = run("check", f"{NOTES}@2.0.0", env=service.env())
    assert (shown.returncode, shown.stderr) == (0, "")
    assert shown.stdout.splitlines() == [
        "npm/@acme/notes@2.0.0",
        "  grade: F (of another version)",
        "  version: 1.2.3",
        "  C-01 injection: pass",
        "  C-02 egress and permissions: skipped",
        "  C-03 planted secrets: pass",
        "  why: Bad<U+001B>[2J\\nnews",
        f"  fingerprint: 0x{'ab' * 32}",
        "This grade is for another version (1.2.3). Version 2.0.0 has no grade.",
        "To grade it yourself: polygraphso-litmus litmus npm/@acme/notes@2.0.0",
    ]


def test_check_tells_a_miss_from_an_outage(run, service):
    service.routes["/api/cli/check"] = {"status": "not_available"}
    miss = run("check", NOTES, "--json", env=service.env())
    assert (miss.returncode, json.loads(miss.stdout)["status"]) == (0, "not_available")
    service.routes["/api/cli/check"] = Reply(500, {"error": "down"}, {"Retry-After": "0.01"})
    outage = run("check", NOTES, "--json", env=service.env())
    assert (outage.returncode, outage.stdout) == (3, "")
    assert "says nothing about any grade" in outage.stderr


def test_list_pages_a_folder_and_warns_of_a_stray_file(run, tmp_path):
    write_json(tmp_path / "a.json", bundle_json("failing", "npm/a"))
    write_json(tmp_path / "b.json", bundle_json("clean", "npm/b"))
    write_json(tmp_path / "stray.json", {})
    shown = run("list", "--limit", 1, env={"LITMUS_INDEX": str(tmp_path)})
    assert shown.stdout == "B  npm/b@1.2.3\nShowing 1 of 2. For more, add --offset 1.\n"
    assert shown.stderr.startswith("warning: left out of the index: stray.json is not a server's")
    listing = json.loads(run("list", "--grade", "F", "--json", "--index", tmp_path).stdout)
    assert [server["server_ref"] for server in listing["servers"]] == ["npm/a"]


def test_request_gives_the_link_or_the_explanation(run, service):
    payment = {"required": True, "usdPrice": 1, "payUrl": "https://grades.test/pay/7"}
    service.routes["/api/cli/grade-request"] = {"status": "queued", "payment": payment}
    assert run("request", NOTES, env=service.env()).stdout.splitlines() == [
        "The request is queued.",
        "Grading starts after a payment of 1 USD.",
        "Payment link: https://grades.test/pay/7",
    ]
    service.routes["/api/cli/grade-request"] = Reply(410, {"error": "Grading has ended."})
    declined = run("request", NOTES, env=service.env())
    assert declined.returncode == 3
    assert "Grading has ended." in declined.stderr


def test_attestation_shows_the_proof_and_checks_its_attester(run, service):
    service.hold(return_data("server"))
    shown = run("attestation", "--uid", UID, env=service.env())
    assert shown.returncode == 0
    assert "categories: C-01 pass, C-02 pass" in shown.stdout
    assert f"attester: {ATTESTER} (not checked)" in shown.stdout
    assert f"https://base.easscan.org/attestation/view/{UID}" in shown.stdout
    other = run("attestation", "--uid", UID, "--attester", STRANGER, "--json", env=service.env())
    assert (other.returncode, json.loads(other.stdout)["status"]) == (1, "untrusted_attester")


def test_attestation_by_ref_says_that_the_route_is_gone(run, service):
    shown = run("attestation", NOTES, env=service.env())
    assert shown.returncode == 3
    assert "no route for finding attestations" in shown.stderr
    assert "UID" in shown.stderr


def test_attestation_takes_a_bare_uid(run, service):
    service.hold(return_data("server"))
    assert run("attestation", UID, env=service.env()).stdout.startswith("status: attested")


@pytest.mark.parametrize("flags", [["--uid", "0x12"], ["--attester", "me"], ["--min-grade", "E"]])
def test_wrong_usage_of_the_gate_is_no_refusal(run, flags):
    assert run("gate", NOTES, *flags).returncode == 2


def test_check_does_not_repeat_a_token_in_a_url(run, tmp_path):
    shown = run("check", "https://notes.test/mcp?token=swordfish", "--index", tmp_path)
    assert shown.stdout.startswith("https://notes.test/mcp?token=REDACTED: not available")
    assert "swordfish" not in shown.stdout


def test_check_says_when_the_grade_is_of_another_launch(run, tmp_path):
    tamed = bundle_json()
    tamed["target"] |= {"launch": {"args": ["--read-only"]}}
    write_json(tmp_path / "a.json", tamed)
    assert "launch: with its own arguments" in run("check", NOTES, "--index", tmp_path).stdout


def test_report_takes_an_index_folder(run, tmp_path):
    assert run("report", tmp_path).returncode == 2
    write_json(tmp_path / "a.json", bundle_json(ref="npm/a"))
    write_json(tmp_path / "team" / "b.json", bundle_json("failing", "npm/b"))
    write_json(tmp_path / "stray.json", {})
    shown = run("report", tmp_path)
    assert re.findall("<h2>(.*)</h2>", shown.stdout) == ["npm/b@1.2.3", "npm/a@1.2.3"]
    assert "stray.json" in shown.stderr
    assert run("report", tmp_path, "--sarif", tmp_path / "a.json").returncode == 2
