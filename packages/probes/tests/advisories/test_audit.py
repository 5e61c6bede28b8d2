import socket
import threading

import pytest

from advisory_services import HANG_UP, STALL, Osv, osv_record
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.probes.advisories import audit
from polygraphso_litmus.probes.advisories.types import DependencyAdvisory, DependencyAudit
from polygraphso_litmus.probes.staging.interface import Dependency

LEFT = Dependency("npm", "left", "1.0.0")
RIGHT = Dependency("npm", "@acme/right", "2.0.0")


async def look_up(url, *dependencies):
    settings = Settings.from_env({"LITMUS_OSV_URL": url, "SOURCE_DATE_EPOCH": "0"})
    return await audit.audit_dependencies(dependencies, settings)


def rated(id, name, label, **fields):
    return osv_record(id, name, database_specific={"severity": label}, **fields)


def ids(result):
    return [advisory.id for advisory in result.advisories]


async def test_a_pypi_audit():
    record = osv_record("P-1", "web", {"introduced": "0"}, {"fixed": "3.1"}, ecosystem="PyPI")
    with Osv(record | {"summary": "Bad"}) as osv:
        result = await look_up(
            osv.url + "/", Dependency("PyPI", "web", "3.0"), Dependency("PyPI", "fine", "1")
        )
    link = "https://osv.dev/vulnerability/P-1"
    advisory = DependencyAdvisory("web", "3.0", "P-1", "unknown", "Bad", None, "3.1", link)
    assert result == DependencyAudit(
        "ok", "osv.dev", "PyPI", "1970-01-01T00:00:00.000Z", 2, 1, [advisory]
    )


async def test_worst_first_and_names_are_counted_once():
    records = rated("A", "left", "LOW"), rated("B", "@acme/right", "CRITICAL")
    with Osv(*records) as osv:
        result = await look_up(osv.url, LEFT, RIGHT, Dependency("npm", "left", "0.9.0"), LEFT)
    assert ids(result) == ["B", "A", "A"]
    assert (result.dependency_count, result.vulnerable_count) == (3, 2)
    assert [request.path for request in osv.requests].count("/v1/vulns/A") == 1


async def test_a_large_tree_is_batched_and_nothing_is_dropped():
    tree = [Dependency("npm", f"p{number:04}", "1.0.0") for number in range(2500)]
    with Osv(*(rated(f"X-{it.name}", it.name, "HIGH") for it in tree[-60:])) as osv:
        result = await look_up(osv.url, *tree)
    assert sorted(map(len, osv.batches())) == [500, 1000, 1000]
    assert [advisory.severity for advisory in result.advisories] == ["high"] * 60
    assert result.reason is None


async def test_only_the_queries_with_more_pages_are_sent_again():
    records = [osv_record(f"X-{number}", "left") for number in range(5)]
    with Osv(*records, osv_record("Y", "@acme/right"), page_size=2) as osv:
        result = await look_up(osv.url, LEFT, RIGHT)
    assert sorted(ids(result)) == ["X-0", "X-1", "X-2", "X-3", "X-4", "Y"]
    left = {"package": {"ecosystem": "npm", "name": "left"}, "version": "1.0.0"}
    assert osv.batches()[1:] == [[left | {"page_token": "2"}], [left | {"page_token": "4"}]]


async def test_a_withdrawn_record_is_left_out():
    with Osv(osv_record("X", "left", withdrawn="2026-01-01T00:00:00Z")) as osv:
        result = await look_up(osv.url, LEFT)
    assert (result.status, result.advisories, result.vulnerable_count) == ("ok", [], 0)


async def test_one_flaw_under_two_ids_is_listed_once():
    twin = osv_record(
        "PYSEC-1", "left", {"introduced": "0"}, {"fixed": "1.1.0"}, aliases=["GHSA-1"]
    )
    with Osv(twin, rated("GHSA-1", "left", "HIGH", aliases=["CVE-1"])) as osv:
        [advisory] = (await look_up(osv.url, LEFT)).advisories
    assert (advisory.id, advisory.severity, advisory.fixed_in) == ("GHSA-1", "high", "1.1.0")
    assert advisory.aliases == ["CVE-1", "PYSEC-1"]


@pytest.mark.parametrize("fault", [(429, {}, {"retry-after": "0.01"}), (503, b"busy"), HANG_UP])
async def test_a_passing_fault_is_retried(fault):
    with Osv(osv_record("X", "left")) as osv:
        osv.fail_first(fault, fault)
        result = await look_up(osv.url, LEFT)
    assert (ids(result), result.reason) == (["X"], None)


@pytest.mark.parametrize(
    ("fault", "why", "requests"),
    [
        ((500, {}), "answered HTTP 500", 3),
        ((429, {}, {"retry-after": "3600"}), "answered HTTP 429", 1),
        ((302, {}, {"location": "https://elsewhere.invalid"}), "answered HTTP 302", 1),
        ((200, b"<html>Sign in to the Wi-Fi</html>"), "other than JSON", 1),
        ((200, {}), "malformed", 1),
        ((200, {"results": []}), "0 results for 1 queries", 1),
        ((200, {"results": [{"next_page_token": "again"}]}), "same page twice", 2),
        (STALL, "did not answer in time", 1),
    ],
)
async def test_a_failed_lookup_is_skipped_with_the_reason(fault, why, requests, monkeypatch):
    if fault is STALL:
        monkeypatch.setattr(audit, "REQUEST_TIMEOUT", 0.5)
    with Osv() as osv:
        osv.fault = lambda request: fault
        result = await look_up(osv.url, LEFT)
    assert result.status == "skipped"
    assert why in result.reason
    assert len(osv.requests) == requests


async def test_a_closed_port_and_a_bad_address():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"Cannot reach {address}" in (await look_up(f"http://{address}", LEFT)).reason
    assert "not an http" in (await look_up("osv.invalid", LEFT)).reason


async def test_a_name_lookup_that_never_ends_is_abandoned(monkeypatch):
    monkeypatch.setattr(audit, "REQUEST_TIMEOUT", 0.1)
    release = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: release.wait() and [])
    result = await look_up("http://osv.invalid", LEFT)
    release.set()
    assert (result.status, result.reason) == ("skipped", "osv.invalid did not answer in time.")


@pytest.mark.parametrize("fault", [(500, {}), (200, []), STALL])
async def test_an_advisory_without_its_record_is_still_listed(fault, monkeypatch):
    if fault is STALL:
        monkeypatch.setattr(audit, "TOTAL_TIMEOUT", 2)
    with Osv(rated("A", "left", "HIGH"), rated("B", "left", "HIGH")) as osv:
        osv.fault = lambda request: fault if request.path == "/v1/vulns/A" else None
        result = await look_up(osv.url, LEFT)
    assert [(it.id, it.severity) for it in result.advisories] == [("B", "high"), ("A", "unknown")]
    assert result.reason.startswith("1 of the advisories came without details.")


async def test_a_lost_page_is_reported_beside_what_was_found():
    with Osv(osv_record("A", "left"), osv_record("B", "left"), page_size=1) as osv:
        osv.fault = lambda request: "page_token" in str(request.body) and (500, {})
        result = await look_up(osv.url, LEFT, RIGHT)
    assert ids(result) == ["A"]
    assert result.reason.startswith("1 of the packages could not be looked up in full.")


async def test_no_dependencies_means_no_request():
    with Osv() as osv:
        result = await look_up(osv.url)
    assert (result.status, osv.requests) == ("skipped", [])
