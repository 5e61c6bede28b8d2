"""What `guard TARGET --bundle FILE` runs."""

import os
from pathlib import Path

from msgspec.structs import replace

from polygraphso_litmus.agent.approval import PROGRAM, Grants, NotApprovedError, approval_from
from polygraphso_litmus.agent.guard.refusals import Commands
from polygraphso_litmus.agent.guard.session import Guarded
from polygraphso_litmus.agent.identity import identity, public_ref, split_pin
from polygraphso_litmus.audit.engine.waivers import waivers_file, waiving
from polygraphso_litmus.core.bundle import Bundle, Launch, read_bundle
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import is_package, is_remote


def guarded_by_bundle(
    target: str, file: Path, options: RunOptions, grants: Grants, waivers: Path | None
) -> Guarded:
    """A bundle may be a stranger's, so its arguments are not used: they could name any folder."""
    bundle = read_bundle(file)
    _require_same_server(target, options, bundle, file)
    waivers, shown = waivers_file(waivers, Path()), public_ref(target)
    is_waived = waiving(grants, waivers, {shown, bundle.server_ref})
    approval = replace(approval_from(bundle, is_waived), grants=grants)
    if is_package(target):
        target = approval.pinned_target
    elif not is_remote(target):
        target = os.path.abspath(target)
    launch = _launch_flags(options, approval.launch)
    return Guarded(
        name=split_pin(shown)[0],
        target=target,
        approval=approval,
        options=options,
        is_waived=is_waived,
        commands=Commands(
            grant=[PROGRAM, "guard", shown, "--bundle", str(file), *launch, *grants.flags()],
            regrade=[PROGRAM, "litmus", shown, *launch, "--out", str(file)],
        ),
        own_files=[file, *filter(None, [waivers])],
    )


def _require_same_server(target: str, options: RunOptions, bundle: Bundle, file: Path) -> None:
    """A path may be spelt in many ways, so a local server is known only by its tools."""
    key, version = split_pin(target)
    launch = bundle.target.launch or Launch()
    is_named = any(is_package(it) or is_remote(it) for it in (target, bundle.server_ref))
    if is_named and identity(key) != identity(bundle.server_ref):
        problem = f"is for {bundle.server_ref}"
    elif version not in (None, "latest", bundle.resolved_version):
        problem = f"is for version {bundle.resolved_version}"
    elif options.entry not in (None, launch.entry):
        problem = "is for another --entry"
    elif options.requirements and sorted(options.requirements) != sorted(launch.requirements):
        problem = "is for another --with"
    else:
        return
    raise NotApprovedError(f"{file} {problem}.", f"Grade this one with `{PROGRAM} litmus`.")


def _launch_flags(options: RunOptions, graded: Launch) -> list[str]:
    """Without any secret. A variable's name alone takes its value from the environment."""
    from polygraphso_litmus.audit.discovery.secrets import words_without_secrets

    flags = [f"--server-arg={it}" for it in words_without_secrets(options.server_args)]
    flags += [word for name in options.server_env for word in ("--server-env", name)]
    flags += ["--entry", graded.entry] if graded.entry else []
    return flags + [word for it in graded.requirements for word in ("--with", it)]
