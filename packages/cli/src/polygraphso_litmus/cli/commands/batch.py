"""`batch`: grade a list of servers into an index folder."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.run_flags import (
    InstallTimeoutFlag,
    JobsFlag,
    JsonFlag,
    SandboxFlag,
    StartTimeoutFlag,
    TimeoutFlag,
    flag,
)
from polygraphso_litmus.cli.terminal import print_json, print_note
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions
from polygraphso_litmus.core.settings import Settings

_TargetsFile = Annotated[
    Path,
    typer.Argument(
        metavar="TARGETS_FILE",
        help="One target a line, with its own --server-arg, --server-env, --entry or --with. "
        "# starts a comment.",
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
    out: _Out,
    jobs: JobsFlag = None,
    scheduler: _Scheduler = None,
    regrade: _Regrade = False,
    sandbox: SandboxFlag = None,
    timeout: TimeoutFlag = DEFAULT_OPTIONS.timeout,
    start_timeout: StartTimeoutFlag = DEFAULT_OPTIONS.start_timeout,
    install_timeout: InstallTimeoutFlag = DEFAULT_OPTIONS.install_timeout,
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

    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    lines, settings = read_targets(targets_file, options), Settings.from_env()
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
