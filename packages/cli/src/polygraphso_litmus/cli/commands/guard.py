"""`guard`: what a client starts in place of a server."""

from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.cli import grant_flags
from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.terminal import print_note
from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions, parse_env_pairs
from polygraphso_litmus.core.quoting import visible

_Target = Annotated[str, typer.Argument(metavar="TARGET", help="The server that was graded.")]
_Bundle = Annotated[Path, flags.flag("--bundle", "Approval", "Its evidence bundle.", "FILE")]


def command(
    target: _Target,
    bundle: _Bundle,
    allow_host: grant_flags.AllowHostFlag = None,
    read: grant_flags.ReadFlag = None,
    write: grant_flags.WriteFlag = None,
    pass_secret: grant_flags.PassSecretFlag = None,
    secret_host: grant_flags.SecretHostFlag = None,
    waive: grant_flags.WaiveFlag = None,
    waivers: grant_flags.WaiversFlag = None,
    server_arg: flags.ServerArgFlag = None,
    server_env: flags.ServerEnvFlag = None,
    entry: flags.EntryFlag = None,
    requirements: flags.WithFlag = None,
    sandbox: flags.SandboxFlag = None,
    install_timeout: flags.InstallTimeoutFlag = DEFAULT_OPTIONS.install_timeout,
    bearer: flags.BearerFlag = None,
    header: flags.HeaderFlag = None,
    log: grant_flags.LogFlag = None,
) -> None:
    """Run a graded server for a client, on stdio, confined to what it was seen to need."""
    from msgspec.structs import replace

    from polygraphso_litmus.agent.approval import Grants
    from polygraphso_litmus.agent.guard.run import run_guard
    from polygraphso_litmus.audit.approvals.from_bundle import guarded_by_bundle
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.settings import Settings
    from polygraphso_litmus.probes.wire.headers import parse_headers

    settings = Settings.from_env()
    grants = Grants(
        allow_host=allow_host or [],
        read=read or [],
        write=write or [],
        pass_secret=pass_secret or [],
        secret_host=secret_host or [],
        waive=waive or [],
    )
    options = RunOptions(
        sandbox=sandbox,
        install_timeout=install_timeout,
        server_args=server_arg or (),
        server_env=parse_env_pairs(server_env, settings.environ),
        entry=entry,
        requirements=requirements or (),
        headers=parse_headers(bearer or settings.bearer, header or ()),
    )
    guarded = guarded_by_bundle(target, bundle, options, grants, waivers)
    run_blocking(run_guard(replace(guarded, log=log), settings, _tell_user))


def _tell_user(text: str) -> None:
    print_note(f"litmus guard: {visible(text)}")
