"""`protect`: have the clients here start their approved servers through the guard."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.consent import YesFlag, agrees
from polygraphso_litmus.cli.grant_flags import LockFlag
from polygraphso_litmus.cli.project_flags import CwdFlag, UserFlag
from polygraphso_litmus.cli.run_flags import flag
from polygraphso_litmus.core.quoting import visible

if TYPE_CHECKING:
    from polygraphso_litmus.audit.approvals.protecting import Plan

_Undo = Annotated[bool, flag("--undo", "Approval", "Give each entry its own command back.")]


def command(
    undo: _Undo = False,
    yes: YesFlag = False,
    lock: LockFlag = None,
    cwd: CwdFlag = Path(),
    user: UserFlag = False,
) -> None:
    """Rewrite the clients' entries to start approved servers through the guard.

    It shows the change first. Exits 1 if that is not accepted.
    """
    from polygraphso_litmus.agent.lock import nearest_lock, read_lock, read_lock_or_empty
    from polygraphso_litmus.audit.approvals import protecting
    from polygraphso_litmus.audit.discovery.search import discover
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.files import attempt_all
    from polygraphso_litmus.core.options import RunOptions
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.probes.launch.forwarded import forwarding_backend

    settings = Settings.from_env()
    everything = discover(cwd, settings.environ, user=user)
    if undo:
        plan = protecting.plan_undoing(everything)
    else:
        path = (lock or nearest_lock(cwd)).resolve()
        approved = read_lock(path) if lock else read_lock_or_empty(path)
        plan = protecting.plan_protection(
            everything, approved, path, cwd.resolve(), settings.environ
        )
        if plan.files:  # With no sandbox, each guarded server would stop working.
            run_blocking(forwarding_backend(RunOptions(), settings))
    for line in _lines(plan, undo=undo):
        print(visible(line))
    if not plan.files:
        print("Nothing to change." + ("" if user else " Add --user for the clients' own configs."))
        return
    if not (yes or agrees("Make these changes?")):
        raise typer.Exit(1)

    def rewrite(edit: protecting.FileEdit) -> None:
        backup = protecting.rewrite_file(edit, settings.environ)
        print(visible(f"Rewrote {edit.path}. Its backup is {backup}"))

    attempt_all(*(partial(rewrite, edit) for edit in plan.files))
    print("Restart those clients.")


def _lines(plan: "Plan", *, undo: bool) -> Iterator[str]:
    for file in plan.files:
        for entry in file.entries:
            yield f"{file.path}:{entry.found.line}: {entry.found.name}"
            yield f"  - {entry.before}"
            yield f"  + {entry.after}"
    for found, reason in plan.left:
        yield f"{found.path}:{found.line or 1}: {found.name or 'This'} stays as it is. {reason}"
    if plan.unchanged and not undo:
        yield f"Guarded already: {', '.join(str(found.name) for found in plan.unchanged)}"
