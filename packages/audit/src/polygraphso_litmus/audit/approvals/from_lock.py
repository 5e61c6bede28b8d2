"""What `guard NAME` runs."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.agent.approval import PROGRAM, Approval, Grants, NotApprovedError
from polygraphso_litmus.agent.guard.refusals import Commands
from polygraphso_litmus.agent.guard.session import Guarded
from polygraphso_litmus.agent.lock import approval_named, located, read_lock
from polygraphso_litmus.audit.approvals.matching import (
    other_code,
    real_arguments,
    target_of,
)
from polygraphso_litmus.audit.discovery.entries import command_line_of
from polygraphso_litmus.audit.discovery.found import UnusableError
from polygraphso_litmus.audit.discovery.launchers import server_of
from polygraphso_litmus.audit.discovery.secrets import STAND_IN
from polygraphso_litmus.audit.discovery.values import Scope, has_placeholder
from polygraphso_litmus.audit.engine.waivers import waivers_file, waiving
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.settings import Settings


def guarded_by_lock(
    name: str,
    path: Path,
    original: Sequence[str],
    options: RunOptions,
    grants: Grants,
    waivers: Path | None,
    settings: Settings,
) -> Guarded:
    """`original` is the command that the client would have run. Only its arguments are used."""
    if not os.path.lexists(path):
        raise UsageError(
            f"There is no {path}.",
            f"Name it with --lock, make it with `{PROGRAM} approve`, or give --bundle.",
        )
    if options.entry or options.requirements:
        raise UsageError("The lock says what to run.", "Leave out --entry and --with.")
    approval = approval_named(read_lock(path), name, path)
    approve = [PROGRAM, "approve", name, "--lock", str(path.absolute())]
    grants = granted_here(approval, path).joined(grants)
    waivers = waivers_file(waivers, path.parent)
    given = _arguments_of(original, approval, path) if original else options.server_args
    names = (*approval.launch.env_names, *approval.secret_hosts, *grants.secret_names())
    inherited = {it: settings.environ[it] for it in names if it in settings.environ}
    return Guarded(
        name=name,
        target=target_of(approval, path),
        approval=replace(approval, grants=grants),
        options=replace(
            options,
            server_args=given if given or original else _approved_arguments(approval, path),
            server_env={**inherited, **options.server_env},
        ),
        is_waived=waiving(grants, waivers, {approval.pinned_target}),
        commands=Commands(grant=approve, regrade=[*approve, "--update"]),
        own_files=[path, *filter(None, [waivers])],
    )


def granted_here(approval: Approval, lock: Path) -> Grants:
    """The approval's grants, with this machine's paths."""
    grants = approval.grants
    read, write = ([located(it, lock) for it in paths] for paths in (grants.read, grants.write))
    return replace(grants, read=read, write=write)


def with_runtime_of(original: Sequence[str], settings: Settings) -> Settings:
    """A client with a short PATH names `npx` by its path, and Node is beside that."""
    if not (original and os.path.isabs(original[0])):
        return settings
    folder = os.path.dirname(original[0])
    if not os.path.isfile(os.path.join(folder, "node")):
        return settings
    path = os.pathsep.join([settings.environ.get("PATH", os.defpath), folder])
    return replace(settings, environ={**settings.environ, "PATH": path})


def _arguments_of(original: Sequence[str], approval: Approval, lock: Path) -> Sequence[str]:
    scope = Scope(Path.cwd(), Path.home())
    try:
        entry = {"command": original[0], "args": list(original[1:])}
        server = server_of(command_line_of(entry, scope), scope)
    except UnusableError as error:
        raise UsageError(f"The command after `--` cannot be guarded. {error}") from None
    if difference := other_code(server, approval, lock):
        raise NotApprovedError(
            f"The command after `--` is not the one that was approved: {difference}.",
            f"Change it to match, or run `{PROGRAM} approve` (with --user for a client's config).",
        )
    return server.server_args


def _approved_arguments(approval: Approval, lock: Path) -> list[str]:
    arguments = real_arguments(approval.args, lock)
    if any(has_placeholder(it) or STAND_IN in it for it in arguments):
        raise UsageError(
            "The server's arguments hold a secret, which the lock does not keep.",
            "Give all of them again, with --server-arg.",
        )
    return arguments
