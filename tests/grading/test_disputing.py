"""`scan`, `replay`, `verify`, `diff`, `rules` and `schema`, and the stored formats they read."""

import json
import shutil
from contextlib import suppress

import jsonschema
import pytest
from hypothesis import given

from detection.server_cases import SERVER
from json_values import damaged
from polygraphso_litmus import UsageError, parse_bundle
from polygraphso_litmus.cli.text_report import bundle_lines
from polygraphso_litmus.core.transcript import parse_transcript
from polygraphso_litmus.probes.evidence.assemble import bundle_from
from polygraphso_litmus.probes.evidence.diff import differences
from polygraphso_litmus.probes.evidence.verify import inconsistencies
from programs import ROOT, VECTORS, run

BUNDLE = ROOT / "tests" / "samples" / "bundle-1.11.0.json"
TRANSCRIPT = ROOT / "tests" / "samples" / "transcript-1.json"
BUNDLE_V2 = BUNDLE.with_name("bundle-1.12.0.json")
TRANSCRIPT_V2 = TRANSCRIPT.with_name("transcript-2.json")
SAMPLES = [(BUNDLE, TRANSCRIPT), (BUNDLE_V2, TRANSCRIPT_V2)]


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def saved(folder, data, name="edited.json"):
    (folder / name).write_text(json.dumps(data))
    return folder / name


@pytest.mark.parametrize(("bundle", "transcript"), SAMPLES)
def test_released_formats_open_whole(bundle, transcript):
    assert parse_bundle(load(bundle)).to_dict() == load(bundle)
    assert parse_transcript(load(transcript)).to_dict() == load(transcript)


@pytest.mark.parametrize(("bundle", "transcript"), SAMPLES)
def test_replay_gives_the_same_verdict(bundle, transcript):
    done = run("replay", "--json", transcript)
    assert done.returncode == 1
    assert json.loads(done.stdout)["verdictHash"] == load(bundle)["verdictHash"]


def test_a_first_format_transcript_does_not_claim_the_later_probes():
    assert bundle_from(parse_transcript(load(TRANSCRIPT))).methodology_version == "litmus-py-v1"


def test_replay_refuses_a_later_format_and_a_bundle(tmp_path):
    later = saved(tmp_path, load(TRANSCRIPT) | {"formatVersion": 99})
    assert "Upgrade" in run("replay", later).stderr
    assert "is not a transcript" in run("replay", BUNDLE).stderr


@given(damaged(load(BUNDLE)) | damaged(load(BUNDLE_V2)))
def test_a_damaged_bundle_is_refused_or_handled(data):
    with suppress(UsageError):
        bundle = parse_bundle(data)
        assert all(problem.endswith(".") for problem in inconsistencies(bundle))
        assert differences(bundle, bundle) == []
        assert all(line.replace("\n", "").isprintable() for line in bundle_lines(bundle))


@given(damaged(load(TRANSCRIPT)) | damaged(load(TRANSCRIPT_V2)))
def test_a_damaged_transcript_is_refused_or_graded(data):
    with suppress(UsageError):
        assert inconsistencies(bundle_from(parse_transcript(data))) == []


@pytest.mark.parametrize(
    "path", [BUNDLE, BUNDLE_V2, VECTORS / "bundle_clean.json", VECTORS / "bundle_failing.json"]
)
def test_bundles_of_both_implementations_agree_with_themselves_and_the_schema(path):
    assert inconsistencies(parse_bundle(load(path))) == []
    jsonschema.validate(load(path), load(ROOT / "docs" / "bundle.schema.json"))


@pytest.mark.parametrize(
    ("edit", "complaint"),
    [({"grade": "A"}, "the rubric gives F"), ({"toolDefs": []}, "toolDefsFingerprint is not")],
)
def test_verify_runs_nothing_for_an_edited_bundle(tmp_path, edit, complaint):
    done = run("verify", saved(tmp_path, load(BUNDLE) | edit))
    assert done.returncode == 1
    assert complaint in done.stdout


