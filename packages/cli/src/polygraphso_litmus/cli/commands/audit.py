"""`audit`: what is set up here, and what to do about it."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.advisory_flags import NoDepsAuditFlag
from polygraphso_litmus.cli.project_flags import (
    CwdFlag,
    LoopbackFlag,
    StrictFlag,
    UserFlag,
    WaiversFlag,
)
from polygraphso_litmus.cli.run_flags import (
    HtmlFlag,
    InstallTimeoutFlag,
    JobsFlag,
    JsonFlag,
    SandboxFlag,
    SarifFlag,
    StartTimeoutFlag,
    TimeoutFlag,
    flag,
)
from polygraphso_litmus.core.files import attempt_all
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions
from polygraphso_litmus.core.settings import Settings

_Static = Annotated[bool, flag("--static", "Running", "Run nothing, and use no network.")]
_Regrade = Annotated[bool, flag("--regrade", "Running", "Also grade what is unchanged.")]
_All = Annotated[bool, flag("--all", "Output", "Print every action and target in full.")]
_Out = Annotated[
    Path | None, flag("--out", "Output", "Save the audit with its bundles, for `report`.", "DIR")
]


def command(
    cwd: CwdFlag = Path(),
    user: UserFlag = False,
    loopback: LoopbackFlag = False,
    static: _Static = False,
    regrade: _Regrade = False,
    strict: StrictFlag = False,
    waivers: WaiversFlag = None,
    no_deps_audit: NoDepsAuditFlag = False,
    jobs: JobsFlag = None,
    sandbox: SandboxFlag = None,
    timeout: TimeoutFlag = DEFAULT_OPTIONS.timeout,
    start_timeout: StartTimeoutFlag = DEFAULT_OPTIONS.start_timeout,
    install_timeout: InstallTimeoutFlag = DEFAULT_OPTIONS.install_timeout,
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
    from polygraphso_litmus.audit.reports.write import write_audit_reports
    from polygraphso_litmus.cli.audit_report import AuditLog
    from polygraphso_litmus.core.blocking import run_blocking

    settings = Settings.from_env()
    policy = policy_for(cwd, waivers, settings, strict=strict)
    if out:
        require_audit_folder(out)
    mode = Mode(
        jobs=jobs,
        static=static,
        cached=True,
        regrade=regrade,
        loopback=loopback,
        advisories=not no_deps_audit,
    )
    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    log = AuditLog()
    run = AuditRun(policy, mode, options, settings, log.progress, log.progress)
    audited = run_blocking(run.check(run.discovered(user=user)))
    attempt_all(
        lambda: save_audit(audited, out) if out else None,
        lambda: write_audit_reports(audited, sarif=sarif, html=html),
        lambda: log.conclude(audited.audit, as_json=as_json, in_full=in_full, user=user),
    )
    raise typer.Exit(0 if audited.audit.passed else 1)
