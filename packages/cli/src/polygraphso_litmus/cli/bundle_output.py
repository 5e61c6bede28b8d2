"""Handing a bundle to the user in each form that they asked for."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from polygraphso_litmus.audit.reports.write import write_reports
from polygraphso_litmus.cli.terminal import print_json
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.files import write_atomically
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.rubric import is_failing

if TYPE_CHECKING:
    from polygraphso_litmus.probes.advisories.types import Advisories


def deliver(
    bundle: Bundle,
    advisories: "Advisories | None",
    *,
    as_json: bool,
    out: Path | None,
    sarif: Path | None,
    html: Path | None,
) -> None:
    """Prints before it saves, so that a full disk loses nothing."""
    if as_json:
        print_json(bundle)
    else:
        from polygraphso_litmus.cli.advisory_report import advisory_lines
        from polygraphso_litmus.cli.text_report import bundle_lines

        print(*bundle_lines(bundle), *(advisory_lines(advisories) if advisories else ()), sep="\n")
    if out:
        save_json(out, bundle)
    if sarif or html:
        from polygraphso_litmus.audit.reports.subject import Subject

        write_reports([Subject.of_server(bundle, advisories)], sarif=sarif, html=html)


def save_json(path: Path, record: Record) -> None:
    write_atomically(path, canonical_json(record) + "\n")


def exit_for(grade: Grade) -> typer.Exit:
    return typer.Exit(int(is_failing(grade)))
