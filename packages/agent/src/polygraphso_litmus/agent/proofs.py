"""Finding an attestation, and saying how far it can be relied on."""

import time
from functools import partial
from typing import Literal

from polygraphso_litmus.agent.bundles import is_of_a_skill
from polygraphso_litmus.agent.identity import identity, require_ref_or_url, split_pin
from polygraphso_litmus.agent.published import Body
from polygraphso_litmus.agent.service import ask_index, post_rpc
from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.refs import parse_skill_ref
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import (
    Attestation,
    SkillAttestation,
    evidence_mismatches,
    has_expired,
    is_listed,
    require_addresses,
)
from polygraphso_litmus.onchain.networks import chosen_network
from polygraphso_litmus.onchain.read import NoAttestation, is_uid, read_uid

Kind = Literal["server", "skill"]
ProofStatus = Literal[
    "attested",
    "not_available",
    "revoked",
    "expired",
    "untrusted_attester",
    "other_version",
    "evidence_mismatch",
]

ANYONE_CAN_ATTEST = (
    "The attester was not checked, and anyone can write an attestation. "
    "LITMUS_TRUSTED_ATTESTERS names the addresses to accept."
)
_USE_THE_UID = "An attestation can still be read from the chain by its UID."


class NoAttestationIndexError(ServiceError):
    """Nothing maps refs to UIDs, so it is unknown whether a ref has an attestation."""


class Proof(Record, frozen=True, omit_defaults=False):
    """Only the status `attested` means that the attestation stands."""

    status: ProofStatus
    reason: str | None = None
    attestation: Attestation | SkillAttestation | None = None
    attester_trusted: bool | None = None  # None when no attesters are configured.
    evidence_matches: bool | None = None  # None when no bundle was given.
    explorer_url: str | None = None


class _IndexRow(Body, frozen=True):
    attestation_uid: str | None = None
    grade: str | None = None
    network: str | None = None


async def verify_attestation(
    ref: str | None,
    uid: str | None,
    settings: Settings,
    *,
    kind: Kind | None = None,
    bundle: JsonObject | None = None,
) -> Proof:
    """Read the attestation with this UID, or else the one that the index has for this ref.

    With both, the attestation must be of that ref. Raises ServiceError when it cannot be read.
    """
    require_addresses(settings.trusted_attesters)
    if uid is not None:
        found = await read_uid(uid, partial(post_rpc, settings=settings), settings)
    elif ref is not None:
        found = await _through_the_index(ref, kind or _likely_kind(ref, bundle), settings)
    else:
        raise UsageError("No attestation was named.", "Give a ref, a UID or both.")
    if isinstance(found, NoAttestation):
        return Proof("not_available", found.reason)
    if kind not in (None, _kind_of(found)):
        return Proof("not_available", f"Attestation {found.uid} grades a {_kind_of(found)}.")
    key, pin = (None, None) if ref is None else _split(ref, _kind_of(found))
    if key is not None and identity(key).lower() != identity(found.subject[0]).lower():
        return Proof("not_available", f"Attestation {found.uid} is not of {key}.")
    return _assess(found, pin, bundle, settings)


def _assess(
    found: Attestation | SkillAttestation,
    pin: str | None,
    bundle: JsonObject | None,
    settings: Settings,
) -> Proof:
    attesters = settings.trusted_attesters
    trusted = is_listed(found.attester, attesters) if attesters else None
    mismatches = [] if bundle is None else evidence_mismatches(found, bundle)
    faults: list[tuple[object, ProofStatus, str | None]] = [
        (found.revoked, "revoked", "The attester has revoked it."),
        (has_expired(found.expiration_time, time.time()), "expired", "It has expired."),
        (trusted is False, "untrusted_attester", f"{found.attester} is not a trusted attester."),
        (pin and pin != found.subject[2], "other_version", f"It is not for version {pin}."),
        (mismatches, "evidence_mismatch", " ".join(mismatches)),
        (True, "attested", None if trusted else ANYONE_CAN_ATTEST),
    ]
    status, reason = next((status, reason) for holds, status, reason in faults if holds)
    matches = None if bundle is None else not mismatches
    explorer_url = chosen_network(settings).attestation_url(found.uid)
    return Proof(status, reason, found, trusted, matches, explorer_url)


async def _through_the_index(
    ref: str, kind: Kind, settings: Settings
) -> Attestation | SkillAttestation | NoAttestation:
    row = await _index_row(ref, kind, settings)
    if row.attestation_uid is None:
        return NoAttestation(f"The index lists no attestation of {_split(ref, kind)[0]}.")
    if not is_uid(row.attestation_uid):
        raise ServiceError("The grade index answered with a malformed UID.", _USE_THE_UID)
    # The index does not get to choose the chain: a test network's attestations cost nothing.
    network = chosen_network(settings).name
    if row.network not in (None, network):
        raise ServiceError(
            f'The index places the attestation on "{visible(row.network or "", 30)}", '
            f"but litmus reads {network}.",
            "Set NEXT_PUBLIC_POLYGRAPH_NETWORK if that network is the one you trust.",
        )
    found = await read_uid(row.attestation_uid, partial(post_rpc, settings=settings), settings)
    if isinstance(found, NoAttestation):
        raise ServiceError(f"The index and the chain disagree. {found.reason}")
    if row.grade not in (None, found.overall_grade):
        raise ServiceError(f"The index and the chain disagree on the grade in {found.uid}.")
    return found


async def _index_row(ref: str, kind: Kind, settings: Settings) -> _IndexRow:
    if kind == "server":
        require_ref_or_url(ref)
    else:
        parse_skill_ref(ref)
    if settings.index:
        raise NoAttestationIndexError("An index folder holds no attestation UIDs.", _USE_THE_UID)
    key, pin = _split(ref, kind)
    route = "/api/attestations" if kind == "server" else "/api/skill-attestations"
    query = {"ref": key, "ver": pin if kind == "server" else None}
    answer = await ask_index(route, settings, query=query)
    if answer.status in (404, 410):
        raise NoAttestationIndexError(
            f"The grade index has no route for finding attestations by ref (HTTP {answer.status}), "
            "so it is unknown whether one exists.",
            _USE_THE_UID,
        )
    return answer.read(_IndexRow, if_null=_IndexRow())


def _split(ref: str, kind: Kind) -> tuple[str, str | None]:
    if kind == "server":
        return split_pin(ref)
    try:
        skill = parse_skill_ref(ref)
    except UsageError:
        return ref, None
    return skill.key, skill.ref


def _kind_of(found: Attestation | SkillAttestation) -> Kind:
    return "server" if isinstance(found, Attestation) else "skill"


def _likely_kind(ref: str, bundle: JsonObject | None) -> Kind:
    is_skill = "#" in ref or ref.startswith("marketplace/") or is_of_a_skill(bundle or {})
    return "skill" if is_skill else "server"
