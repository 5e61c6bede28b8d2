"""The gate's results as JSON and as a table."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from polygraphso_litmus.cli.ci.grading import Graded
from polygraphso_litmus.cli.reports.subject import Subject
from polygraphso_litmus.cli.reports.wording import one_line, rule_id
from polygraphso_litmus.cli.repository import shown_path
from polygraphso_litmus.cli.terminal import styled
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible

HEADINGS = ("Kind", "Target", "Grade", "Source", "Verdict")

_MOST_FINDINGS = 10
_VERDICT_STYLES = {"pass": "green", "warn": "yellow", "FAIL": "red"}


def as_json(result: Graded) -> JsonObject:
    subject, origin = result.subject, result.target.origin
    row: JsonObject = {
        "kind": subject.kind,
        "display": result.target.display,
        "grade": subject.grade,
        "source": result.source,
        "gated": subject.verdict == "FAIL",
        "reason": subject.summary,
    }
    if origin and origin.name is not None:
        row["name"] = origin.name
    if findings := list(_high_findings(subject)):
        row["findings"] = findings
    return row


def cells(result: Graded) -> tuple[str, ...]:
    subject, target = result.subject, visible(result.target.display, 100)
    return subject.kind, target, subject.grade or "-", result.source, subject.verdict or ""


def gated_count(results: Sequence[Graded]) -> int:
    return sum(result.subject.verdict == "FAIL" for result in results)


def headline(results: Sequence[Graded]) -> str:
    warned = sum(result.subject.verdict == "warn" for result in results)
    failed, passed = gated_count(results), len(results) - gated_count(results) - warned
    counts = f"{failed} failed, {warned} warned, {passed} passed"
    if warned and not failed:
        return f"The gate passed without checking everything: {counts}. --strict would fail it."
    return f"The gate {'failed' if failed else 'passed'}: {counts}."


def sandbox_alarm(results: Sequence[Graded]) -> str | None:
    """Without --strict, a machine with no sandbox passes servers that nobody has looked at."""
    if not (count := sum(result.lacks_sandbox for result in results)):
        return None
    servers = "1 server was" if count == 1 else f"{count} servers were"
    return (
        f"NO SANDBOX WORKS HERE, so {servers} NOT RUN. That fails the gate only with --strict. "
        "`polygraphso-litmus doctor` says how to get a sandbox."
    )


def needs_explaining(result: Graded) -> bool:
    return result.subject.verdict != "pass" or bool(result.subject.waived)


def explanation(result: Graded) -> str:
    return f"{visible(result.target.display, 200)}: {visible(result.subject.summary, 1500)}"


def finding_lines(subject: Subject) -> list[str]:
    """The high findings, each with its waiver. Every waived one is shown."""
    failures = subject.failures()
    lines = [one_line(finding) for finding in failures[:_MOST_FINDINGS]]
    if len(failures) > _MOST_FINDINGS:
        lines.append(f"and {len(failures) - _MOST_FINDINGS} more; --html FILE shows them all")
    return lines + [
        f"waived: {one_line(subject.findings[index])} Reason: {visible(reason, 500)}"
        for index, reason in subject.waived.items()
    ]


def table_lines(results: Sequence[Graded], project: Path) -> Iterator[str]:
    rows = [HEADINGS, *map(cells, results)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for *start, verdict in rows:
        padded = "  ".join(cell.ljust(width) for cell, width in zip(start, widths, strict=False))
        yield f"{padded}  {_painted(verdict)}"
    for result in filter(needs_explaining, results):
        subject, origin = result.subject, result.target.origin
        at = (
            f", at {shown_path(origin.path, project)}:{origin.line}"
            if origin and origin.line
            else ""
        )
        yield ""
        yield f"{_painted(subject.verdict or '')} {visible(result.target.display + at, 400)}"
        yield f"  why: {visible(subject.summary, 1500)}"
        yield from (f"  - {line}" for line in finding_lines(subject))
    yield ""
    yield headline(results)


def _painted(verdict: str) -> str:
    return (
        styled(verdict, _VERDICT_STYLES[verdict], sys.stderr)
        if verdict in _VERDICT_STYLES
        else verdict
    )


def _high_findings(subject: Subject) -> Iterator[JsonObject]:
    """With the fields that a waiver matches."""
    for index, one in enumerate(subject.findings):
        if one.severity == "high":
            fields = {"rule": rule_id(one), "tool": one.tool, "file": one.file, "line": one.line}
            fields |= {"host": one.host, "waived": subject.waived.get(index)}
            yield {key: value for key, value in fields.items() if value is not None}
