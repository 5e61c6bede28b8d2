"""`report`: a page for bundles or audits that were saved earlier."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.audit.reports.write import write_reports
from polygraphso_litmus.cli.index_flag import print_skipped
from polygraphso_litmus.cli.run_flags import SarifFlag, writable
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import attempt_all, write_atomically
from polygraphso_litmus.core.quoting import visible

_Bundles = Annotated[
    list[Path],
    typer.Argument(
        metavar="BUNDLE...", help="Bundles, folders of them, or folders written by `audit --out`."
    ),
]
_PageFlag = Annotated[
    Path | None,
    typer.Option(
        "--html",
        "--out",
        metavar="FILE",
        help="Save the page here. With no file named, it goes to a pipe.",
        rich_help_panel="Output",
        callback=writable,
    ),
]


def command(bundles: _Bundles, html: _PageFlag = None, sarif: SarifFlag = None) -> None:
    """Make one self-contained HTML page, or SARIF, from saved bundles or audits.

    The audits of several machines are merged into one page for a team.
    """
    from polygraphso_litmus.audit.engine.store import AUDIT_FILE
    from polygraphso_litmus.audit.reports.page import render_page
    from polygraphso_litmus.audit.reports.saved import open_saved
    from polygraphso_litmus.audit.reports.saved_audits import SavedAudits

    outputs = [path for path in (html, sarif) if path]
    if not outputs and sys.stdout.isatty():
        raise UsageError("There is nowhere to put the page.", "Add --html FILE.")
    if audits := SavedAudits.among(bundles):
        if any(path.name == AUDIT_FILE for path in outputs):
            raise UsageError(f"The report would replace an {AUDIT_FILE}.", "Choose another path.")
        attempt_all(
            lambda: write_reports(audits.subjects(), sarif=sarif, html=None),
            lambda: write_atomically(html, audits.page()) if html else None,
        )
        if not outputs:
            sys.stdout.buffer.write(audits.page().encode())
        return

    opened: dict[Path, Subject] = {}
    skipped: list[str] = []
    for path in bundles:
        opened |= open_saved(path, skipped)
    if clash := set(map(os.path.realpath, outputs)) & set(map(os.path.realpath, opened)):
        raise UsageError(f"The report would replace {clash.pop()}.", "Choose another path.")
    print_skipped(skipped)
    for path, subject in opened.items():
        for warning in subject.warnings:
            print_note(f"warning: {visible(f'{path}: {warning}', 500)}")
    subjects = list(opened.values())
    write_reports(subjects, sarif=sarif, html=html)
    if not outputs:
        sys.stdout.buffer.write(render_page(subjects, Path()).encode())
