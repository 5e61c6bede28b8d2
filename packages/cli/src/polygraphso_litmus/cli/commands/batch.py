"""`batch`: grade a list of servers into an index folder."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.run_flags import ConfigFlag, JobsFlag, JsonFlag, RunLimits, flag
from polygraphso_litmus.cli.terminal import print_json, print_note
from polygraphso_litmus.core.settings import Settings

_TargetsFile = Annotated[
    str,
    typer.Argument(
        metavar="TARGETS_FILE",
        help="One target a line, with its own --server-arg, --server-env, --entry, --with or "
        "--config. # starts a comment. Or an MCP registry's listing: a saved one, or its URL.",
    ),
]
_Out = Annotated[Path, flag("--out", "Output", "The index folder for the bundles.", "DIR")]
_Scheduler = Annotated[
    str | None,
    flag(
        "--scheduler",
        "Running",
        "Grade on this Dask cluster, such as tcp://HOST:8786, by default on all of its threads.",
        "ADDRESS",
    ),
]
_Regrade = Annotated[bool, flag("--regrade", "Running", "Also grade what an earlier run finished.")]


def command(
    targets_file: _TargetsFile,
    *,
    out: _Out,
    jobs: JobsFlag = None,
    scheduler: _Scheduler = None,
    regrade: _Regrade = False,
    config: ConfigFlag = None,
    limits: RunLimits,
    as_json: JsonFlag = False,
) -> None:
    """Grade a list of servers into an index folder, always in a sandbox.

    Run it again to resume. Exits 1 if any grade is D or F, else 3 if any target was not graded.
    """
    from polygraphso_litmus.audit.fleet.journal import RESUME_ADVICE
    from polygraphso_litmus.audit.fleet.run import grade_lines
    from polygraphso_litmus.audit.fleet.targets import read_targets
    from polygraphso_litmus.cli.batch_report import BatchProgress, closing_lines, exit_code
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.probes.staging.config_file import with_config

    settings, options = Settings.from_env(), with_config(limits.options(), config)
    lines = run_blocking(read_targets(targets_file, options, settings))
    try:
        with BatchProgress(len(lines)) as progress:
            outcomes = run_blocking(
                grade_lines(
                    lines, out, settings, progress, jobs=jobs, scheduler=scheduler, regrade=regrade
                )
            )
    except KeyboardInterrupt:
        print_note(f"Interrupted. {RESUME_ADVICE}")
        raise
    if as_json:
        print_json(outcomes)
    else:
        print("\n".join(closing_lines(outcomes, out)))
    raise typer.Exit(exit_code(outcomes))
