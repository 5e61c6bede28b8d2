import pytest
from hypothesis import given
from hypothesis import strategies as st

from grade_services import NOTES, Reply, Request, graded, serving
from polygraphso_litmus.agent.library import check_server, list_servers, request_grade
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.wire import json_service

CHECK, LIST, REQUEST = "/api/cli/check", "/api/cli/list", "/api/cli/grade-request"
ROWS = [{"server_ref": f"npm/s{n}", "polygraph": grade} for n, grade in enumerate("AABBBF")]


def test_a_hit(service, online):
    service.routes[CHECK] = graded()
    found = check_server(NOTES, settings=online)
    assert (found.exact_grade, found.version_caveat()) == ("A", None)
    assert found.polygraph_detail.statuses() == {"C-01": "pass", "C-02": "skipped", "C-03": "pass"}
    assert service.requests == [Request(CHECK, {}, {"server_ref": NOTES})]


def test_a_miss(service, online):
    service.routes[CHECK] = {"status": "not_available", "message": "None yet.", "polygraph": "A"}
    found = check_server(NOTES, settings=online)
    assert (found.status, found.polygraph, found.exact_grade) == ("not_available", None, None)


@pytest.mark.parametrize(
    ("pin", "body"),
    [
        ("@2.0.0", graded(current="2.0.0", match=False)),
        ("@2.0.0", graded(match=True)),
        ("", graded(current="2.0.0", match=False)),
        ("", graded(current=None, match=None)),
    ],
)
def test_another_versions_grade_is_shown_but_not_exact(service, online, pin, body):
    service.routes[CHECK] = body
    found = check_server(NOTES + pin, settings=online)
    assert (found.polygraph, found.exact_grade) == ("A", None)
    assert "1.2.3" in found.version_caveat()


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(500, {"error": "database down"}), "database down"),
        (Reply(404, b"<html>"), "HTTP 404"),
        (Reply(302, b"", {"Location": "/elsewhere"}), "HTTP 302"),
        (Reply(429, {"ok": False}, {"Retry-After": 60}), "Try again in 60 s"),
        (Reply(200, b"<html>"), "other than JSON"),
        (Reply(200, b"[" * 100_000), "other than JSON"),
        (Reply(200, None), "unknown form"),
        (graded("Z"), "unknown form"),
        ({"status": "graded"}, "one clear grade"),
        (graded("F") | {"polygraph": "A"}, "one clear grade"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_outage_is_not_a_miss(service, online, reply, message):
    service.routes[CHECK] = reply
    with pytest.raises(ServiceError, match=message):
        check_server(NOTES, settings=online)
    assert len(service.requests) == (3 if "database" in message else 1)


def test_a_service_that_is_down_is_not_a_miss():
    with serving() as stopped:
        settings = Settings.from_env(stopped.env())
    with pytest.raises(ServiceError, match="Cannot reach"):
        check_server(NOTES, settings=settings)


def test_an_answer_is_bounded(service, online, monkeypatch):
    monkeypatch.setattr(json_service, "MAX_BODY_BYTES", 2**20)
    service.routes[CHECK] = Reply(200, b" " * (2**20 + 1))
    with pytest.raises(ServiceError, match="more than 1 MiB"):
        check_server(NOTES, settings=online)


def test_a_short_outage_is_retried_twice_at_most(service, online):
    busy = Reply(503, {}, {"Retry-After": 0})
    replies = iter([busy, busy, graded(), busy, busy, busy])
    service.routes[CHECK] = lambda request: next(replies)
    assert check_server(NOTES, settings=online).exact_grade == "A"
    with pytest.raises(ServiceError, match="HTTP 503"):
        check_server(NOTES, settings=online)


@pytest.mark.parametrize(
    "url",
    ["http://grades.test", "http://localhost.grades.test", "ftp://localhost", "https://", "x:y"],
)
def test_the_service_needs_https_away_from_loopback(url):
    with pytest.raises(UsageError, match="POLYGRAPH_API_URL"):
        check_server(NOTES, settings=Settings.from_env({"POLYGRAPH_API_URL": url}))


def test_the_base_url_may_have_a_path(service):
    service.routes[f"/grades{CHECK}"] = graded()
    settings = Settings.from_env({"POLYGRAPH_API_URL": f"{service.url}/grades/"})
    assert check_server(NOTES, settings=settings).exact_grade == "A"


def test_a_urls_credentials_are_not_sent(service, online):
    service.routes[CHECK] = {"status": "not_available"}
    found = check_server("https://me:hunter2@notes.test/mcp", settings=online)
    assert service.requests[0].body["server_ref"] == found.server_ref == "https://notes.test/mcp"


@pytest.mark.parametrize("ref", ["", "notes", "npm/a b", "npm/" + "a" * 600])
def test_a_bad_ref_is_not_sent(service, online, ref):
    with pytest.raises(UsageError):
        check_server(ref, settings=online)
    assert service.requests == []


def test_listing_passes_its_parameters(service, online):
    service.routes[LIST] = {"servers": ROWS[3:5], "total": 3, "summary": {"total": 6}}
    listing = list_servers(grade="b", limit=2, offset=1, settings=online)
    assert service.requests[0].query == {"grade": "B", "limit": "2", "offset": "1"}
    assert (listing.to_dict()["servers"], listing.total) == (ROWS[3:5], 3)


def test_an_older_service_that_ignores_them_gives_the_same_page(service, online):
    service.routes[LIST] = {"servers": ROWS, "total": 6}
    listing = list_servers(grade="B", limit=2, offset=1, settings=online)
    assert (listing.to_dict()["servers"], listing.total) == (ROWS[3:5], 3)
    assert listing.summary.by_grade == {"A": 2, "B": 3, "C": 0, "D": 0, "F": 1}


@pytest.mark.parametrize("page", [{"grade": "E"}, {"limit": 0}, {"offset": -1}])
def test_a_bad_page_is_wrong_usage(online, page):
    with pytest.raises(UsageError):
        list_servers(**page, settings=online)


@pytest.mark.parametrize("status", [410, 422])
def test_a_declined_request_keeps_its_explanation(service, online, status):
    service.routes[REQUEST] = Reply(status, {"error": "Hosted grading has ended."})
    with pytest.raises(ServiceError, match="Hosted grading has ended"):
        request_grade(NOTES, settings=online)


SCALARS = st.none() | st.booleans() | st.integers() | st.text() | st.sampled_from(["graded", "A"])
VALUES = st.recursive(SCALARS, lambda v: st.lists(v) | st.dictionaries(st.text(), v), max_leaves=4)


def test_any_answer_gives_a_lookup_or_a_service_error(service, online):
    @given(st.dictionaries(st.sampled_from(list(graded())), VALUES, max_size=2))
    def check(changes):
        service.routes[CHECK] = graded() | changes
        try:
            assert check_server(f"{NOTES}@1.2.3", settings=online).exact_grade in ("A", None)
        except ServiceError as error:
            assert error.advice

    check()