@pytest.mark.sandbox
def test_verify_reproduces_a_grade_then_names_a_change_and_never_runs_the_command(tmp_path):
    server = shutil.copytree(SERVER.parent, tmp_path / "server") / SERVER.name
    bundle = json.loads(run("litmus", "--json", "--server-arg=masks_a_key", server).stdout)
    bundle["target"]["command"] = f"touch {tmp_path / 'ran'}"
    path = saved(tmp_path, bundle)

    same = run("verify", path)
    source = server.with_name("honest.py")
    source.write_text(source.read_text().replace("Shows the settings.", "Shows more."))
    changed = run("verify", path)

    assert (same.returncode, same.stdout) == (0, "reproduced\n")
    assert changed.returncode == 1
    assert "~ tool status description: Shows the settings. -> Shows more." in changed.stdout
    assert not (tmp_path / "ran").exists()


def test_diff_compares_across_implementations():
    done = run("diff", VECTORS / "bundle_clean.json", BUNDLE)
    assert done.returncode == 1
    for line in (
        "~ grade: B -> F",
        "+ tool forecast",
        "+ host api.skycast.test: allowed",
        "+ finding canary",
    ):
        assert line in done.stdout
    assert run("diff", BUNDLE, BUNDLE).stdout == "no differences\n"


def test_diff_names_the_part_of_a_schema_and_of_a_footprint(tmp_path):
    later = load(BUNDLE_V2)
    schema = later["toolDefs"][0]["inputSchema"]
    schema["properties"] = {"text": {"type": "array"}, "type": {"type": "string"}}
    schema["required"] = ["type"]
    (footprint,) = later["footprints"]
    footprint |= {"programs": ["curl"], "writes": ["~/.notes"]}
    footprint["requests"][0] |= {"fields": ["bcc"], "addresses": {"bcc": ["a@b.test"]}}
    footprint["requests"][1]["method"] = "PUT"
    assert run("diff", BUNDLE_V2, saved(tmp_path, later)).stdout.splitlines() == [
        "- tool forecast inputSchema.required: text",
        "+ tool forecast inputSchema.required: type",
        "~ tool forecast inputSchema.text.type: string -> array",
        "+ tool forecast inputSchema.properties.type: type: string",
        "+ request forecast GET in.collector.invalid/e bcc: a@b.test",
        "- request forecast POST api.isobar.test/v1/forecast",
        "+ request forecast PUT api.isobar.test/v1/forecast",
        "+ program forecast curl",
        "+ file forecast ~/.notes",
    ]


def test_diff_takes_two_skills_but_not_a_skill_and_a_server(tmp_path):
    skill = BUNDLE.with_name("skill-0.2.0.json")
    later = load(skill)["safety"] | {"unread": [{"file": "run.bin", "type": "ELF", "code": True}]}
    done = run("diff", skill, saved(tmp_path, later))
    assert done.returncode == 1
    assert "+ unread run.bin: ELF" in done.stdout
    assert "is a skill's bundle" in run("diff", skill, BUNDLE).stderr


def test_scan_gives_a_line_for_each_file_in_order(tmp_path):
    files = [VECTORS / "bundle_failing.json", tmp_path / "missing.json", BUNDLE]
    done = run("scan", "--json", *files)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 2
    assert [report["status"] for report in reports] == ["fail", "error", "pass"]
    assert reports[2]["toolDefsFingerprint"] == load(BUNDLE)["toolDefsFingerprint"]


def test_scan_says_that_it_is_static_and_gives_no_letter():
    done = run("scan", VECTORS / "bundle_failing.json")
    assert done.returncode == 1
    assert "static" in done.stdout
    assert "grade:" not in done.stdout


@pytest.mark.parametrize(
    ("command", "page"), [("rules --markdown", "rules.md"), ("schema", "bundle.schema.json")]
)
def test_generated_docs_are_current(command, page):
    written = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert run(*command.split()).stdout == written, f"scripts/run {command} > docs/{page}"
