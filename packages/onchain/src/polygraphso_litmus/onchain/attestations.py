"""Attestations as read from a chain. Anyone can write one, so their text is untrusted."""

import re
from collections.abc import Iterable

from msgspec import field

from polygraphso_litmus.core.bundle import Status
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.onchain.evidence import BundleSource
from polygraphso_litmus.onchain.schemas import (
    evidence_hash,
    server_fields,
    skill_fields,
    status_of,
)


class _Attested(Record, frozen=True, kw_only=True):
    uid: str
    network: str
    attester: str  # EIP-55 cased.
    revoked: bool
    expiration_time: int  # In seconds since 1970; 0 for never.
    overall_grade: str
    categories: dict[str, Status]
    evidence_hash: str
    evidence_uri: str = field(name="evidenceURI")
    methodology_version: str
    ran_at: int


class Attestation(_Attested, frozen=True, kw_only=True):
    """A server's grade."""

    server_ref: str
    tool_defs_fingerprint: str
    resolved_version: str | None
    egress_verified: bool

    @property
    def subject(self) -> tuple[str, str, str | None]:
        """What was graded: its ref, its hash and its version."""
        return self.server_ref, self.tool_defs_fingerprint, self.resolved_version


class SkillAttestation(_Attested, frozen=True, kw_only=True):
    """A skill's grade."""

    skill_ref: str
    content_hash: str
    resolved_ref: str | None

    @property
    def subject(self) -> tuple[str, str, str | None]:
        """What was graded: its ref, its hash and its commit."""
        return self.skill_ref, self.content_hash, self.resolved_ref


def has_expired(expiration_time: int | None, now: float) -> bool:
    return bool(expiration_time and now >= expiration_time)


def is_listed(attester: str | None, addresses: Iterable[str]) -> bool:
    return bool(attester) and str(attester).lower() in (a.strip().lower() for a in addresses)


def require_addresses(addresses: Iterable[str]) -> None:
    for address in addresses:
        if not re.fullmatch(r"0[xX][0-9a-fA-F]{40}", address):
            raise UsageError(f"{address!r} is not an address.", "Write 0x and 40 hex digits.")


def evidence_mismatches(
    attestation: Attestation | SkillAttestation, bundle: BundleSource
) -> list[str]:
    """Why a bundle is not the one attested; empty if it is, in either key order.

    An attester can put any grade beside a true hash, so the fields are compared as well.
    """
    hashes = [evidence_hash(bundle, index_keys_first=first) for first in (True, False)]
    if attestation.evidence_hash not in hashes:
        return [f"The bundle hashes to {hashes[0]}, not to {attestation.evidence_hash}."]
    read = server_fields if isinstance(attestation, Attestation) else skill_fields
    ref, digest, *codes, grade, _, _, methodology, _, version = read(bundle).to_dict().values()
    attested_ref, attested_digest, attested_version = attestation.subject
    if read is skill_fields:
        # The npm release's skill bundles record no commit.
        version = version or attested_version
    pairs = {
        "ref": (attested_ref.lower(), str(ref).lower()),
        "hash of what was graded": (attested_digest, str(digest).lower()),
        "version": (attested_version, version or None),
        "grade": (attestation.overall_grade, grade),
        "list of statuses": (list(attestation.categories.values()), [status_of(c) for c in codes]),
        "methodology": (attestation.methodology_version, methodology),
    }
    return [
        f"The attestation's {name} is not the bundle's."
        for name, (attested, found) in pairs.items()
        if attested != found
    ]
