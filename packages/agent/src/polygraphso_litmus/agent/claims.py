"""Turning a bundle, an attestation or a published grade into a claim that the gate can test."""

from msgspec import structs

from polygraphso_litmus.agent.bundles import published_detail, server_bundle
from polygraphso_litmus.agent.decision import Claim, FailedCheck
from polygraphso_litmus.agent.identity import split_pin
from polygraphso_litmus.agent.proofs import verify_attestation
from polygraphso_litmus.agent.published import Lookup, PublishedDetail
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.record import convert
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import Attestation, evidence_mismatches
from polygraphso_litmus.probes.evidence.verify import inconsistencies


class NoClaimError(Exception):
    """The evidence is unusable, so the gate refuses without looking at the live server."""

    def __init__(self, check: FailedCheck, reason: str) -> None:
        super().__init__(check, reason)
        self.check = check
        self.reason = reason


def claim_of_bundle(data: JsonObject) -> Claim:
    bundle = server_bundle(data, "The file given as evidence")
    if faults := inconsistencies(bundle):
        raise NoClaimError("evidence", f"The bundle disagrees with itself. {' '.join(faults)}")
    return _claim(bundle.server_ref, bundle.grade, published_detail(bundle))


async def claim_of_attestation(
    attestation: Attestation | str, data: JsonObject | None, settings: Settings
) -> Claim:
    """A bundle beside the attestation must be the one attested. It adds the surface hashes."""
    if isinstance(attestation, str):
        proof = await verify_attestation(None, attestation, settings, kind="server")
        if not isinstance(proof.attestation, Attestation):
            raise NoClaimError("missing", proof.reason or "There is no attestation.")
        attestation = proof.attestation
    claim = convert(attestation.to_dict(), Claim, "The attestation cannot be used", "")
    if data is None:
        return claim
    bundled = claim_of_bundle(data)
    if faults := evidence_mismatches(attestation, data):
        raise NoClaimError("evidence", f"This is not the attested bundle. {' '.join(faults)}")
    return structs.replace(
        claim, surface_hash=bundled.surface_hash, surface_digests=bundled.surface_digests
    )


def claim_of_lookup(target: str, lookup: Lookup) -> Claim:
    if lookup.polygraph is None:
        missing = f"No grade is published for {lookup.server_ref}. Grade it, and give its bundle."
        raise NoClaimError("missing", " ".join([missing, *lookup.skipped[:3]]))
    detail = lookup.polygraph_detail or PublishedDetail()
    detail = structs.replace(detail, resolved_version=lookup.graded_version)
    return _claim(split_pin(target)[0], lookup.polygraph, detail)


def _claim(server_ref: str, grade: str, detail: PublishedDetail) -> Claim:
    if not detail.tool_defs_fingerprint:
        raise NoClaimError("evidence", "The grade has no fingerprint to compare the server with.")
    return Claim(
        server_ref,
        detail.tool_defs_fingerprint,
        grade,
        detail.resolved_version,
        methodology_version=detail.methodology_version,
        egress_verified=detail.statuses().get("C-02") == "pass",
        surface_hash=detail.surface_hash,
        surface_digests=detail.surface_digests,
    )
