"""A report, as SARIF or as a page. Each renderer is loaded only when it is needed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.core.files import attempt_all, write_atomically

if TYPE_CHECKING:
    from polygraphso_litmus.audit.engine.record import Audit
    from polygraphso_litmus.audit.reports.team import Team


class Report(Struct, frozen=True):
    subjects: Sequence[Subject]  # For an audit, one for each of its targets.
    project: Path = Path()  # Paths are relative to the repository that holds it.
    home: Path | None = None
    audit: "Audit | None" = None
    is_gate: bool = False
    team: "Team | None" = None

    def sarif(self) -> str:
        from polygraphso_litmus.audit.reports.sarif import render_sarif

        return render_sarif(self.subjects, self.project)

    def page(self) -> str:
        from polygraphso_litmus.audit.reports.page import render_page

        return render_page(self)

    def save(self, sarif: Path | None, html: Path | None) -> None:
        attempt_all(
            lambda: write_atomically(sarif, self.sarif()) if sarif else None,
            lambda: write_atomically(html, self.page()) if html else None,
        )
