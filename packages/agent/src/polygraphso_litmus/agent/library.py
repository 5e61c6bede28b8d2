"""Lookups, attestations and the gate for plain synchronous code.

Without `settings`, each call reads the environment.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import TypedDict, Unpack

from polygraphso_litmus.agent import lookup, proofs
from polygraphso_litmus.agent.decision import DEFAULT_PASSING, GateDecision, LiveFingerprint
from polygraphso_litmus.agent.gate import (
    Evidence,
    Policy,
    check_gate,
    read_live,
    refusing_on_failure,
)
from polygraphso_litmus.agent.published import GradeRequest, Listing, Lookup
from polygraphso_litmus.core.blocking import blocking_twin, run_blocking
from polygraphso_litmus.core.options import OnProgress, RunOptions, ignore_progress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import Attestation, SkillAttestation
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data


class LaunchKeywords(TypedDict, total=False):
    """The keywords of `gate` and `live_fingerprint` that say how to reach the server."""

    server_args: Sequence[str]
    server_env: Mapping[str, str]
    entry: str | None
    requirements: Sequence[str]
    headers: Mapping[str, str]
    oauth: bool
    sandbox: str | None
    unsafe_host_exec: bool
    start_timeout: float
    install_timeout: float


def check_server(ref: str, *, settings: Settings | None = None) -> Lookup:
    """A server's published grade. A miss is a value; an outage raises ServiceError."""
    return run_blocking(lookup.check_server(ref, settings or Settings.from_env()))


def list_servers(
    *,
    grade: str | None = None,
    limit: int | None = None,
    offset: int = 0,
    settings: Settings | None = None,
) -> Listing:
    """The servers that have a published grade, best first."""
    return run_blocking(lookup.list_servers(grade, limit, offset, settings or Settings.from_env()))


def request_grade(ref: str, *, settings: Settings | None = None) -> GradeRequest:
    """Ask the service to grade a server. Raises ServiceError with its explanation if it won't."""
    return run_blocking(lookup.request_grade(ref, settings or Settings.from_env()))


def read_attestation(uid: str, *, settings: Settings | None = None) -> Attestation | None:
    """A server's attestation, revoked or not, or None if the chain holds none under this UID."""
    found = verify_attestation(uid=uid, settings=settings).attestation
    return found if isinstance(found, Attestation) else None


def read_skill_attestation(
    uid: str, *, settings: Settings | None = None
) -> SkillAttestation | None:
    """A skill's attestation, revoked or not, or None if the chain holds none under this UID."""
    found = verify_attestation(uid=uid, settings=settings).attestation
    return found if isinstance(found, SkillAttestation) else None


def verify_attestation(
    ref: str | None = None,
    *,
    uid: str | None = None,
    bundle: BundleSource | None = None,
    kind: proofs.Kind | None = None,
    settings: Settings | None = None,
) -> proofs.Proof:
    """Read a server's or skill's attestation and check its standing, attester, version and bundle.

    Raises ServiceError when it cannot be read.
    """
    data = None if bundle is None else bundle_data(bundle)
    settings = settings or Settings.from_env()
    return run_blocking(proofs.verify_attestation(ref, uid, settings, kind=kind, bundle=data))


async def live_fingerprint_async(
    target: str | os.PathLike[str],
    *,
    settings: Settings | None = None,
    progress: OnProgress | None = None,
    **launch: Unpack[LaunchKeywords],
) -> LiveFingerprint:
    """Launch a server in the sandbox, or connect to it, and hash what it advertises.

    No tool is called. `oauth=True` lets a remote server ask for a sign-in in the browser.
    """
    return await read_live(
        os.fspath(target),
        RunOptions(**launch),
        settings or Settings.from_env(),
        progress or ignore_progress,
    )


async def gate_async(
    target: str | os.PathLike[str],
    *,
    attestation: Attestation | str | None = None,
    bundle: BundleSource | None = None,
    passing: Collection[str] = DEFAULT_PASSING,
    allowed_attesters: Collection[str] | None = None,
    accepted_methodology_versions: Collection[str] | None = None,
    require_egress_verified: bool = False,
    settings: Settings | None = None,
    progress: OnProgress | None = None,
    **launch: Unpack[LaunchKeywords],
) -> GateDecision:
    """Recheck a live server against an attestation (or its UID), a bundle, or its published grade.

    Whatever cannot be checked is refused, not raised. The decision is true only for `pay`.
    """
    policy = Policy(
        passing=passing,
        allowed_attesters=allowed_attesters,
        accepted_methodology_versions=accepted_methodology_versions,
        require_egress_verified=require_egress_verified,
    )
    evidence, settings = Evidence(attestation, bundle), settings or Settings.from_env()
    options, progress = RunOptions(**launch), progress or ignore_progress
    work = check_gate(os.fspath(target), evidence, policy, options, settings, progress)
    return await refusing_on_failure(work)


live_fingerprint = blocking_twin(live_fingerprint_async)
gate = blocking_twin(gate_async)
