import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli import advisory_flags
from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.sign_in import SignIn
from polygraphso_litmus.cli.terminal import is_interactive, print_note
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import TARGET_FORMS
from polygraphso_litmus.core.streams import require_stdout

if TYPE_CHECKING:
    from collections.abc import Callable

    from polygraphso_litmus.probes.review import Review

_Target = Annotated[str, typer.Argument(metavar="TARGET", help=f"{TARGET_FORMS}.")]
_Transcript = Annotated[
    Path | None, flags.output_file("--transcript", "Save all that the run saw, for `replay`.")
]


def command(
    target: _Target,
    *,
    as_json: flags.JsonFlag = False,
    out: flags.OutFlag = None,
    transcript: _Transcript = None,
    sarif: flags.SarifFlag = None,
    html: flags.HtmlFlag = None,
    launch: flags.LaunchFlags,
    config: flags.ConfigFlag = None,
    limits: flags.RunLimits,
    unsafe_host_exec: flags.HostExecFlag = False,
    allow_state_changing: flags.StateChangingFlag = False,
    sign_in: SignIn,
    no_deps_audit: advisory_flags.NoDepsAuditFlag = False,
    model: advisory_flags.ModelFlag = None,
    cassette: advisory_flags.CassetteFlag = None,
    advisories_file: advisory_flags.AdvisoriesFlag = None,
) -> None:
    """Run an MCP server in a sandbox, probe it, and grade it from A to F."""
    from polygraphso_litmus.cli.bundle_output import deliver, exit_for
    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.refs import is_remote
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.probes.advisories.providers import judge_from_settings
    from polygraphso_litmus.probes.review import review_server
    from polygraphso_litmus.probes.staging.config_file import with_config

    if not any((out, transcript, sarif, html, advisories_file)):
        require_stdout()
    settings = sign_in.added_to(Settings.from_env())
    options = limits.options(
        unsafe_host_exec=unsafe_host_exec,
        allow_state_changing=allow_state_changing,
        headers=sign_in.headers(settings.bearer) if is_remote(target) else {},
    )
    options = with_config(launch.added_to(options, settings), config)
    # Advisories that nobody would see are not fetched.
    advises = not as_json or bool(advisories_file or sarif or html)
    judge = judge_from_settings(model, cassette, settings) if advises or model or cassette else None
    if judge and not advises:
        print_note("note: with --json, the judge's findings go only to --advisories FILE.")

    async def review_with(options: RunOptions) -> "Review":
        with live_progress(quiet=as_json) as progress:
            audit = advises and not no_deps_audit
            return await review_server(
                target, options, settings, progress, audit=audit, judge=judge
            )

    def run(options: RunOptions) -> "Review":
        return run_blocking(sign_in.run(review_with, target, options, settings))

    review = _with_consent(run, options)
    bundle = review.graded.bundle
    if bundle.harness.stdio_isolation == "none":
        print_note("warning: the server ran on this machine, without a sandbox.")
    records = [
        (out, bundle),
        (transcript, review.graded.transcript),
        (advisories_file, review.advisories),
    ]
    deliver(bundle, review.advisories, as_json=as_json, records=records, sarif=sarif, html=html)
    raise exit_for(bundle.grade)


def _with_consent(run: "Callable[[RunOptions], Review]", options: RunOptions) -> "Review":
    """With no sandbox to be had, a person at the terminal may type yes to the host."""
    from msgspec.structs import replace

    from polygraphso_litmus.core.errors import ConsentError

    try:
        return run(options)
    except ConsentError as refusal:
        if options.unsafe_host_exec or not is_interactive():
            raise
        print_note(f"{refusal.message} It can run on this machine instead, with all your access.")
        print("Type yes to do that: ", end="", file=sys.stderr, flush=True)
        if sys.stdin.readline().strip().lower() != "yes":
            raise
    return run(replace(options, unsafe_host_exec=True))
