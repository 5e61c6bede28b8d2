"""Self-contained HTML pages. They have no script, and their policy lets nothing load."""

import base64
import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from polygraphso_litmus.audit.reports import audit_wording, wording
from polygraphso_litmus.audit.reports.grid import tool_grid
from polygraphso_litmus.audit.reports.report import Report
from polygraphso_litmus.audit.reports.subject import Subject
from polygraphso_litmus.audit.repository import Paths
from polygraphso_litmus.core.bundle import CATEGORY_TITLES, PROBE_TITLES
from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.core.wording import counted
from polygraphso_litmus.probes.checks.capabilities import CAPABILITY_TITLES

_MAX_TEXT = 2000
_SPELT_OUT = re.compile(r"((?:<U\+[0-9A-F]{4,6}>)+)")


def render_page(report: Report) -> str:
    if report.team:
        return _render("team.html", Paths(Path(), Path("/")), team=report.team)
    paths = Paths(report.project, report.home or Path(os.path.expanduser("~")))
    if not (audit := report.audit):
        return _render("page.html", paths, subjects=sorted(report.subjects, key=_urgency))
    rows = sorted(zip(audit.targets, report.subjects, strict=True), key=lambda it: _urgency(it[1]))
    return _render("audit.html", paths, audit=audit, rows=rows, is_gate=report.is_gate)


def _render(name: str, paths: Paths, **values: object) -> str:
    def as_text(value: Any) -> Any:
        """Every value passes through here before it is escaped, so none can hide a character."""
        return value if isinstance(value, Markup) else visible(paths.in_text(str(value)), _MAX_TEXT)

    templates = Environment(
        loader=PackageLoader("polygraphso_litmus.audit.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=as_text,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(marked=lambda text: _marked(paths.in_text(text)), call_json=_call_json)
    templates.globals.update(
        wording=wording,
        audit_wording=audit_wording,
        counted=counted,
        tool_grid=tool_grid,
        shown_path=paths.shown,
        CAPABILITY_TITLES=CAPABILITY_TITLES,
        CATEGORY_TITLES=CATEGORY_TITLES,
        PROBE_TITLES=PROBE_TITLES,
    )
    style = templates.get_template("page.css").render()
    return templates.get_template(name).render(
        **values,
        version=VERSION,
        style=Markup(style),
        style_hash=Markup(base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()),
    )


def _urgency(subject: Subject) -> tuple[bool, bool]:
    return subject.verdict != "FAIL" and not subject.failures(), subject.verdict != "warn"


def _marked(text: str) -> Markup:
    """The text, with its hidden characters highlighted."""
    pieces = _SPELT_OUT.split(visible(text, _MAX_TEXT))
    return Markup().join(
        Markup("<mark>{}</mark>").format(piece) if index % 2 else piece
        for index, piece in enumerate(pieces)
    )


def _call_json(call: Call) -> str:
    return json.dumps(call.to_dict())
