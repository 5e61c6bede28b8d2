"""What `ci` prints, at a terminal or in a GitHub Actions log."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from polygraphso_litmus.audit.ci import github, summary
from polygraphso_litmus.audit.engine.grading import Outcome
from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.cli.terminal import print_note, styled, table
from polygraphso_litmus.core.quoting import visible

_VERDICT_STYLES = {"pass": "green", "warn": "yellow", "FAIL": "red"}


class CiLog:
    def __init__(self, environ: Mapping[str, str], as_json: bool) -> None:
        self._in_actions = environ.get("GITHUB_ACTIONS", "") not in ("", "false")
        self._as_json = as_json
        self.warnings: list[str] = []

    def note(self, text: str) -> None:
        print_note(github.without_commands(visible(text, 500)))

    def warn(self, warning: str) -> None:
        self.warnings.append(warning)
        if self._in_actions:
            self._annotate(github.annotation("warning", visible(warning, 500)))
        else:
            self.note(f"warning: {warning}")

    def conclude(self, results: Sequence[Outcome], project: Path) -> None:
        if self._as_json:
            print(github.json_line([summary.as_json(result) for result in results]), flush=True)
        elif results:
            print_note(github.without_commands("\n".join(["", *_table_lines(results, project)])))
        if self._in_actions:
            for line in github.annotations(results, project):
                self._annotate(line)
        # It comes last, because people read a long log from its end.
        if warning := summary.sandbox_warning(results):
            self.warn(warning)

    def _annotate(self, line: str) -> None:
        # The runner reads both streams, and stdout must stay JSON.
        print(line, file=sys.stderr if self._as_json else sys.stdout, flush=True)


def _table_lines(results: Sequence[Outcome], project: Path) -> Iterator[str]:
    rows = [summary.HEADINGS, *map(summary.cells, results)]
    yield from table([(*cells, _painted(verdict)) for *cells, verdict in rows])
    for result in filter(summary.needs_explaining, results):
        subject, origin = result.subject, result.target.origin
        at = (
            f", at {shown_path(origin.path, project)}:{origin.line}"
            if origin and origin.line
            else ""
        )
        yield ""
        yield f"{_painted(subject.verdict or '')} {visible(result.target.display + at, 400)}"
        yield f"  why: {visible(subject.summary, 1500)}"
        yield from (f"  - {line}" for line in summary.finding_lines(subject))
    yield ""
    yield summary.headline(results)


def _painted(verdict: str) -> str:
    style = _VERDICT_STYLES.get(verdict)
    return styled(verdict, style, sys.stderr) if style else verdict
