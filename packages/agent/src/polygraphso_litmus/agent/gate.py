"""The gate in one call: read the evidence, look at the live server, and decide.

What is launched is always the caller's target with the caller's options. Nothing that the evidence
records, be it a command, an argument or an entry file, is ever run.
"""

import os
from collections.abc import Awaitable, Collection

from msgspec import Struct, structs

from polygraphso_litmus.agent.claims import (
    NoClaimError,
    claim_of_attestation,
    claim_of_bundle,
    claim_of_lookup,
)
from polygraphso_litmus.agent.decision import (
    DEFAULT_PASSING,
    Claim,
    GateDecision,
    LiveFingerprint,
    gate_decision,
    refusal,
)
from polygraphso_litmus.agent.identity import identity, split_pin
from polygraphso_litmus.agent.lookup import check_server
from polygraphso_litmus.agent.proofs import ANYONE_CAN_ATTEST
from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.options import OnProgress, RunOptions
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.refs import is_exactly_pinned, is_package, is_remote
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import Attestation
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data

_LOG_LINES = 3
_SAME_LAUNCH = "If it was graded with arguments or variables, the gate needs the same ones."


class Policy(Struct, frozen=True, kw_only=True):
    """The bar that a grade must meet; see `gate_decision`."""

    passing: Collection[str] = DEFAULT_PASSING
    allowed_attesters: Collection[str] | None = None
    accepted_methodology_versions: Collection[str] | None = None
    require_egress_verified: bool = False


class Evidence(Struct, frozen=True):
    """With neither member, the evidence is the published grade."""

    attestation: Attestation | str | None = None  # One already read, or its UID.
    bundle: BundleSource | None = None


async def read_live(
    target: str, options: RunOptions, settings: Settings, progress: OnProgress
) -> LiveFingerprint:
    """Launch or connect to a server as for grading, and list what it advertises."""
    from polygraphso_litmus.probes.harness import live_surface

    live = await live_surface(target, options, settings, progress)
    return LiveFingerprint(
        live.server_ref,
        live.surface.fingerprint(),
        live.resolved_version,
        live.surface.surface_hash(),
        live.surface.digests(),
    )


async def refusing_on_failure(work: Awaitable[GateDecision]) -> GateDecision:
    """Whatever could not be checked is refused."""
    try:
        return await work
    except NoClaimError as error:
        return refusal(error.check, error.reason)
    except LitmusError as error:
        log = [visible(line, 200) for line in error.last_lines(_LOG_LINES)]
        decision = refusal("error", f"The server could not be checked. {error}")
        return structs.replace(decision, notes=[f'The log says: "{line}"' for line in log])


async def check_gate(
    target: str,
    evidence: Evidence,
    policy: Policy,
    options: RunOptions,
    settings: Settings,
    progress: OnProgress,
) -> GateDecision:
    """Raises when it cannot check, so that a caller may sign in; see `refusing_on_failure`."""
    published = evidence.attestation is None and evidence.bundle is None
    if evidence.attestation is not None and policy.allowed_attesters is None:
        policy = structs.replace(policy, allowed_attesters=settings.trusted_attesters or None)
    claim, settled = await _first_claim(target, evidence, settings)
    # If the evidence would fail even an unchanged server, refuse before installing anything.
    if settled and not (early := _decide(claim, _unchanged(target, claim), policy)):
        return early
    live = await read_live(target, options, settings, progress)
    if published and is_package(target) and live.resolved_version != claim.resolved_version:
        pinned = f"{split_pin(target)[0]}@{live.resolved_version}"
        claim = claim_of_lookup(pinned, await check_server(pinned, settings))
    decision = _decide(claim, live, policy)
    if decision.failed_check in ("fingerprint", "surface") and not is_remote(target):
        return structs.replace(decision, notes=[_SAME_LAUNCH])
    return structs.replace(decision, notes=_unchecked(claim, policy)) if decision else decision


async def _first_claim(target: str, evidence: Evidence, settings: Settings) -> tuple[Claim, bool]:
    """The claim, and whether it is final: an index may hold a better one for the live version."""
    data = None if evidence.bundle is None else bundle_data(evidence.bundle)
    if evidence.attestation is not None:
        return await claim_of_attestation(evidence.attestation, data, settings), True
    if data is not None:
        return claim_of_bundle(data), True
    lookup = await check_server(target, settings)
    claim = claim_of_lookup(target, lookup)
    is_tag = split_pin(target)[1] and not is_exactly_pinned(target)
    if lookup.version_match is False and not is_tag:
        raise NoClaimError("version", lookup.version_caveat() or "")
    return claim, bool(lookup.version_match) or not is_package(target)


def _unchanged(target: str, claim: Claim) -> LiveFingerprint:
    """The target as it would be if nothing had changed. Only a package can be named in advance."""
    key, pin = split_pin(target)
    return LiveFingerprint(
        key if is_package(target) else claim.server_ref,
        claim.tool_defs_fingerprint,
        pin if is_exactly_pinned(target) else claim.resolved_version,
        claim.surface_hash,
    )


def _decide(claim: Claim, live: LiveFingerprint, policy: Policy) -> GateDecision:
    if _is_same_server(claim.server_ref, live.server_ref):
        claim = structs.replace(claim, server_ref=live.server_ref)
    decision = gate_decision(claim, live, **structs.asdict(policy))
    if decision and is_package(live.server_ref) and claim.resolved_version != live.resolved_version:
        graded = visible(claim.resolved_version or "unrecorded", 60)
        reason = f"The grade is for another version ({graded}), not {live.resolved_version}."
        return refusal("version", reason)
    return decision


def _is_same_server(graded: str, live: str) -> bool:
    """Whether two names are spellings of the same package, URL or file."""
    if any(is_package(name) or is_remote(name) for name in (graded, live)):
        return identity(graded) == identity(live)
    # Compared as text: even looking at a path from a bundle could reach a network share.
    return os.path.abspath(graded) == os.path.abspath(live)


def _unchecked(claim: Claim, policy: Policy) -> list[str]:
    notes = []
    if claim.attester and policy.allowed_attesters is None:
        notes.append(ANYONE_CAN_ATTEST)
    if not claim.surface_hash:
        notes.append("This evidence covers only tool names, descriptions and input schemas.")
    return notes
