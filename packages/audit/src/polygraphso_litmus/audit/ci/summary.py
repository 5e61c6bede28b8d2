"""The gate's results as JSON, and in the words that the log and GitHub share."""

from collections.abc import Iterator, Sequence

from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.audit.reports.wording import one_line, rule_id
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible

HEADINGS = ("Kind", "Target", "Grade", "Source", "Verdict")

_MOST_FINDINGS = 10


def as_json(result: Outcome) -> JsonObject:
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


def cells(result: Outcome) -> tuple[str, ...]:
    subject, target = result.subject, visible(result.target.display, 100)
    return subject.kind, target, subject.grade or "-", result.source, subject.verdict or ""


def gated_count(results: Sequence[Outcome]) -> int:
    return sum(result.subject.verdict == "FAIL" for result in results)


def headline(results: Sequence[Outcome]) -> str:
    warned = sum(result.subject.verdict == "warn" for result in results)
    failed, passed = gated_count(results), len(results) - gated_count(results) - warned
    counts = f"{failed} failed, {warned} warned, {passed} passed"
    if warned and not failed:
        return f"The gate passed without checking everything: {counts}. --strict would fail it."
    return f"The gate {'failed' if failed else 'passed'}: {counts}."


def sandbox_warning(results: Sequence[Outcome]) -> str | None:
    """Without --strict, a machine with no sandbox passes servers that nobody has looked at."""
    if not (count := sum(result.lacks_sandbox for result in results)):
        return None
    servers = "1 server was" if count == 1 else f"{count} servers were"
    return (
        f"NO SANDBOX WORKS HERE, so {servers} NOT RUN. That fails the gate only with --strict. "
        "`polygraphso-litmus doctor` says how to get a sandbox."
    )


def needs_explaining(result: Outcome) -> bool:
    return result.subject.verdict != "pass" or bool(result.subject.waived)


def explanation(result: Outcome) -> str:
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


def _high_findings(subject: Subject) -> Iterator[JsonObject]:
    """Each high finding, with the fields that a waiver matches."""
    for index, one in enumerate(subject.findings):
        if one.severity == "high":
            fields = {"rule": rule_id(one), "tool": one.tool, "file": one.file, "line": one.line}
            fields |= {"host": one.host, "waived": subject.waived.get(index)}
            yield {key: value for key, value in fields.items() if value is not None}
