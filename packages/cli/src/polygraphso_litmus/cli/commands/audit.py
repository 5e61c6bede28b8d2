"""`audit`: what is set up here, and what to do about it."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.advisory_flags import NoDepsAuditFlag
from polygraphso_litmus.cli.project_flags import AuditFlags
from polygraphso_litmus.cli.run_flags import HtmlFlag, JsonFlag, RunLimits, SarifFlag, flag
from polygraphso_litmus.core.files import attempt_all
from polygraphso_litmus.core.settings import Settings

_Static = Annotated[bool, flag("--static", "Running", "Run nothing, and use no network.")]
_Regrade = Annotated[bool, flag("--regrade", "Running", "Also grade what is unchanged.")]
_All = Annotated[bool, flag("--all", "Output", "Print every action and target in full.")]
_Out = Annotated[
    Path | None, flag("--out", "Output", "Save the audit with its bundles, for `report`.", "DIR")
]


def command(
    *,
    scope: AuditFlags,
    static: _Static = False,
    regrade: _Regrade = False,
    no_deps_audit: NoDepsAuditFlag = False,
    limits: RunLimits,
    as_json: JsonFlag = False,
    in_full: _All = False,
    out: _Out = None,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
) -> None:
    """Check the servers, skills, plugins and settings that are set up, and say what to change.

    Exits 1 on a high finding, or a grade of D or F.
    """
    from polygraphso_litmus.audit.engine.grading import Mode
    from polygraphso_litmus.audit.engine.run import AuditRun, policy_for
    from polygraphso_litmus.audit.engine.store import require_audit_folder, save_audit
    from polygraphso_litmus.cli.audit_report import print_audit, show_progress
    from polygraphso_litmus.core.blocking import run_blocking

    settings = Settings.from_env()
    policy = policy_for(scope.cwd, scope.waivers, settings, strict=scope.strict)
    if out:
        require_audit_folder(out)
    mode = Mode(
        jobs=scope.jobs,
        static=static,
        cached=True,
        regrade=regrade,
        loopback=scope.loopback,
        advisories=not no_deps_audit,
    )
    run = AuditRun(policy, mode, limits.options(), settings, show_progress, show_progress)
    audited = run_blocking(run.check(run.discovered(user=scope.user)))
    attempt_all(
        lambda: save_audit(audited.audit, audited.report.subjects, out) if out else None,
        lambda: audited.report.save(sarif, html),
        lambda: print_audit(audited.audit, as_json=as_json, in_full=in_full, user=scope.user),
    )
    raise typer.Exit(0 if audited.audit.passed else 1)
