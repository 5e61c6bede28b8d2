"""`ci`: fail a build when a target grades too low, or is set up unsafely."""

from typing import Annotated

import typer

from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.index_flag import IndexFlag, settings_with
from polygraphso_litmus.cli.project_flags import AuditFlags
from polygraphso_litmus.cli.run_flags import flag
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import attempt_all

_Refs = Annotated[list[str] | None, typer.Argument(metavar="SERVER", help="The same as --server.")]
_Servers = Annotated[
    list[str] | None, flag("--server", "Targets", "A ref, URL or file. Repeats.", "TARGET")
]
_Skills = Annotated[
    list[str] | None,
    flag(
        "--skill", "Targets", "A skill or plugin, a folder of them or a GitHub ref. Repeats.", "DIR"
    ),
]
_NoDiscover = Annotated[bool, flag("--no-discover", "Targets", "Grade only what is named.")]
_NoLookup = Annotated[bool, flag("--no-lookup", "Targets", "Never use a published grade.")]
_Bearer = Annotated[
    str | None,
    flag("--bearer", "Targets", "Sent only to named remotes. Also LITMUS_CI_BEARER.", "TOKEN"),
]
_ApprovedOnly = Annotated[
    bool, flag("--approved-only", "Gate", "Also fail what is not in litmus.lock, or has changed.")
]


def command(
    refs: _Refs = None,
    *,
    servers: _Servers = None,
    skills: _Skills = None,
    no_discover: _NoDiscover = False,
    no_lookup: _NoLookup = False,
    bearer: _Bearer = None,
    min_grade: flags.MinGradeFlag = "C",
    approved_only: _ApprovedOnly = False,
    scope: AuditFlags,
    index: IndexFlag = None,
    config: flags.ConfigFlag = None,
    limits: flags.RunLimits,
    as_json: flags.JsonFlag = False,
    sarif: flags.SarifFlag = None,
    html: flags.HtmlFlag = None,
) -> None:
    """Audit a project, running its servers in a sandbox, and fail below a minimum grade.

    Exits 1 if any target is gated.
    """
    from polygraphso_litmus.agent.lookup import parse_grade
    from polygraphso_litmus.audit.ci import github
    from polygraphso_litmus.audit.ci.gate import run_gate
    from polygraphso_litmus.audit.ci.summary import gated_count
    from polygraphso_litmus.audit.engine.grading import Mode
    from polygraphso_litmus.audit.engine.run import AuditRun, policy_for
    from polygraphso_litmus.cli.ci_report import CiLog
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.probes.staging.config_file import with_config
    from polygraphso_litmus.probes.wire.headers import parse_headers

    if scope.user and no_discover:
        raise UsageError("--user widens discovery, which --no-discover turns off.", "Drop one.")
    if config and not (servers or refs):
        raise UsageError("--config is for the servers that you name.", "Name one with --server.")
    settings, minimum = settings_with(index), parse_grade(min_grade)
    policy = policy_for(scope.cwd, scope.waivers, settings, strict=scope.strict, minimum=minimum)
    headers = parse_headers(bearer or settings.environ.get("LITMUS_CI_BEARER"), [])
    github.require_step_files(settings.environ)
    log = CiLog(settings.environ, as_json)
    mode = Mode(
        jobs=scope.jobs, lookup=not no_lookup, loopback=scope.loopback, approved_only=approved_only
    )
    run = AuditRun(
        policy, mode, with_config(limits.options(), config), settings, log.note, log.warn
    )
    named = run.named([*(servers or ()), *(refs or ())], skills or (), headers)
    audited = run_blocking(run_gate(run, named, discover=not no_discover, user=scope.user))
    results = audited.outcomes
    attempt_all(
        lambda: audited.report.save(sarif, html),
        lambda: github.write_step_files(results, log.warnings, settings.environ),
        lambda: log.conclude(results, scope.cwd),
    )
    raise typer.Exit(1 if gated_count(results) else 0)
