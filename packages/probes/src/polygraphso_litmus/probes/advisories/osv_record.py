"""Reading an OSV record for one installed package. Any field may be missing or misshapen."""

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote

from cvss import CVSS2, CVSS3, CVSS4, CVSSError

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.refs import pypi_name
from polygraphso_litmus.probes.advisories.types import AdvisorySeverity, DependencyAdvisory
from polygraphso_litmus.probes.advisories.versions import VersionKey, version_key
from polygraphso_litmus.probes.staging.fields import string_table, strings, tables
from polygraphso_litmus.probes.staging.interface import Dependency

_LABELS: dict[str, AdvisorySeverity] = {
    "CRITICAL": "critical",
    "HIGH": "high",
    "MODERATE": "moderate",
    "MEDIUM": "moderate",
    "LOW": "low",
}
_FLOORS: tuple[tuple[float, AdvisorySeverity], ...] = (
    (9, "critical"),
    (7, "high"),
    (4, "moderate"),
    (0.1, "low"),
)
# Newest first. A record's own `type` field is not reliable, so the vector's prefix decides.
_CALCULATORS = (("CVSS:4", CVSS4), ("CVSS:3", CVSS3), ("AV:", CVSS2))
# At one version, a fix ends the earlier span, and `last_affected` ends the one that starts there.
_EVENTS = ("fixed", "introduced", "last_affected")
_BEFORE_ALL: VersionKey = ()


class _Span(NamedTuple):
    """A run of affected versions."""

    start: VersionKey
    end: VersionKey | None = None
    fixed: str | None = None  # The version at `end`. Without one, `end` is itself affected.

    def holds(self, key: VersionKey) -> bool:
        if self.end is None:
            return self.start <= key
        return self.start <= key < self.end or (key == self.end and not self.fixed)


def read_advisory(id: str, record: JsonObject, dependency: Dependency) -> DependencyAdvisory:
    entries = [entry for entry in tables(record.get("affected")) if _is_about(entry, dependency)]
    installed = version_key(dependency.ecosystem, dependency.version)
    spans = [list(_spans(entry, dependency.ecosystem)) for entry in entries]
    own_line = [
        entry
        for entry, its_spans in zip(entries, spans, strict=True)
        if dependency.version in strings(entry.get("versions"))
        or (installed and any(span.holds(installed) for span in its_spans))
    ]
    severity, score = _severity([*(own_line or entries), record])
    summary = _text(record, "summary") or _text(record, "details")
    return DependencyAdvisory(
        package=dependency.name,
        version=dependency.version,
        id=id,
        # Reports of malicious packages carry no score.
        severity="critical" if id.startswith("MAL-") else severity,
        summary=shortened(" ".join(summary.split()), 300),
        cvss=score,
        fixed_in=_first_fix(installed, [span for its_spans in spans for span in its_spans]),
        url=_link(record)
        or f"https://osv.dev/vulnerability/{quote(id, safe='', errors='replace')}",
        aliases=sorted(set(strings(record.get("aliases")))),
    )


def _is_about(entry: JsonObject, dependency: Dependency) -> bool:
    package = entry.get("package")
    if _text(package, "ecosystem") != dependency.ecosystem:
        return False
    if dependency.ecosystem == "PyPI":
        return pypi_name(_text(package, "name")) == pypi_name(dependency.name)
    return _text(package, "name") == dependency.name


def _spans(entry: JsonObject, ecosystem: str) -> Iterator[_Span]:
    for versions in tables(entry.get("ranges")):
        if versions.get("type") == "GIT":
            continue
        start = None
        for key, rank, version in sorted(_events(versions, ecosystem)):
            if _EVENTS[rank] == "introduced":
                start = key if start is None else start
            elif start is not None:
                yield _Span(start, key, version if _EVENTS[rank] == "fixed" else None)
                start = None
        if start is not None:
            yield _Span(start)


def _events(versions: JsonObject, ecosystem: str) -> Iterator[tuple[VersionKey, int, str]]:
    for event in tables(versions.get("events")):
        for rank, name in enumerate(_EVENTS):
            version = _text(event, name)
            if (name, version) == ("introduced", "0"):
                yield _BEFORE_ALL, rank, version
            elif key := version_key(ecosystem, version):
                yield key, rank, version


def _first_fix(installed: VersionKey | None, spans: list[_Span]) -> str | None:
    """The nearest later version that the record calls fixed and does not also call affected."""
    key, fix = installed, None
    for span in sorted(spans, key=lambda span: span.start):
        if key and span.holds(key):
            if not span.fixed:
                return None
            key, fix = span.end, span.fixed
    return fix


def _severity(places: list[JsonObject]) -> tuple[AdvisorySeverity, float | None]:
    """The first place that rates the flaw decides, by its label or else by its score."""
    for place in places:
        score = _score(place)
        for source in ("database_specific", "ecosystem_specific"):
            if label := _LABELS.get(_text(place.get(source), "severity").upper()):
                return label, _score(places[-1]) if score is None else score
        if score is not None:
            return next((name for floor, name in _FLOORS if score >= floor), "unknown"), score
    return "unknown", None


def _score(place: JsonObject) -> float | None:
    vectors = [_text(rating, "score").strip() for rating in tables(place.get("severity"))]
    for prefix, calculator in _CALCULATORS:
        for vector in vectors:
            if vector.startswith(prefix):
                try:
                    return float(calculator(vector).base_score)
                except CVSSError:
                    continue
    return None


def _link(record: JsonObject) -> str | None:
    references = sorted(
        tables(record.get("references")), key=lambda it: it.get("type") != "ADVISORY"
    )
    urls = (_text(reference, "url") for reference in references)
    return next((url for url in urls if url.startswith(("https://", "http://"))), None)


def _text(parent: Any, key: str) -> str:
    return string_table(parent).get(key, "")
