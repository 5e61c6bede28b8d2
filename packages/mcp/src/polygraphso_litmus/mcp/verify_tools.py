"""The tools that read an attestation from the chain."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType, field

from polygraphso_litmus.agent.proofs import (
    Kind,
    NoAttestationIndexError,
    Proof,
    ProofStatus,
    verify_attestation,
)
from polygraphso_litmus.core.bundle import Status
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.mcp.tool import Answer, Arguments, Call, Result, ServerRef, Tool
from polygraphso_litmus.mcp.untrusted import LINK, NOTICE, word

_SkillRef = Annotated[
    str,
    Meta(
        min_length=1,
        max_length=1024,
        description="github/owner/repo, with an optional #path and @commit.",
        examples=["github/anthropics/skills#skills/pdf"],
    ),
]
_Uid = Annotated[
    str,
    Meta(
        pattern="^0x[0-9a-fA-F]{64}$",
        description="The attestation's UID. Given with a ref, the attestation must be of that ref.",
    ),
]


class _ServerQuery(Arguments, frozen=True):
    server_ref: ServerRef | None = None
    uid: _Uid | None = None


class _SkillQuery(Arguments, frozen=True):
    skill_ref: _SkillRef | None = None
    uid: _Uid | None = None


class _Verified(Result, frozen=True):
    status: ProofStatus
    reason: str | None = None
    grade: str | None = None
    categories: dict[str, Status] | None = None
    attestation_uid: str | None = None
    attester: str | None = None
    attester_trusted: bool | None = None
    network: str | None = None
    explorer_url: str | None = None
    evidence_hash: str | None = None
    evidence_uri: str | None = field(default=None, name="evidenceURI")
    methodology_version: str | None = None
    expiration_time: str | UnsetType = UNSET
    notice: str = NOTICE


class _VerifiedServer(_Verified, frozen=True):
    server_ref: str | None = None
    tool_defs_fingerprint: str | None = None
    resolved_version: str | None = None
    live_fingerprint_check_required: str = (
        "The grade holds only while the live server has this toolDefsFingerprint. "
        "`polygraphso-litmus gate` compares them."
    )


class _VerifiedSkill(_Verified, frozen=True):
    skill_ref: str | None = None
    content_hash: str | None = None
    resolved_ref: str | None = None
    content_hash_check_required: str = (
        "The grade holds only for files with this contentHash. "
        "run_skill_litmus gives the hash of a copy."
    )


async def _verify_server(query: _ServerQuery, call: Call) -> Answer:
    proof = await _prove(query.server_ref, query.uid, "server", call)
    subject = _subject(proof, "server_ref", "tool_defs_fingerprint", "resolved_version")
    return _answer(_VerifiedServer(**_standing(proof), **subject))


async def _verify_skill(query: _SkillQuery, call: Call) -> Answer:
    proof = await _prove(query.skill_ref, query.uid, "skill", call)
    subject = _subject(proof, "skill_ref", "content_hash", "resolved_ref")
    return _answer(_VerifiedSkill(**_standing(proof), **subject))


async def _prove(ref: str | None, uid: str | None, kind: Kind, call: Call) -> Proof:
    try:
        return await verify_attestation(ref, uid, call.settings, kind=kind)
    except NoAttestationIndexError as error:
        # Retrying would not help.
        return Proof("not_available", str(error))


def _standing(proof: Proof) -> dict[str, Any]:
    members = {"status": proof.status, "reason": proof.reason and visible(proof.reason, 600)}
    if not (found := proof.attestation):
        return members
    return members | {
        "grade": word(found.overall_grade, 1),
        "categories": found.categories,
        "attestation_uid": found.uid,
        "attester": found.attester,
        "attester_trusted": proof.attester_trusted,
        "network": found.network,
        "explorer_url": proof.explorer_url,
        "evidence_hash": found.evidence_hash,
        "evidence_uri": word(found.evidence_uri or None, LINK),
        "methodology_version": word(found.methodology_version),
        "expiration_time": str(found.expiration_time) if found.expiration_time else UNSET,
    }


def _subject(proof: Proof, *names: str) -> dict[str, Any]:
    if not proof.attestation:
        return {}
    return {n: word(v, LINK) for n, v in zip(names, proof.attestation.subject, strict=True)}


def _answer(result: _Verified) -> Answer:
    missing = result.status == "not_available"
    return Answer(result, f"not_available: {result.reason}" if missing else None)


def _description(subject: str) -> str:
    return (
        f"Reads the on-chain attestation of {subject}'s grade from Base, by its uid or by ref. "
        "Only the status attested means that it stands. Anyone can write an attestation, so its "
        "worth depends on its attester."
    )


VERIFY_TOOLS = (
    Tool(
        name="verify_attestation",
        title="Verify a server's attestation",
        description=_description("an MCP server"),
        takes=_ServerQuery,
        gives=_VerifiedServer,
        run=_verify_server,
        read_only=True,
        idempotent=True,
        failure="lookup_failed",
    ),
    Tool(
        name="verify_skill_attestation",
        title="Verify a skill's attestation",
        description=_description("an Agent Skill"),
        takes=_SkillQuery,
        gives=_VerifiedSkill,
        run=_verify_skill,
        read_only=True,
        idempotent=True,
        failure="lookup_failed",
    ),
)
