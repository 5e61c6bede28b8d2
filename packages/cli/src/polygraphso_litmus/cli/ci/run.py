"""One run of the gate, from its targets to everything that it prints and writes."""

import sys
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.cli.ci import github, output
from polygraphso_litmus.cli.ci.grading import Graded, Grader
from polygraphso_litmus.cli.ci.policy import Policy
from polygraphso_litmus.cli.ci.targets import Target, found_target
from polygraphso_litmus.cli.discovery.search import discover
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.blocking import run_blocking
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings

_DISCOVERY_WARNING = (
    "Discovery is on, so this project's configs choose what runs in the sandbox. "
    "For pull requests from strangers, name the targets and add --no-discover."
)


class GateRun(Struct):
    policy: Policy
    settings: Settings
    as_json: bool
    warnings: list[str] = []

    @property
    def _project(self) -> Path:
        return self.policy.project

    def discovered(self, options: RunOptions, *, user: bool) -> list[Target]:
        everything = discover(self._project, self.settings.environ, user=user)
        if not user and any(found.launch for found in everything):
            self._warn(_DISCOVERY_WARNING)
        targets = []
        for found in everything:
            target = found_target(found, options, self._project)
            if found.disabled:
                self._note(f"Left out, as {found.client} has it disabled: {target.display}")
            else:
                targets.append(target)
        return targets

    def grade(self, targets: Sequence[Target], jobs: int, *, lookup: bool) -> list[Graded]:
        if not targets:
            self._warn("There is nothing to grade. Name targets with --server or --skill.")
        grader = Grader(
            self.settings,
            jobs,
            self._note,
            lookup=lookup,
            wants_a_run=self.policy.wants_a_run,
        )
        graded = run_blocking(grader.grade_all(targets))
        for reason in grader.left_out:
            self._warn(f"Left out of the index: {reason}")
        for warning in self.policy.waiver_warnings(graded):
            self._warn(warning)
        return [self.policy.decide(one) for one in graded]

    def announce(self, results: Sequence[Graded]) -> None:
        if self.as_json:
            print(github.json_line([output.as_json(result) for result in results]), flush=True)
        elif results:
            print_note(github.defused("\n".join(["", *output.table_lines(results, self._project)])))
        if self._in_actions:
            for line in github.annotations(results, self._project):
                self._annotate(line)
        # Last, where a long log is read first.
        if alarm := output.sandbox_alarm(results):
            self._warn(alarm)
        github.write_step_files(results, self.warnings, self.settings.environ)

    @property
    def _in_actions(self) -> bool:
        return self.settings.environ.get("GITHUB_ACTIONS", "") not in ("", "false")

    def _warn(self, warning: str) -> None:
        self.warnings.append(warning)
        if self._in_actions:
            self._annotate(github.annotation("warning", visible(warning, 500)))
        else:
            self._note(f"warning: {warning}")

    def _note(self, text: str) -> None:
        print_note(github.defused(visible(text, 500)))

    def _annotate(self, line: str) -> None:
        # The runner reads both streams, and stdout must stay JSON.
        print(line, file=sys.stderr if self.as_json else sys.stdout, flush=True)
