"""SARIF 2.1.0, within what GitHub's code scanning accepts."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from polygraphso_litmus.agent.identity import unpinned
from polygraphso_litmus.audit.reports.locations import Location, Locator
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.audit.reports.wording import one_line, rule_id, rule_of
from polygraphso_litmus.audit.rules.declared import SetupFinding
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.findings import SEVERITIES, Finding, Severity
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.version import VERSION

MAX_RESULTS = 25_000

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_LEVELS = {"high": "error", "medium": "warning", "low": "note"}
_SCORES = {"high": "8.0", "medium": "5.0", "low": "2.0"}


class _Topic(Struct, frozen=True):
    """What SARIF calls a rule."""

    id: str
    summary: str
    remedy: str
    tags: tuple[str, ...] = ()


class _Result(Struct, frozen=True):
    topic: _Topic
    severity: Severity
    message: str
    location: Location
    identity: str  # Stays the same when lines move, outputs vary or the version changes.
    waiver: str | None = None


_UNCHECKED = _Topic(
    "not-checked",
    "A target could not be checked, or none of its tools was reached.",
    "Fix the cause in the message, or remove the entry.",
)
_BELOW_MINIMUM = _Topic(
    "below-minimum-grade",
    "A target has a worse grade than the gate allows.",
    "Run `polygraphso-litmus litmus` on it to see why, then fix or remove it.",
)


def render_sarif(subjects: Sequence[Subject], project: Path) -> str:
    results = [result for subject in subjects for result in _results(subject, project)]
    results.sort(key=lambda result: SEVERITIES.index(result.severity))
    kept, left_out = results[:MAX_RESULTS], results[MAX_RESULTS:]
    worst: dict[str, _Result] = {}
    for result in kept:
        worst.setdefault(result.topic.id, result)
    indexes = {rule: index for index, rule in enumerate(worst)}
    seen: Counter[str] = Counter()
    notice = {"level": "warning", "message": {"text": f"{len(left_out)} results were left out."}}
    run = {
        "tool": {
            "driver": {
                "name": "polygraphso-litmus",
                "semanticVersion": VERSION,
                "rules": [_rule(result.topic, result.severity) for result in worst.values()],
            }
        },
        "invocations": [
            {
                "executionSuccessful": True,
                "toolExecutionNotifications": [notice] if left_out else [],
            }
        ],
        "results": [_result(result, indexes[result.topic.id], seen) for result in kept],
        "properties": {"targets": [_target(subject) for subject in subjects]},
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _results(subject: Subject, project: Path) -> Iterator[_Result]:
    locator, name = Locator(subject, project), visible(subject.name, 200)
    key = unpinned(subject.name)
    for index, finding in enumerate([*subject.findings, *subject.notes]):
        is_note = index >= len(subject.findings)
        topic, fix = _topic(finding), ""
        if isinstance(finding, SetupFinding):
            fix = f" {visible(finding.fix, 300)}"
        yield _Result(
            topic,
            "low" if is_note else finding.severity,
            f"{name}: {'advisory: ' if is_note else ''}{one_line(finding)}. {topic.summary}{fix}",
            locator.locate(finding),
            canonical_hash(
                [key, topic.id, finding.tool, finding.place, finding.file, finding.host]
            ),
            subject.waived.get(index),
        )
    if subject.verdict in ("warn", "FAIL") and not subject.failures():
        topic = _UNCHECKED if subject.unchecked else _BELOW_MINIMUM
        yield _Result(
            topic,
            "high" if subject.verdict == "FAIL" else "medium",
            f"{name}: {visible(subject.summary, 1000)}",
            locator.locate(),
            canonical_hash([key, topic.id, subject.origin and subject.origin.name]),
        )


def _topic(finding: Finding) -> _Topic:
    if rule := rule_of(finding):
        return _Topic(rule.id, rule.summary, rule.remedy, (rule.owasp,) if rule.owasp else ())
    name = visible(rule_id(finding), 100) or "finding"
    remedy = "Grade the target again with this release for an explanation and a remedy."
    return _Topic(name, f"Another release of litmus reported {name}.", remedy)


def _rule(topic: _Topic, severity: Severity) -> JsonObject:
    return {
        "id": topic.id,
        "shortDescription": {"text": _plain(topic.summary)},
        "fullDescription": {"text": _plain(topic.summary)},
        "help": {"text": _plain(topic.remedy)},
        "defaultConfiguration": {"level": _LEVELS[severity]},
        "properties": {"tags": ["security", *topic.tags], "security-severity": _SCORES[severity]},
    }


def _result(result: _Result, rule_index: int, seen: Counter[str]) -> JsonObject:
    file, line = result.location
    seen[result.identity] += 1
    physical = {
        "artifactLocation": {"uri": quote(file, safe="/@", errors="replace")},
        "region": {"startLine": line, "startColumn": 1, "endLine": line},
    }
    written: JsonObject = {
        "ruleId": result.topic.id,
        "ruleIndex": rule_index,
        "level": _LEVELS[result.severity],
        "message": {"text": _plain(result.message)},
        "locations": [{"physicalLocation": physical}],
        "partialFingerprints": {
            "primaryLocationLineHash": f"{result.identity[2:18]}:{seen[result.identity]}"
        },
    }
    if result.waiver:
        written["suppressions"] = [{"kind": "external", "justification": visible(result.waiver)}]
    return written


def _target(subject: Subject) -> JsonObject:
    target = {"kind": subject.kind, "target": visible(subject.name, 200), "grade": subject.grade}
    return target | {"static": subject.kind != "server", "verdict": subject.verdict}


def _plain(text: str) -> str:
    """In a SARIF message, brackets start a link and braces a placeholder."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", text))
