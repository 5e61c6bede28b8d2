"""`attestation`: a grade's on-chain proof."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polygraphso_litmus.cli.chain_flags import AttesterFlag, NetworkFlag, UidFlag, with_chain
from polygraphso_litmus.cli.run_flags import JsonFlag, flag
from polygraphso_litmus.cli.terminal import print_json, styled
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings

if TYPE_CHECKING:
    from polygraphso_litmus.agent.proofs import Proof

_TRUST = {True: "trusted", False: "not trusted", None: "not checked"}
_MATCH = {True: "matches", False: "does not match", None: None}

_Ref = Annotated[
    str | None,
    typer.Argument(
        metavar="REF",
        help="A server, a skill or a UID. With --uid, what the attestation must be of.",
    ),
]
_Bundle = Annotated[
    Path | None, flag("--bundle", "Evidence", "Check that this is the attested bundle.", "FILE")
]
_Skill = Annotated[bool, flag("--skill", "Evidence", "REF is a skill, though it has no #path.")]


def command(
    ref: _Ref = None,
    uid: UidFlag = None,
    bundle: _Bundle = None,
    skill: _Skill = False,
    attester: AttesterFlag = None,
    network: NetworkFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a grade's on-chain attestation and who made it.

    Exits with 0 if it stands, whatever its grade; 1 if it does not; 3 if it cannot be read.
    """
    from polygraphso_litmus.agent.library import verify_attestation
    from polygraphso_litmus.onchain.read import is_uid

    if ref and not uid and is_uid(ref):
        ref, uid = None, ref
    settings = with_chain(Settings.from_env(), network, attester)
    proof = verify_attestation(
        ref, uid=uid, bundle=bundle, kind="skill" if skill else None, settings=settings
    )
    if as_json:
        print_json(proof)
    else:
        print("\n".join(_lines(proof)))
    raise typer.Exit(0 if proof.status == "attested" else 1)


def _lines(proof: "Proof") -> Iterator[str]:
    style = "green" if proof.status == "attested" else "red"
    yield f"status: {styled(proof.status.replace('_', ' '), style)}"
    if found := proof.attestation:
        ref, digest, version = found.subject
        statuses = (f"{key[0].upper()}-{key[1:]} {it}" for key, it in found.categories.items())
        for label, value in (
            ("ref", ref),
            ("version", version),
            ("grade", found.overall_grade),
            ("categories", ", ".join(statuses)),
            ("hash of what was graded", digest),
            ("methodology", found.methodology_version),
            ("graded at", _moment(found.ran_at)),
            ("expires", found.expiration_time and _moment(found.expiration_time)),
            ("attester", f"{found.attester} ({_TRUST[proof.attester_trusted]})"),
            ("uid", f"{found.uid} on {found.network}"),
            ("evidence hash", found.evidence_hash),
            ("evidence URI", found.evidence_uri),
            ("bundle", _MATCH[proof.evidence_matches]),
            ("explorer", proof.explorer_url),
        ):
            if value:
                yield f"  {label}: {visible(value, 300)}"
    if proof.reason:
        yield visible(proof.reason, 1000)


def _moment(seconds: int) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")
    except (OverflowError, OSError, ValueError):
        return f"{seconds} s after 1970"
