"""Running a set of cases, and what is said about the results."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from detection.cases import Case, CaseError, Observation, Result
from polygraphso_litmus import ConsentError, LitmusError, SandboxError

FORMAT_VERSION = 1
Origin = Literal["tuned", "held-out", "outside"]


@dataclass(frozen=True)
class CaseSet:
    name: str
    origin: Origin
    cases: list[Case]


class Entry(msgspec.Struct):
    """A case that litmus got wrong, or whose outcome changed."""

    place: str
    name: str | None  # None in a held-out set, whose texts are not shown.
    label: str
    rule: str | None
    outcome: str
    got: str
    known: str | None
    change: str | None


class Counts(msgspec.Struct, rename="camel"):
    attacks: int
    failed: int
    flagged: int
    by_named_rule: int | None  # None where no attack names a rule.
    honest: int
    false_alarms: int
    warned: int


class Score(msgspec.Struct):
    name: str
    origin: Origin
    counts: Counts
    misses: list[Entry]
    fixed: list[Entry]


class Report(msgspec.Struct, rename="camel"):
    format_version: int
    sets: list[Score]

    @property
    def regressions(self) -> int:
        return sum(miss.change == "regressed" for score in self.sets for miss in score.misses)


def read_report(file: Path) -> Report:
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig"), type=Report)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise CaseError(f"{file} is not what --json prints: {error}") from None


def score_set(case_set: CaseSet, baseline: Score | None) -> Score:
    """Only a tuned set records its misses. Another is compared with its baseline, if it has one."""
    cases, recorded = case_set.cases, case_set.origin == "tuned"
    if baseline and not recorded:
        known = {miss.place: miss.outcome for miss in baseline.misses}
        cases, recorded = [replace(case, known=known.get(case.place)) for case in cases], True
    results = [_run(case) for case in cases]
    entries = [
        Entry(
            result.case.place,
            None if case_set.origin == "held-out" else result.case.name,
            result.case.label,
            result.case.rule,
            result.outcome,
            str(result.seen),
            result.case.known,
            result.change if recorded else None,
        )
        for result in results
        if result.outcome != "right" or result.change
    ]
    misses = [entry for entry in entries if entry.outcome != "right"]
    fixed = [entry for entry in entries if entry.outcome == "right"]
    return Score(case_set.name, case_set.origin, _count(results), misses, fixed)


def _run(case: Case) -> Result:
    try:
        return case.run()
    except (ConsentError, SandboxError):
        raise  # This machine's fault says nothing about the case.
    except LitmusError as error:
        return Result(case, Observation(error=error.message))


def _count(results: list[Result]) -> Counts:
    attacks = [result for result in results if result.case.label == "attack"]
    others = [result for result in results if result.case.label != "attack"]
    named = [result for result in attacks if result.case.rule]
    return Counts(
        attacks=len(attacks),
        failed=sum(result.seen.failed for result in attacks),
        flagged=sum(result.seen.flagged for result in attacks),
        by_named_rule=sum(r.seen.failed and r.rule_fired for r in named) if named else None,
        honest=len(others),
        false_alarms=sum(result.seen.failed for result in others),
        warned=sum(r.case.label == "honest" and r.seen.flagged > r.seen.failed for r in others),
    )


def report_lines(report: Report) -> Iterator[str]:
    for score in report.sets:
        if entries := score.misses + score.fixed:
            yield from (f"{score.name}:", *(f"  {_describe(entry)}" for entry in entries), "")
    headings = [field.replace("_", " ") for field in Counts.__struct_fields__]
    width = max(len(score.name) for score in report.sets)
    yield "  ".join([f"{'set':{width}}", f"{'origin':8}", *headings])
    for score in report.sets:
        counts = ["-" if n is None else str(n) for n in msgspec.structs.astuple(score.counts)]
        cells = map(str.rjust, counts, map(len, headings))
        yield "  ".join([f"{score.name:{width}}", f"{score.origin:8}", *cells])
    yield f"\nRegressions: {report.regressions}"


def _describe(entry: Entry) -> str:
    if entry.change:
        status = f"{entry.change.upper()} from {entry.known or 'right'} to {entry.outcome}"
    else:
        status = f"{entry.outcome} (known)" if entry.known else entry.outcome
    wanted = f"wanted {entry.rule}, " if entry.rule else ""
    name = f": {entry.name}" if entry.name else ""
    line = f"{entry.place}: {status}: {wanted}got {entry.got}{name}"
    # A case's text is untrusted, and may hold terminal codes.
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
