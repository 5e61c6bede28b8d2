"""`ci`: fail a build when a server or skill grades too low."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.audit.reports.write import write_reports
from polygraphso_litmus.cli.index_flag import IndexFlag, settings_with
from polygraphso_litmus.cli.project_flags import CwdFlag, UserFlag
from polygraphso_litmus.cli.run_flags import (
    HtmlFlag,
    InstallTimeoutFlag,
    JobsFlag,
    JsonFlag,
    MinGradeFlag,
    SandboxFlag,
    SarifFlag,
    StartTimeoutFlag,
    TimeoutFlag,
    flag,
)
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import attempt_all
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions

_Refs = Annotated[list[str] | None, typer.Argument(metavar="SERVER", help="The same as --server.")]
_Servers = Annotated[
    list[str] | None, flag("--server", "Targets", "A ref, URL or file. Repeats.", "TARGET")
]
_Skills = Annotated[
    list[str] | None,
    flag("--skill", "Targets", "A skill, a folder of them or a GitHub ref. Repeats.", "DIR"),
]
_NoDiscover = Annotated[bool, flag("--no-discover", "Targets", "Grade only what is named.")]
_NoLookup = Annotated[bool, flag("--no-lookup", "Targets", "Never use a published grade.")]
_Bearer = Annotated[
    str | None,
    flag("--bearer", "Targets", "Sent only to named remotes. Also LITMUS_CI_BEARER.", "TOKEN"),
]
_Strict = Annotated[
    bool, flag("--strict", "Gate", "Also fail what was not graded, or had no tool reached.")
]
_Waivers = Annotated[
    Path | None,
    flag("--waivers", "Gate", "Use this file, not the project's .litmus-waivers.toml.", "FILE"),
]


def command(
    refs: _Refs = None,
    servers: _Servers = None,
    skills: _Skills = None,
    no_discover: _NoDiscover = False,
    no_lookup: _NoLookup = False,
    bearer: _Bearer = None,
    min_grade: MinGradeFlag = "C",
    strict: _Strict = False,
    waivers: _Waivers = None,
    cwd: CwdFlag = Path(),
    user: UserFlag = False,
    index: IndexFlag = None,
    jobs: JobsFlag = None,
    sandbox: SandboxFlag = None,
    timeout: TimeoutFlag = DEFAULT_OPTIONS.timeout,
    start_timeout: StartTimeoutFlag = DEFAULT_OPTIONS.start_timeout,
    install_timeout: InstallTimeoutFlag = DEFAULT_OPTIONS.install_timeout,
    as_json: JsonFlag = False,
    sarif: SarifFlag = None,
    html: HtmlFlag = None,
) -> None:
    """Grade a project's servers and skills, always in a sandbox, and fail below a minimum.

    Exits 1 if any target is gated.
    """
    from polygraphso_litmus.agent.lookup import parse_grade
    from polygraphso_litmus.audit.ci import github
    from polygraphso_litmus.audit.ci.summary import gated_count
    from polygraphso_litmus.audit.engine.policy import Policy
    from polygraphso_litmus.audit.engine.run import AuditRun
    from polygraphso_litmus.audit.engine.waivers import project_waivers, read_waivers
    from polygraphso_litmus.cli.ci_report import CiLog
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.probes.wire.headers import parse_headers

    if user and no_discover:
        raise UsageError("--user widens discovery, which --no-discover turns off.", "Drop one.")
    settings = settings_with(index)
    policy = Policy(
        minimum=parse_grade(min_grade),
        strict=strict,
        waivers=read_waivers(waivers) if waivers else project_waivers(cwd),
        today=datetime.now(UTC).date(),
        project=cwd,
    )
    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    headers = parse_headers(bearer or settings.environ.get("LITMUS_CI_BEARER"), [])
    github.require_step_files(settings.environ)
    log = CiLog(settings.environ, as_json)
    gate = AuditRun(policy, options, settings, log.note, log.warn)
    targets = gate.named([*(servers or ()), *(refs or ())], skills or (), headers)
    if not no_discover:
        targets += gate.discovered(user=user)
    results = run_blocking(gate.check(targets, jobs, lookup=not no_lookup))
    subjects = [result.subject for result in results]
    attempt_all(
        lambda: write_reports(subjects, sarif=sarif, html=html, project=cwd),
        lambda: github.write_step_files(results, log.warnings, settings.environ),
        lambda: log.conclude(results, cwd),
    )
    raise typer.Exit(1 if gated_count(results) else 0)
