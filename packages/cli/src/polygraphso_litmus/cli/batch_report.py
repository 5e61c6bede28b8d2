"""A batch on the terminal: progress on stderr, and the closing table."""

import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.audit.fleet.run import BatchListener, BatchOutcome
from polygraphso_litmus.cli.terminal import print_note, styled, styled_grade, table
from polygraphso_litmus.core.bundle import GRADES
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.rubric import is_failing

_DETAIL_LINES = 3


class BatchProgress(BatchListener):
    """A line for each finished target, and under them, on a terminal, a bar."""

    def __init__(self, total: int) -> None:
        from rich import progress
        from rich.console import Console
        from rich.table import Column

        self._total = total
        self._done = 0
        names = Column(ratio=1, no_wrap=True, overflow="ellipsis")
        self._bar = progress.Progress(
            progress.BarColumn(24),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=names),
            console=Console(stderr=True),
            expand=True,
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )
        self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> "BatchProgress":
        self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def note(self, text: str) -> None:
        print_note(text)

    def running(self, names: Sequence[str]) -> None:
        self._bar.update(self._task, description=visible(", ".join(names), 300))

    def finished(self, outcome: BatchOutcome) -> None:
        self._done += 1
        self._bar.advance(self._task)
        if not outcome.resumed:
            why = f"not graded. {outcome.error.message}" if outcome.error else outcome.grade
            print_note(visible(f"[{self._done}/{self._total}] {outcome.target}: {why}", 400))


def exit_code(outcomes: Sequence[BatchOutcome]) -> int:
    """A failing grade outranks a target that could not be graded."""
    if any(outcome.grade and is_failing(outcome.grade) for outcome in outcomes):
        return 1
    return 3 if any(outcome.error for outcome in outcomes) else 0


def closing_lines(outcomes: Sequence[BatchOutcome], folder: Path) -> list[str]:
    repeats = Counter(outcome.target for outcome in outcomes)
    rows = [
        (
            styled_grade(it.grade),
            visible(it.target, 80) + (f" (line {it.line})" if repeats[it.target] > 1 else ""),
            visible(it.resolved_version or "-", 20),
            _note(it),
        )
        for it in outcomes
    ]
    heading, *lines = table([("Grade", "Target", "Version", "Note"), *rows])
    causes = (line for outcome in outcomes for line in _cause_lines(outcome))
    return [styled(heading, "bold"), *lines, *causes, "", *_summary_lines(outcomes, folder)]


def _note(outcome: BatchOutcome) -> str:
    if outcome.error:
        return "not graded; see below"
    why = "" if outcome.grade == "A" else visible(outcome.rationale or "", 100)
    return f"(earlier run) {why}" if outcome.resumed else why


def _cause_lines(outcome: BatchOutcome) -> list[str]:
    if not (error := outcome.error):
        return []
    detail = error.detail.strip().splitlines()[-_DETAIL_LINES:]
    return [
        "",
        f"{visible(outcome.target, 200)} (line {outcome.line}): {visible(error.message, 600)}",
        *(f"  | {visible(line, 200)}" for line in detail),
        *([f"  {visible(error.advice, 600)}"] if error.advice else []),
    ]


def _summary_lines(outcomes: Sequence[BatchOutcome], folder: Path) -> list[str]:
    counts = Counter(outcome.grade for outcome in outcomes)
    parts = [
        f"{counts[grade]} {grade or 'not graded'}" for grade in (*GRADES, None) if counts[grade]
    ]
    lines = [f"{', '.join(parts)}. The index is in {visible(folder.as_posix())}"]
    if resumed := sum(outcome.resumed for outcome in outcomes):
        lines.append(f"Kept {resumed} from an earlier run; --regrade grades everything again.")
    return lines
