"""Saving reports. Each renderer is loaded only when it is needed."""

from collections.abc import Sequence
from pathlib import Path

from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.files import write_atomically


def write_reports(
    subjects: Sequence[Subject], *, sarif: Path | None, html: Path | None, project: Path = Path()
) -> None:
    """Paths in the reports are relative to the repository that holds `project`."""
    if sarif is not None:
        from polygraphso_litmus.audit.reports.sarif import render_sarif

        write_atomically(sarif, render_sarif(subjects, project))
    if html is not None:
        from polygraphso_litmus.audit.reports.page import render_page

        write_atomically(html, render_page(subjects, project))
