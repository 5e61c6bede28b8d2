"""The `--sarif` and `--html` flags, and writing what they ask for."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from polygraphso_litmus.cli.reports.subject import Subject
from polygraphso_litmus.cli.run_flags import flag, writable
from polygraphso_litmus.core.files import write_atomically

SarifFlag = Annotated[
    Path | None, flag("--sarif", "Output", "Save the findings as SARIF.", "FILE", callback=writable)
]
HtmlFlag = Annotated[
    Path | None, flag("--html", "Output", "Save a report as one page.", "FILE", callback=writable)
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
