"""`batch`: grade a list of servers into an index folder."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli.jobs_flag import JobsFlag, default_jobs
from polygraphso_litmus.cli.run_flags import (
    InstallTimeoutFlag,
    JsonFlag,
    SandboxFlag,
    StartTimeoutFlag,
    TimeoutFlag,
    flag,
)
from polygraphso_litmus.cli.terminal import print_json, print_note
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings

_DEFAULTS = RunOptions()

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
    timeout: TimeoutFlag = _DEFAULTS.timeout,
    start_timeout: StartTimeoutFlag = _DEFAULTS.start_timeout,
    install_timeout: InstallTimeoutFlag = _DEFAULTS.install_timeout,
    as_json: JsonFlag = False,
) -> None:
    """Grade a list of servers into an index folder, always in a sandbox.

    Run it again to resume. Exits 1 if any grade is D or F, else 3 if any target was not graded.
    """
    import asyncio

    from polygraphso_litmus.cli.fleet.cluster import ClusterPool
    from polygraphso_litmus.cli.fleet.display import BatchProgress, closing_lines
    from polygraphso_litmus.cli.fleet.journal import RESUME_ADVICE, Journal
    from polygraphso_litmus.cli.fleet.pools import LocalPool
    from polygraphso_litmus.cli.fleet.run import exit_code, run_batch
    from polygraphso_litmus.cli.fleet.targets import read_targets

    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    lines = read_targets(targets_file, options)
    journal = Journal(out)
    if regrade:
        journal.forget(line.job for line in lines if line.job)
    pool = (
        ClusterPool(scheduler, jobs, print_note)
        if scheduler
        else LocalPool(jobs or default_jobs(), Settings.from_env())
    )
    try:
        with BatchProgress(len(lines)) as progress:
            outcomes = asyncio.run(run_batch(lines, journal, pool, progress))
    except KeyboardInterrupt:
        print_note(f"Interrupted. {RESUME_ADVICE}")
        raise
    if as_json:
        print_json(outcomes)
    else:
        print("\n".join(closing_lines(outcomes, out)))
    raise typer.Exit(exit_code(outcomes))
