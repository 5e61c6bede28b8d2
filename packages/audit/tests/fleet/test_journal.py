import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from polygraphso_litmus.agent.index import Index
from polygraphso_litmus.audit.fleet.job import Failure, Job, Result, decode, encode
from polygraphso_litmus.audit.fleet.journal import JOURNAL_NAME, Journal
from polygraphso_litmus.core.bundle import parse_bundle
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.options import RunOptions
from programs import ROOT, VECTORS

BUNDLE = parse_bundle(read_json(VECTORS / "bundle_failing.json"))
JOB = Job("npm/a", RunOptions())
OTHER = Job("npm/b", RunOptions())
FAILED = Result(failure=Failure("It did not start.", "Check it.", "boom \ud800"))


def test_a_bundle_is_kept_and_the_index_reads_only_that(tmp_path):
    path = Journal(tmp_path).record("npm/a", JOB, Result(BUNDLE))
    Journal(tmp_path).record("npm/b", OTHER, FAILED)
    journal, index = Journal(tmp_path), Index(tmp_path)
    assert journal.finished(replace(JOB, options=RunOptions(timeout=1))) == (path, BUNDLE)
    assert (journal.finished(OTHER), journal.has_failed(OTHER)) == (None, True)
    assert (index.find(BUNDLE.server_ref), index.skipped) == (BUNDLE, [])


def test_one_server_launched_in_two_ways_has_two_bundles(tmp_path):
    flagged = Job("npm/a", RunOptions(server_env={"TOKEN": "hunter2"}))
    Journal(tmp_path).record("npm/a", JOB, Result(BUNDLE))
    assert Journal(tmp_path).finished(flagged) is None
    Journal(tmp_path).record("npm/a", flagged, Result(BUNDLE))
    assert len(list(tmp_path.glob("*.json"))) == 2
    assert "hunter2" not in (tmp_path / JOURNAL_NAME).read_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.unlink(),
        lambda path: path.write_text("{"),
        lambda path: path.write_text(path.read_text().replace('"grade":"F"', '"grade":"A"')),
    ],
)
def test_a_missing_or_altered_bundle_is_not_finished_work(tmp_path, damage):
    damage(Journal(tmp_path).record("npm/a", JOB, Result(BUNDLE)))
    assert Journal(tmp_path).finished(JOB) is None


@given(st.binary() | st.just(b'{"journalVersion": 1, "key": "0x'))
def test_a_torn_line_costs_no_other(tmp_path_factory, torn):
    folder = tmp_path_factory.mktemp("index")
    Journal(folder).record("npm/a", JOB, FAILED)
    with (folder / JOURNAL_NAME).open("ab") as file:
        file.write(torn)
    Journal(folder).record("npm/b", OTHER, FAILED)
    assert Journal(folder).has_failed(JOB) and Journal(folder).has_failed(OTHER)


def test_forgetting_lasts_and_spares_other_lists(tmp_path):
    for job in (JOB, OTHER):
        Journal(tmp_path).record(job.target, job, Result(BUNDLE))
    Journal(tmp_path).forget([JOB])
    assert [bool(Journal(tmp_path).finished(job)) for job in (JOB, OTHER)] == [False, True]


def test_the_first_version_still_opens(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "polygraphso_litmus.audit.fleet.journal.METHODOLOGY_VERSION", "litmus-py-v1"
    )
    shutil.copy(ROOT / "tests/samples/batch-journal-1.jsonl", tmp_path / JOURNAL_NAME)
    shutil.copy(VECTORS / "bundle_failing.json", tmp_path / "a.json")
    assert Journal(tmp_path).finished(JOB) == (tmp_path / "a.json", BUNDLE)
    assert Journal(tmp_path).has_failed(OTHER)


def test_a_newer_journal_is_refused(tmp_path):
    (tmp_path / JOURNAL_NAME).write_text('{"journalVersion": 2}\n')
    with pytest.raises(UsageError, match="newer than this release"):
        Journal(tmp_path)


def test_results_survive_the_trip_between_processes():
    for result in (FAILED, Result(replace(BUNDLE, tool_defs=[{"name": "\udfff"}]))):
        assert decode(encode(result), Result) == result
