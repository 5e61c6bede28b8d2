"""`guard`: what a client starts in place of a server."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli import grant_flags
from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.quoting import visible

_Target = Annotated[
    str, typer.Argument(metavar="NAME", help="A name in the lock or, with --bundle, a target.")
]
_Original = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[-- COMMAND...]",
        help="The command that this replaces, for its arguments. It is never run.",
    ),
]
_Bundle = Annotated[
    Path | None, flags.flag("--bundle", "Approval", "Go by this bundle, not by the lock.", "FILE")
]


def command(
    target: _Target,
    original: _Original = None,
    *,
    bundle: _Bundle = None,
    lock: grant_flags.LockFlag = None,
    granted: grant_flags.GrantFlags,
    waivers: grant_flags.WaiversFlag = None,
    launch: flags.LaunchFlags,
    limits: flags.InstallLimits,
    credentials: flags.Credentials,
    log: grant_flags.LogFlag = None,
) -> None:
    """Run a graded server for a client, on stdio, confined to what it was seen to need."""
    from msgspec.structs import replace

    from polygraphso_litmus.agent.guard.run import run_guard
    from polygraphso_litmus.agent.lock import nearest_lock
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.settings import Settings

    settings, grants = Settings.from_env(), granted.grants()
    options = launch.added_to(
        limits.options(headers=credentials.headers(settings.bearer)), settings
    )
    if bundle and (lock or original):
        raise UsageError("--bundle takes no lock and no command.", "Give --server-arg for each.")
    if bundle:
        from polygraphso_litmus.audit.approvals.from_bundle import guarded_by_bundle

        guarded = guarded_by_bundle(target, bundle, options, grants, waivers)
    else:
        from polygraphso_litmus.audit.approvals.from_lock import guarded_by_lock, with_runtime_of

        path, words = lock or nearest_lock(Path()), original or []
        guarded = guarded_by_lock(target, path, words, options, grants, waivers, settings)
        settings = with_runtime_of(words, settings)
    run_blocking(run_guard(replace(guarded, log=log), settings, _tell_user))


def _tell_user(text: str) -> None:
    print_note(f"litmus guard: {visible(text)}")
