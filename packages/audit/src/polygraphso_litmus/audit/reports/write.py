"""Saving reports. Each renderer is loaded only when it is needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.files import attempt_all, write_atomically

if TYPE_CHECKING:
    from polygraphso_litmus.audit.engine.run import Audited


def write_reports(
    subjects: Sequence[Subject], *, sarif: Path | None, html: Path | None, project: Path = Path()
) -> None:
    """Paths in the reports are relative to the repository that holds `project`."""

    def write_sarif() -> None:
        if sarif:
            from polygraphso_litmus.audit.reports.sarif import render_sarif

            write_atomically(sarif, render_sarif(subjects, project))

    def write_page() -> None:
        if html:
            from polygraphso_litmus.audit.reports.page import render_page

            write_atomically(html, render_page(subjects, project))

    attempt_all(write_sarif, write_page)


def write_audit_reports(
    audited: "Audited", *, sarif: Path | None, html: Path | None, is_gate: bool = False
) -> None:
    def write_page() -> None:
        if html:
            from polygraphso_litmus.audit.reports.page import render_audit_page

            page = render_audit_page(
                audited.audit, audited.subjects, audited.paths, is_gate=is_gate
            )
            write_atomically(html, page)

    project = audited.paths.project
    attempt_all(
        lambda: write_reports(audited.subjects, sarif=sarif, html=None, project=project), write_page
    )
