"""`gate`: is the live server still the one that was graded, and was the grade good enough?"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli import run_flags as flags
from polygraphso_litmus.cli.chain_flags import AttesterFlag, NetworkFlag, UidFlag, with_chain
from polygraphso_litmus.cli.index_flag import IndexFlag, settings_with
from polygraphso_litmus.cli.sign_in import SignIn
from polygraphso_litmus.cli.terminal import print_json, print_note, styled
from polygraphso_litmus.core.options import RunOptions, ignore_progress
from polygraphso_litmus.core.streams import require_stdout

if TYPE_CHECKING:
    from polygraphso_litmus.agent.decision import GateDecision

_Target = Annotated[str, typer.Argument(metavar="TARGET", help="The server, as `litmus` takes it.")]
_Bundle = Annotated[
    Path | None, flags.flag("--bundle", "Evidence", "The bundle to compare with.", "FILE")
]
_Methodologies = Annotated[
    list[str] | None,
    flags.flag("--methodology", "Gate", "Accept only this methodology. Repeats.", "VERSION"),
]
_EgressVerified = Annotated[
    bool, flags.flag("--require-egress-verified", "Gate", "Refuse unless C-02 passed.")
]


def command(
    target: _Target,
    *,
    bundle: _Bundle = None,
    uid: UidFlag = None,
    index: IndexFlag = None,
    min_grade: flags.MinGradeFlag = "B",
    methodology: _Methodologies = None,
    require_egress_verified: _EgressVerified = False,
    attester: AttesterFlag = None,
    network: NetworkFlag = None,
    as_json: flags.JsonFlag = False,
    launch: flags.LaunchFlags,
    limits: flags.StartLimits,
    unsafe_host_exec: flags.HostExecFlag = False,
    sign_in: SignIn,
) -> None:
    """Check that a live server is still what was graded, and answer pay or refuse.

    The evidence is a bundle, an attestation, both, or else the published grade.

    Exits with 0 for pay and 1 for refuse. Whatever cannot be checked is refused.
    """
    from polygraphso_litmus.agent.gate import Evidence, Policy, check_gate, refusing_on_failure
    from polygraphso_litmus.agent.lookup import parse_grade
    from polygraphso_litmus.cli.progress import live_progress
    from polygraphso_litmus.core.blocking import run_blocking
    from polygraphso_litmus.core.bundle import GRADES
    from polygraphso_litmus.core.refs import is_remote

    require_stdout()
    settings = sign_in.added_to(with_chain(settings_with(index), network, attester))
    policy = Policy(
        passing=GRADES[: GRADES.index(parse_grade(min_grade)) + 1],
        allowed_attesters=attester or None,
        accepted_methodology_versions=methodology or None,
        require_egress_verified=require_egress_verified,
    )
    headers = sign_in.headers(settings.bearer) if is_remote(target) else {}
    options = limits.options(unsafe_host_exec=unsafe_host_exec, headers=headers)
    options = launch.added_to(options, settings)

    async def check(options: RunOptions) -> "GateDecision":
        with live_progress() as show:
            progress = ignore_progress if as_json else show
            evidence = Evidence(uid, bundle)
            return await check_gate(target, evidence, policy, options, settings, progress)

    decision = run_blocking(refusing_on_failure(sign_in.run(check, target, options, settings)))
    _show(decision, as_json)
    raise typer.Exit(0 if decision else 1)


def _show(decision: "GateDecision", as_json: bool) -> None:
    if as_json:
        print_json(decision)
        return
    print(f"{styled(decision.action, 'green' if decision else 'red')}: {decision.reason}")
    for note in decision.notes:
        print_note(f"note: {note}")
