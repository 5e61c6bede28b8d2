from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from advisory_services import osv_record
from polygraphso_litmus.probes.advisories.osv_record import read_advisory
from polygraphso_litmus.probes.advisories.types import DependencyAdvisory
from polygraphso_litmus.probes.advisories.versions import version_key
from polygraphso_litmus.probes.staging.interface import Dependency

V2_HIGH = "AV:N/AC:L/Au:N/C:P/I:P/A:P"
V3_CRITICAL = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"
V3_LOW = "CVSS:3.0/AV:N/AC:H/PR:N/UI:N/S:U/C:L/I:N/A:N"
V4_HIGH = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:N/VI:N/VA:H/SC:N/SI:N/SA:N"


def read(record, version="1.0.0", name="left", ecosystem="npm"):
    return read_advisory(record.get("id", "X-1"), record, Dependency(ecosystem, name, version))


def events(text):
    names = {"i": "introduced", "f": "fixed", "l": "last_affected"}
    return [{names[word[0]]: word[2:]} for word in text.split()]


def scores(*vectors):
    return [{"type": 3, "score": vector} for vector in vectors]


def test_a_full_record():
    record = osv_record(
        "GHSA-1",
        "left",
        *events("i:0 f:1.2.0"),
        summary="Pads\ntoo far",
        aliases=["CVE-1"],
        severity=scores(V3_CRITICAL),
        references=[
            {"type": "WEB", "url": "https://web.test"},
            {"type": "ADVISORY", "url": "javascript:alert(1)"},
            {"type": "ADVISORY", "url": "https://advisory.test"},
        ],
    )
    assert read(record) == DependencyAdvisory(
        *("left", "1.0.0", "GHSA-1", "critical", "Pads too far"),
        *(9.8, "1.2.0", "https://advisory.test", ["CVE-1"]),
    )


def test_a_record_with_only_an_id():
    link = "https://osv.dev/vulnerability/X-1"
    assert read({}) == DependencyAdvisory("left", "1.0.0", "X-1", "unknown", "", url=link)


@pytest.mark.parametrize(
    ("fields", "severity", "score"),
    [
        ({"severity": scores(V3_LOW)}, "low", 3.7),
        ({"severity": scores(V4_HIGH)}, "high", 8.7),
        ({"severity": scores(V3_CRITICAL, V4_HIGH)}, "high", 8.7),
        ({"severity": scores("CVSS:4.0/nonsense", V3_LOW)}, "low", 3.7),
        ({"severity": scores(V2_HIGH)}, "high", 7.5),
        ({"severity": scores(V3_LOW), "database_specific": {"severity": "HIGH"}}, "high", 3.7),
        ({"database_specific": {"severity": "Medium"}}, "moderate", None),
        ({"severity": scores("high")}, "unknown", None),
    ],
)
def test_severity(fields, severity, score):
    advisory = read(osv_record("X-1", "left", **fields))
    assert (advisory.severity, advisory.cvss) == (severity, score)


def test_severity_is_that_of_the_installed_package_and_line():
    def entry(name, span, vector):
        return osv_record("X", name, *events(span))["affected"][0] | {"severity": scores(vector)}

    record = {
        "affected": [
            entry("right", "i:0 f:9.0.0", V3_CRITICAL),
            entry("left", "i:0 f:1.5.0", V4_HIGH),
            entry("left", "i:2.0.0 f:2.1.0", V3_LOW),
        ]
    }
    found = [read(record, version) for version in ("1.0.0", "2.0.3")]
    assert [(it.severity, it.fixed_in) for it in found] == [("high", "1.5.0"), ("low", "2.1.0")]


def test_a_malicious_package_is_critical():
    assert read(osv_record("MAL-2026-1", "left")).severity == "critical"


@pytest.mark.parametrize(
    ("spans", "installed", "fix"),
    [
        ("i:0 f:1.2.3 i:2.0.0 f:2.10.0", "2.9.0", "2.10.0"),
        ("f:2.10.0 i:2.0.0 f:1.2.3 i:0", "1.0.0", "1.2.3"),
        ("i:0 f:1.2.3 i:2.0.0", "2.1.0", None),
        ("i:0 l:1.5.0 i:2.0.0 f:2.0.1", "1.5.0", None),
        ("i:0 f:1.0.0", "1.0.0-rc.1", "1.0.0"),
        ("i:0 f:0.0.1", "0.0.0-alpha", "0.0.1"),
        ("i:0 f:1.1.0 i:1.1.0 f:1.2.0", "1.0.0", "1.2.0"),
        ("i:3.0.0 f:3.0.1", "1.0.0", None),
        ("i:0 f:1.2.3", "not-a-version", None),
    ],
)
def test_the_fix_is_for_the_installed_release_line(spans, installed, fix):
    assert read(osv_record("X-1", "left", *events(spans)), installed).fixed_in == fix


def test_pypi_names_and_versions_are_normalised_and_commits_are_no_fix():
    record = osv_record("X-1", "Zope.Thing", *events("i:0 f:2.0.post1"), ecosystem="PyPI")
    record["affected"][0]["ranges"].insert(0, {"type": "GIT", "events": events("i:0 f:1234567")})
    assert read(record, "2.0", "zope-thing", "PyPI").fixed_in == "2.0.post1"
    assert read(record, "2.0.0", "Zope.Thing", "npm").fixed_in is None


def test_semver_precedence():
    ordered = ["1.0.0-a", "1.0.0-a.2", "1.0.0-a.11", "1.0.0-a.b", "1.0.0-b", "1.0.0+x", "1.0.10"]
    assert all(a < b for a, b in pairwise(version_key("npm", version) for version in ordered))


KEYS = st.sampled_from(
    ["severity", "score", "ranges", "events", "introduced", "fixed", "last_affected", "type", "url"]
)
WORDS = st.sampled_from(["0", "1.0.0", "2", V3_LOW, V4_HIGH, V2_HIGH])
JUNK = st.recursive(
    st.none() | st.integers() | st.text(max_size=5) | WORDS | WORDS.map(lambda word: word[:-4]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
)
FIELDS = st.sampled_from(
    ["summary", "aliases", "references", "severity", "database_specific", "ranges", "versions"]
)


@given(st.dictionaries(FIELDS, JUNK), st.sampled_from(["npm", "PyPI"]))
def test_any_record_gives_an_advisory(junk, ecosystem):
    entry = junk | {"package": {"ecosystem": ecosystem, "name": "left"}}
    advisory = read(junk | {"affected": [entry, junk, None]}, ecosystem=ecosystem)
    assert advisory.url.startswith("http")
    assert advisory.cvss is None or 0 <= advisory.cvss <= 10
