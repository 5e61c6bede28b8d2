"""Audits for programs. Without `settings`, each call reads the environment."""

import os
from pathlib import Path

from polygraphso_litmus.audit.engine.grading import Mode
from polygraphso_litmus.audit.engine.record import Audit
from polygraphso_litmus.audit.engine.run import AuditRun, policy_for
from polygraphso_litmus.audit.engine.store import require_audit_folder, save_audit
from polygraphso_litmus.core.blocking import blocking_twin, in_thread
from polygraphso_litmus.core.options import (
    DEFAULT_OPTIONS,
    OnProgress,
    Progress,
    RunOptions,
    ignore_progress,
)
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings


async def run_audit_async(
    project: str | os.PathLike[str] = ".",
    *,
    user: bool = False,
    static: bool = False,
    strict: bool = False,
    regrade: bool = False,
    allow_loopback: bool = False,
    waivers: str | os.PathLike[str] | None = None,
    out: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    sandbox: str | None = None,
    timeout: float = DEFAULT_OPTIONS.timeout,
    start_timeout: float = DEFAULT_OPTIONS.start_timeout,
    install_timeout: float = DEFAULT_OPTIONS.install_timeout,
    progress: OnProgress | None = None,
    settings: Settings | None = None,
) -> Audit:
    """Audit a project, and with `user` the user's clients, as the `audit` command does.

    What cannot be checked is listed among the `targets`, not raised. Servers run only in a
    sandbox, and with `static` not at all. `out` is a folder in which to save the audit.
    """
    options = RunOptions(
        sandbox=sandbox,
        timeout=timeout,
        start_timeout=start_timeout,
        install_timeout=install_timeout,
    )
    options.validate()
    settings = settings or Settings.from_env()
    policy = policy_for(Path(project), Path(waivers) if waivers else None, settings, strict=strict)
    if out:
        require_audit_folder(Path(out))

    def note(text: str) -> None:
        (progress or ignore_progress)(Progress("exercise", visible(text, 500)))

    mode = Mode(
        jobs=jobs,
        static=static,
        cached=True,
        regrade=regrade,
        loopback=allow_loopback,
        advisories=True,
    )
    run = AuditRun(policy, mode, options, settings, note, note)
    audited = await run.check(await in_thread(run.discovered, user=user))
    if out:
        save_audit(audited.audit, audited.report.subjects, Path(out))
    return audited.audit


run_audit = blocking_twin(run_audit_async)
