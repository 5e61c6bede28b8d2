"""`report`: a page for bundles or audits that were saved earlier."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.cli.index_flag import print_skipped
from polygraphso_litmus.cli.run_flags import SarifFlag, writable
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.errors import UsageError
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
    from polygraphso_litmus.audit.reports.saved_audits import report_of_audits

    outputs = [path for path in (html, sarif) if path]
    if not outputs and sys.stdout.isatty():
        raise UsageError("There is nowhere to put the page.", "Add --html FILE.")
    audits = report_of_audits(bundles, Path())
    if audits and any(path.name == AUDIT_FILE for path in outputs):
        raise UsageError(f"The report would replace an {AUDIT_FILE}.", "Choose another path.")
    report = audits or _report_of_bundles(bundles, outputs)
    report.save(sarif, html)
    if not outputs:
        sys.stdout.buffer.write(report.page().encode())


def _report_of_bundles(bundles: list[Path], outputs: list[Path]) -> Report:
    from polygraphso_litmus.audit.reports.saved import open_saved

    skipped: list[str] = []
    opened = {file: it for path in bundles for file, it in open_saved(path, skipped).items()}
    if clash := set(map(os.path.realpath, outputs)) & set(map(os.path.realpath, opened)):
        raise UsageError(f"The report would replace {clash.pop()}.", "Choose another path.")
    print_skipped(skipped)
    for path, subject in opened.items():
        for warning in subject.warnings:
            print_note(f"warning: {visible(f'{path}: {warning}', 500)}")
    return Report(list(opened.values()))
