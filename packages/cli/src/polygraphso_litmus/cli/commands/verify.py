from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.terminal import print_json, print_note, styled
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.streams import require_stdout

if TYPE_CHECKING:
    from polygraphso_litmus.probes.evidence.diff import Change

_Bundle = Annotated[Path, typer.Argument(metavar="BUNDLE", help="Ours, or the npm release's.")]
_OfflineFlag = Annotated[
    bool, typer.Option("--offline", help="Only check that the bundle agrees with itself.")
]
_TargetFlag = Annotated[
    str | None,
    typer.Option(
        "--target", metavar="TARGET", help="Grade this instead, such as a file that has moved."
    ),
]


def command(
    path: _Bundle,
    *,
    offline: _OfflineFlag = False,
    target: _TargetFlag = None,
    as_json: flags.JsonFlag = False,
    launch: flags.LaunchValues,
    sandbox: flags.SandboxFlag = None,
    allow_state_changing: flags.StateChangingFlag = False,
    timeout: flags.TimeoutFlag = DEFAULT_OPTIONS.timeout,
    credentials: flags.Credentials,
) -> None:
    """Check a bundle against itself, then grade its target again. Exits with 1 on a difference.

    The command recorded in the bundle is never run, and the target runs only in a sandbox.
    """
    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.bundle import read_bundle
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.probes.evidence.diff import differences
    from polygraphso_litmus.probes.evidence.regrade import (
        is_reproduced,
        options_for,
        pinned_target,
        unset_variables,
    )
    from polygraphso_litmus.probes.evidence.verify import inconsistencies
    from polygraphso_litmus.probes.harness import grade_server
    from polygraphso_litmus.probes.staging.sources import require_trusted

    require_stdout()
    bundle, settings = read_bundle(path), Settings.from_env()
    if (problems := inconsistencies(bundle)) or offline:
        raise _conclude("inconsistent" if problems else "consistent", problems, [], as_json)
    given = RunOptions(
        sandbox=sandbox,
        allow_state_changing=allow_state_changing,
        timeout=timeout,
        # Not LITMUS_BEARER: the bundle chooses the URL, and would choose who gets the token.
        headers=credentials.headers(None),
    )
    options = options_for(bundle, launch.added_to(given, settings))
    for name in unset_variables(bundle, options):
        print_note(f"note: the first run had {visible(name)} set. Give it with --server-env.")
    if target is None:
        require_trusted(target := pinned_target(bundle), "The bundle", settings)
    if options.fixtures:
        print_note(f"note: with the bundle's fixtures: {options.fixtures}.")
    extras = [*options.server_args, *options.requirements, *filter(None, [options.entry])]
    print_note(
        visible(f"grading {target} again" + (f", with {' '.join(extras)}" if extras else ""), 500)
    )
    with live_progress() as progress:
        grading = grade_server(target, options, settings, progress)
        again = run_blocking(grading).bundle
    if again.methodology_version != bundle.methodology_version:
        print_note(
            f"note: the bundle was made with {visible(bundle.methodology_version, 40)} and this "
            f"run with {again.methodology_version}, so only the tools and the letter must match."
        )
    status = "reproduced" if is_reproduced(bundle, again) else "different"
    raise _conclude(status, [], differences(bundle, again), as_json)


def _conclude(
    status: str, problems: list[str], changes: "list[Change]", as_json: bool
) -> typer.Exit:
    from polygraphso_litmus.cli.change_report import change_lines

    failed = status in ("inconsistent", "different")
    if as_json:
        print_json({"status": status, "inconsistencies": problems, "changes": changes})
    else:
        gloss = {
            "consistent": ": the bundle agrees with itself. Nothing was run.",
            "inconsistent": ": the bundle contradicts itself, so nothing was run.",
            "different": ": the new run does not match the bundle.",
            "reproduced": ". These differences do not affect the verdict:" if changes else "",
        }
        headline = styled(status, "red" if failed else "green") + gloss[status]
        print(headline, *map(visible, problems), *change_lines(changes), sep="\n")
    return typer.Exit(int(failed))
