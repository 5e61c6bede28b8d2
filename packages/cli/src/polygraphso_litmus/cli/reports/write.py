"""The `--sarif` and `--html` flags, and writing what they ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.reports.subject import Subject
from polygraphso_litmus.cli.run_flags import writable
from polygraphso_litmus.core.files import write_atomically


def _report_option(name: str, help_text: str) -> object:
    return typer.Option(
        name, metavar="FILE", help=help_text, callback=writable, rich_help_panel="Output"
    )


SarifFlag = Annotated[
    Path | None, _report_option("--sarif", "Also write the findings as SARIF 2.1.0.")
]
HtmlFlag = Annotated[
    Path | None, _report_option("--html", "Also write a report as one self-contained page.")
]


def write_reports(
    subjects: Sequence[Subject], *, sarif: Path | None, html: Path | None, project: Path = Path()
) -> None:
    """Paths in the reports are relative to the repository that holds `project`."""
    if sarif is not None:
        from polygraphso_litmus.cli.reports.sarif import render_sarif

        write_atomically(sarif, render_sarif(subjects, project))
    if html is not None:
        from polygraphso_litmus.cli.reports.page import render_page

        write_atomically(html, render_page(subjects, project))
