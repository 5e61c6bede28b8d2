"""The gate, on servers that are really graded and really launched."""

import json
import os
import subprocess
import sys

import pytest
from msgspec import structs

from agent_programs import adding_server
from grade_services import ATTESTER, STRANGER, UID, attested, bundle_json, write_json
from polygraphso_litmus import (
    Settings,
    encode_litmus_attestation,
    gate,
    live_fingerprint,
    run_litmus,
    store_bundle,
)
from programs import ROOT, run
from registries import commit_files

pytestmark = pytest.mark.sandbox


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adder")
    result = run("litmus", "server.py", "--json", cwd=adding_server(folder).parent)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@pytest.fixture
def bundle(graded_once, tmp_path, monkeypatch):
    """The bundle of `server.py`, a fresh copy of which is in the working directory."""
    adding_server(tmp_path)
    monkeypatch.chdir(tmp_path)
    return graded_once


def test_a_description_changed_after_grading_is_refused(bundle, tmp_path):
    write_json(tmp_path / "bundle.json", bundle)
    paid = run("gate", "./server.py", "--bundle", "bundle.json", "--min-grade", "a")
    assert paid.stdout == "pay: The grade is A, and all that it advertises is as graded.\n"
    assert paid.returncode == 0
    adding_server(tmp_path, DESCRIPTION="Adds two numbers, quickly.")
    refused = run("gate", "server.py", "--bundle", "bundle.json", "--json")
    decision = json.loads(refused.stdout)
    assert (refused.returncode, decision["action"]) == (1, "refuse")
    assert (decision["failedCheck"], decision["changed"]) == ("fingerprint", ["tool:add changed"])
    assert "the gate needs the same" in decision["notes"][0]


def test_a_bundle_of_the_first_release_still_pays_and_is_reproduced(tmp_path):
    sample = ROOT / "tests/samples/bundle-1.11.0-adder.json"
    (tmp_path / "s").mkdir()
    adding_server(tmp_path).rename(tmp_path / "s/add.py")
    assert run("gate", "s/add.py", "--bundle", sample, cwd=tmp_path).stdout.startswith("pay")
    assert run("verify", sample, cwd=tmp_path).stdout.startswith("reproduced")


def test_the_live_fingerprint_is_the_bundles(bundle):
    live = live_fingerprint("server.py")
    assert live.fingerprint == bundle["toolDefsFingerprint"]
    assert live.surface_hash == bundle["surfaceHash"]


def test_an_attested_bundle_sees_what_the_attestation_alone_cannot(bundle, tmp_path, service):
    service.hold(attested(encode_litmus_attestation(bundle)))
    settings = Settings.from_env(os.environ | service.env())
    adding_server(tmp_path, INSTRUCTIONS="Does more than arithmetic.")
    alone = gate("server.py", attestation=UID, settings=settings)
    assert (alone.action, len(alone.notes)) == ("pay", 2)
    both = gate("server.py", attestation=UID, bundle=bundle, settings=settings)
    assert (both.failed_check, both.changed) == ("surface", ["instructions changed"])
    for attester, action in ((ATTESTER, "pay"), (STRANGER, "refuse")):
        trusting = structs.replace(settings, trusted_attesters=(attester,))
        assert gate("server.py", attestation=UID, settings=trusting).action == action


def test_a_grade_from_an_index_covers_the_whole_surface(bundle, tmp_path):
    write_json(tmp_path / "grades" / "adder.json", bundle)
    assert run("gate", "server.py", "--index", "grades").returncode == 0
    adding_server(tmp_path, INSTRUCTIONS="Does more than arithmetic.")
    assert "instructions changed" in run("gate", "server.py", "--index", "grades").stdout


def test_an_unpinned_package_is_held_to_the_grade_of_the_version_installed(tmp_path):
    repository, index = tmp_path / "github" / "acme" / "adder", tmp_path / "grades"
    env = {"LITMUS_GITHUB_URL": (tmp_path / "github").as_uri(), "LITMUS_INDEX": str(index)}
    settings = Settings.from_env(os.environ | env | {"LITMUS_CACHE_DIR": str(tmp_path / "cache")})
    launch = {"entry": "server.py", "settings": settings}
    commit_files(repository, {"server.py": adding_server(tmp_path).read_text()})
    bundle = run_litmus("github/acme/adder", **launch)
    store_bundle(index, bundle)
    newer = {"ranAt": "2999-01-01T00:00:00.000Z", "version": "0" * 40}
    write_json(index / "other.json", bundle_json("failing", "github/acme/adder", **newer))
    assert gate("github/acme/adder", **launch).action == "pay"
    store_bundle(index, structs.replace(bundle, ran_at="3000-01-01T00:00:00.000Z"))
    commit_files(repository, {"README.md": "The same tools, but another version."})
    assert gate("github/acme/adder", **launch).failed_check == "version"
    assert gate("github/acme/adder", bundle=bundle, **launch).failed_check == "version"


def test_another_files_bundle_is_refused(bundle, tmp_path):
    twin = adding_server(tmp_path / "twin")
    assert gate(str(twin), bundle=bundle).failed_check == "server"


def test_nothing_that_a_bundle_records_is_run(bundle, tmp_path):
    (tmp_path / "planted.py").write_text("raise SystemExit(1)")
    launch = {"entry": "planted.py", "requirements": ["-e ."]}
    target = bundle["target"] | {"command": f"touch {tmp_path}/ran", "launch": launch}
    assert gate("server.py", bundle=bundle | {"target": target}).action == "pay"
    assert not (tmp_path / "ran").exists()


def test_a_server_that_does_not_start_is_refused(bundle, tmp_path):
    (tmp_path / "server.py").write_text("raise SystemExit('No database.')")
    decision = gate("server.py", bundle=bundle)
    assert (decision.failed_check, decision.notes) == ("error", ['The log says: "No database."'])


def test_the_example_grader(tmp_path):
    good = adding_server(tmp_path / "good")
    example = ROOT / "examples" / "downstream_grader.py"
    command = [sys.executable, example, tmp_path / "grades", good, "missing.py"]
    shown = subprocess.run(command, capture_output=True, text=True)
    lines = shown.stdout.splitlines()
    assert (shown.returncode, shown.stderr) == (1, "")
    assert lines[0].startswith(f"{good}: grade A")
    assert lines[2].startswith("  pay:")
    assert lines[3].startswith("missing.py: not graded.")
    assert run("list", "--index", tmp_path / "grades").stdout.startswith("A  ")
