import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_services import NOTES, bundle_json, write_json
from polygraphso_litmus.agent.index import Index, bundle_path, store_bundle
from polygraphso_litmus.agent.library import check_server, list_servers, request_grade
from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.onchain.schemas import encode_litmus_attestation, evidence_hash

LATER = "2027-01-01T00:00:00.000Z"


def test_a_stored_bundle_is_found_and_replaced(tmp_path, offline):
    for name, grade in (("clean", "B"), ("failing", "F")):
        path = store_bundle(tmp_path, parse_bundle(bundle_json(name)))
        assert check_server(f"{NOTES}@1.2.3", settings=offline).exact_grade == grade
    assert list(tmp_path.iterdir()) == [path] == [bundle_path(tmp_path, NOTES, "1.2.3")]


@pytest.mark.parametrize(
    ("pin", "grade", "match"), [("@1.0.0", "F", True), ("@3.0.0", "B", False), ("", "B", None)]
)
def test_only_the_pinned_version_is_exact(tmp_path, offline, pin, grade, match):
    write_json(tmp_path / "any name.JSON", bundle_json("failing", version="1.0.0"))
    write_json(tmp_path / "team" / "b.json", bundle_json(version="2.0.0", ranAt=LATER))
    found = check_server(NOTES + pin, settings=offline)
    assert (found.polygraph, found.version_match) == (grade, match)
    assert found.exact_grade == (grade if match else None)


def test_of_two_bundles_from_one_moment_the_worse_stands(tmp_path, offline):
    write_json(tmp_path / "a.json", bundle_json("failing", ranAt=LATER))
    write_json(tmp_path / "b.json", bundle_json(ranAt=LATER))
    assert check_server(NOTES, settings=offline).polygraph == "F"


@pytest.mark.parametrize("earlier", ["2027-01-01T01:00:00+02:00", "yesterday"])
def test_the_newest_is_chosen_by_time_and_not_by_spelling(tmp_path, offline, earlier):
    write_json(tmp_path / "a.json", bundle_json("failing", ranAt=LATER))
    write_json(tmp_path / "b.json", bundle_json(ranAt=earlier))
    assert check_server(NOTES, settings=offline).polygraph == "F"


@pytest.mark.parametrize("launch", [{"args": ["--read-only"]}, {"envNames": ["READ_ONLY"]}])
def test_a_run_with_settings_does_not_hide_the_default_launch(tmp_path, offline, launch):
    tamed = bundle_json(ranAt=LATER)
    tamed["target"] |= {"launch": launch}
    write_json(tmp_path / "tamed.json", tamed)
    assert check_server(f"{NOTES}@1.2.3", settings=offline).exact_grade == "B"
    write_json(tmp_path / "plain.json", bundle_json("failing"))
    assert check_server(f"{NOTES}@1.2.3", settings=offline).exact_grade == "F"
    assert list_servers(settings=offline).servers[0].polygraph == "F"


@pytest.mark.parametrize(
    ("stored", "asked", "status"),
    [
        ("pypi/acme-notes", "pypi/Acme_Notes", "graded"),
        ("github/acme/notes", "github/Acme/Notes", "graded"),
        ("npm/notes", "npm/Notes", "not_available"),
        ("https://notes.test/mcp", "https://notes.test/mcp", "graded"),
        ("server.py", "server.py", "graded"),
        ("srv\\server.py", "./srv/server.py", "graded"),
        ("./npm/notes", "npm/notes", "not_available"),
        ("server.py", "other.py", "not_available"),
    ],
)
def test_spellings_follow_each_registry(tmp_path, offline, stored, asked, status):
    write_json(tmp_path / "a.json", bundle_json(ref=stored))
    assert check_server(asked, settings=offline).status == status


def test_stray_files_are_reported_and_lose_nothing(tmp_path, offline):
    write_json(tmp_path / "good.json", bundle_json())
    write_json(tmp_path / "package.json", {"name": "notes"})
    write_json(tmp_path / "newer.json", bundle_json(schemaVersion="2.0.0"))
    write_json(tmp_path / ".state" / "ignored.json", [])
    (tmp_path / "README.md").write_text("Our grades")
    (tmp_path / "cut.json").write_text('{"schemaVersion"')
    (tmp_path / "dangling.json").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.json")
    listing = list_servers(settings=offline)
    assert [server.server_ref for server in listing.servers] == [NOTES]
    named = [re.search(r"\S+\.json", reason)[0] for reason in listing.skipped]
    assert named == ["cut.json", "dangling.json", "newer.json", "package.json", "pipe.json"]


def test_a_bundle_that_disagrees_with_itself_is_not_served(tmp_path, offline):
    write_json(tmp_path / "forged.json", bundle_json("failing", grade="A"))
    found = check_server(f"{NOTES}@1.2.3", settings=offline)
    assert (found.status, found.polygraph) == ("not_available", None)
    assert found.skipped[0].startswith("forged.json disagrees with itself.")
    assert list_servers(settings=offline).servers == []


def test_a_bundle_saved_on_windows_is_read(tmp_path, offline):
    (tmp_path / "a.json").write_text(json.dumps(bundle_json(), indent=2), "utf-16", newline="\r\n")
    assert check_server(NOTES, settings=offline).polygraph == "B"


def test_listing_filters_and_pages(tmp_path, offline):
    for name, kind in (("a", "failing"), ("b", "clean"), ("c", "clean"), ("d", "clean")):
        write_json(tmp_path / f"{name}.json", bundle_json(kind, f"npm/{name}"))
    assert [s.server_ref[-1] for s in list_servers(settings=offline).servers] == list("bcda")
    assert list_servers(grade="b", limit=1, offset=1, settings=offline).to_dict() == {
        "servers": [{"server_ref": "npm/c", "polygraph": "B", "resolved_version": "1.2.3"}],
        "total": 3,
        "summary": {"total": 4, "byGrade": {"A": 0, "B": 3, "C": 0, "D": 0, "F": 1}},
        "skipped": [],
    }


def test_a_missing_folder_or_a_bad_ref_is_not_a_miss(tmp_path, offline):
    with pytest.raises(UsageError, match="not a folder"):
        Index(tmp_path / "nowhere")
    with pytest.raises(UsageError, match="not a server ref"):
        check_server("notes", settings=offline)


def test_a_folder_takes_no_requests(offline):
    with pytest.raises(ServiceError, match="takes no requests"):
        request_grade(NOTES, settings=offline)


@given(st.text(), st.none() | st.text())
def test_any_ref_gives_a_plain_file_name(ref, version):
    path = bundle_path(Path("index"), ref, version)
    assert path.parent == Path("index")
    assert re.fullmatch(r"[\w@-][\w@.-]{0,120}", path.name, re.ASCII)


def test_refs_that_look_alike_do_not_share_a_file():
    refs = ["npm/a_b", "npm/a/b", "npm/A_b", "npm/a-b"]
    assert len({bundle_path(Path(), ref, "1").name.lower() for ref in refs}) == len(refs)


def test_a_bundle_is_stored_from_a_file_and_keeps_its_hash(tmp_path):
    data = bundle_json("failing", fromALaterRelease=None)
    stored = store_bundle(str(tmp_path / "index"), str(write_json(tmp_path / "a.json", data)))
    assert evidence_hash(str(stored)) == evidence_hash(data)
    assert encode_litmus_attestation(stored) == encode_litmus_attestation(data)
