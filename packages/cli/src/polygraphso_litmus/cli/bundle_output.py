"""Handing a bundle to the user in each form that they asked for."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.files import attempt_all, write_record
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.rubric import is_failing

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.types import Advisories


def deliver(
    bundle: Bundle,
    advisories: "Advisories | None",
    *,
    as_json: bool,
    records: Sequence[tuple[Path | None, Record]],
    sarif: Path | None,
    html: Path | None,
) -> None:
    """Saves the records that have a path, then the reports, and then prints."""

    def show() -> None:
        if as_json:
            print_json(bundle)
            return
        from polygraphso_litmus.cli.advisory_report import advisory_lines
        from polygraphso_litmus.cli.text_report import bundle_lines

        print(*bundle_lines(bundle), *(advisory_lines(advisories) if advisories else ()), sep="\n")

    save_then_show(Subject.of_server(bundle, advisories), records, sarif, html, show)


def save_then_show(
    subject: Subject,
    records: Sequence[tuple[Path | None, Record]],
    sarif: Path | None,
    html: Path | None,
    show: Callable[[], None],
) -> None:
    attempt_all(
        *(partial(write_record, path, record) for path, record in records if path),
        partial(Report([subject]).save, sarif, html),
        show,
    )


def exit_for(grade: Grade) -> typer.Exit:
    return typer.Exit(int(is_failing(grade)))
