"""`approve`: grade, show what would be allowed, and record it in the lock."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli import grant_flags
from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.consent import YesFlag, agrees
from polygraphso_litmus.cli.project_flags import CwdFlag, UserFlag
from polygraphso_litmus.cli.terminal import is_interactive, print_error
from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.quoting import visible

if TYPE_CHECKING:
    from collections.abc import Iterable

    from polygraphso_litmus.audit.approvals.approving import Approver
    from polygraphso_litmus.audit.approvals.selection import Candidate

_Target = Annotated[
    str | None,
    typer.Argument(
        metavar="[TARGET]",
        help="A server, skill or plugin, or its name here. Default: all that is found.",
    ),
]
_Name = Annotated[str | None, flags.flag("--name", "Approval", "Its name in the lock.", "NAME")]
_Update = Annotated[
    bool, flags.flag("--update", "Approval", "Grade the newest versions of what the lock has.")
]


def command(
    target: _Target = None,
    *,
    name: _Name = None,
    update: _Update = False,
    yes: YesFlag = False,
    lock: grant_flags.LockFlag = None,
    cwd: CwdFlag = Path(),
    user: UserFlag = False,
    granted: grant_flags.GrantFlags,
    waivers: grant_flags.WaiversFlag = None,
    launch: flags.LaunchFlags,
    limits: flags.RunLimits,
    credentials: flags.Credentials,
) -> None:
    """Grade servers, skills and plugins, show what they would be allowed, and lock that.

    Exits 1 if one fails or is not accepted.
    """
    from msgspec.structs import replace

    from polygraphso_litmus.agent.lock import nearest_lock
    from polygraphso_litmus.audit.approvals import selection
    from polygraphso_litmus.audit.approvals.approving import Approver
    from polygraphso_litmus.audit.discovery.search import survey
    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.core.settings import Settings

    settings, grants = Settings.from_env(), granted.grants()
    for_one: list[object] = [
        name,
        grants.flags(),
        launch.server_args,
        launch.entry,
        launch.requirements,
    ]
    for_one += [credentials.headers(None), None if update else launch.server_env]
    if not target and any(for_one):
        raise UsageError(
            "Grants and launch flags are for one server.",
            "Name it, as in `approve notes --read ./docs`.",
        )
    # A project's config must not get the token.
    headers = credentials.headers(settings.bearer) if target else {}
    options = launch.added_to(limits.options(headers=headers), settings)
    with live_progress(quiet=True) as progress:
        path = (lock or nearest_lock(cwd)).absolute()
        approver = Approver(
            path, options, grants, waivers, replace(settings, bearer=None), progress
        )
        found = partial(survey, cwd, settings.environ, user=user)
        if update:
            candidates = selection.locked(approver, target, found())
        elif target:
            candidates = selection.named(approver, target, name, options, found)
        else:
            candidates = selection.discovered(approver, found())
        asks_always = not target and is_interactive()
        code = _go_through(candidates, approver, yes=yes, asks_always=asks_always)
    raise typer.Exit(code)


def _go_through(
    candidates: "Iterable[Candidate]", approver: "Approver", *, yes: bool, asks_always: bool
) -> int:
    """One that fails does not stop the rest. Returns the exit code."""
    from polygraphso_litmus.cli.approval_report import proposal_lines
    from polygraphso_litmus.core.blocking import run_blocking

    codes, accepted = [], 0
    for candidate in candidates:
        try:
            proposal = run_blocking(candidate.propose())
            if proposal.changes == [] and not approver.differs(proposal):
                print(f"{visible(proposal.name)}: unchanged")
                continue
            print("\n".join(proposal_lines(proposal, approver.path)), flush=True)
        except LitmusError as error:
            print(f"{visible(candidate.title)}: not approved", flush=True)
            print_error(error)
            codes.append(error.exit_code)
            continue
        if yes or not (asks_always or proposal.changes) or agrees("Approve it?"):
            approver.accept(proposal)
            accepted += 1
        else:
            codes.append(1)
    print(f"Recorded {accepted} in {approver.path}." if accepted else "The lock is as it was.")
    return min(codes, default=0)
