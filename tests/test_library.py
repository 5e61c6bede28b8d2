"""The public API: what it is made of, and the functions that no command's test covers."""

import inspect
import json
import shutil
import typing

import pytest

import polygraphso_litmus as litmus
from configured import write_files
from programs import DEMOS, ROOT, VECTORS

PUBLIC = {name: getattr(litmus, name) for name in litmus.__all__}
CLEAN, FAILING = VECTORS / "bundle_clean.json", VECTORS / "bundle_failing.json"


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("polygraphso_litmus")


def classes_in(hint):
    if isinstance(hint, list | tuple):
        return {kind for member in hint for kind in classes_in(member)}
    if typing.get_origin(hint):
        return classes_in(typing.get_args(hint))
    return {hint} if inspect.isclass(hint) and is_ours(hint) else set()


def classes_shown_by(value):
    """Those in a function's signature, or in a class's public fields, properties and methods."""
    hints = typing.get_type_hints(value)
    shown = classes_in([hint for name, hint in hints.items() if not name.startswith("_")])
    for name, member in inspect.getmembers(value) if inspect.isclass(value) else ():
        function = getattr(member, "fget", member)
        if not name.startswith("_") and inspect.isroutine(function) and is_ours(function):
            shown |= classes_shown_by(function)
    return shown


DEFINITIONS = [it for it in PUBLIC.values() if inspect.isclass(it) or inspect.isfunction(it)]


RELEASED = """
    DEFAULT_PASSING METHODOLOGY_VERSION NETWORKS PAYMENT_PASSING SKILL_METHODOLOGY_VERSION
    Attestation Bundle CatalogScan Category ConsentError Finding GateDecision GradeRequest Judge
    JudgeReport Listing LitmusError LiveFingerprint Lookup Probe Progress Proof SandboxError
    ServerRef ServiceError Settings SignInRequiredError SkillAttestation SkillBundle SkillRef
    StagingError TargetError UsageError canonical_json check_server decode_litmus_attestation
    decode_skill_attestation encode_litmus_attestation encode_skill_attestation evidence_hash
    fingerprint_tool_defs gate gate_async gate_decision grade_from_categories
    grade_skill_categories judge_catalog list_servers live_fingerprint live_fingerprint_async
    parse_bundle parse_server_ref parse_skill_ref read_attestation read_skill_attestation
    request_grade run_litmus run_litmus_async run_skill_litmus scan_catalog store_bundle
    verify_attestation
"""


def test_every_released_name_is_still_there():
    assert set(RELEASED.split()) <= set(PUBLIC)


def test_every_public_name_is_in_the_manual():
    manual = (ROOT / "docs" / "library.md").read_text(encoding="utf-8")
    assert [name for name in PUBLIC if f"`{name}" not in manual] == []


def test_every_type_that_the_api_shows_is_public():
    shown = set().union(*map(classes_shown_by, DEFINITIONS))
    assert litmus.Unreached in shown
    assert shown - set(DEFINITIONS) == set()


def test_every_public_class_and_function_has_a_docstring():
    assert [value.__name__ for value in DEFINITIONS if not value.__doc__] == []


def test_discovery_gives_servers_without_their_secrets(tmp_path):
    entry = {"command": "npx -y demo@1.0.0 --fast", "env": {"API_TOKEN": "hunter2hunter2"}}
    (found,) = litmus.discover(write_files(tmp_path, {".mcp.json": {"mcpServers": {"a": entry}}}))
    server = found.server
    assert (server.target, server.server_args) == ("npm/demo@1.0.0", ["--fast"])
    assert (server.server_env, server.canary_env) == ({}, ["API_TOKEN"])


def test_bundles_are_compared_in_any_form():
    data = json.loads(CLEAN.read_text())
    assert litmus.diff_bundles(litmus.parse_bundle(data), str(CLEAN)) == []
    assert litmus.diff_bundles(data, FAILING)[0] == litmus.Change("grade", "", data["grade"], "F")


def test_reports_take_values_files_and_folders(tmp_path):
    shutil.copy(FAILING, tmp_path)
    scan = litmus.scan_catalog(ROOT / "examples/judge/catalog.json")
    results = (
        litmus.parse_bundle(json.loads(CLEAN.read_text())),
        VECTORS / "bundle_skill.json",
        scan,
        tmp_path,
    )
    (sarif,) = json.loads(litmus.sarif_report(*results))["runs"]
    targets = sarif["properties"]["targets"]
    assert [target["kind"] for target in targets] == ["server", "skill", "catalog", "server"]
    page = litmus.html_report(*results)
    assert all(target["target"] in page for target in targets)


@pytest.mark.parametrize(
    ("call", "why"),
    [
        (lambda: litmus.discover("absent"), "not a folder"),
        (lambda: litmus.replay({}), "transcript"),
        (lambda: litmus.diff_bundles(CLEAN, {}), "not a server's evidence bundle"),
        (lambda: litmus.html_report([CLEAN]), "argument of its own"),
        (lambda: litmus.run_batch([], "out"), "lists no targets"),
        (lambda: litmus.run_batch(["npm/a"], "out", jobs=0), "jobs is 0"),
    ],
)
def test_bad_input_is_a_usage_error(call, why):
    with pytest.raises(litmus.UsageError, match=why):
        call()


@pytest.mark.sandbox
def test_a_run_is_replayed_from_its_transcript(tmp_path):
    bundle = litmus.run_litmus(DEMOS / "good.py", transcript=tmp_path / "t.json")
    assert litmus.replay(tmp_path / "t.json") == bundle


@pytest.mark.sandbox
def test_a_batch_takes_lines_and_resumes(tmp_path):
    lines, seen = [f'"{ROOT}/tests/support/fleet_server.py" --server-env MODE=', "nonsense"], []
    good, bad = litmus.run_batch(lines, tmp_path, on_outcome=seen.append)
    assert (good.grade, bad.grade, seen) == ("A", None, [bad, good])
    assert litmus.run_batch(lines, tmp_path)[0].resumed
