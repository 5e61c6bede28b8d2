"""Reading one attestation with `eth_call`. Nothing here signs or sends a transaction."""

import re
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from polygraphso_litmus.core.errors import ServiceError, UsageError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.onchain.attestations import Attestation, SkillAttestation
from polygraphso_litmus.onchain.networks import Network, chosen_network
from polygraphso_litmus.onchain.schemas import ServerFields, SkillFields, status_of

# Sends JSON to a URL and returns the JSON answer, or raises ServiceError.
PostJson = Callable[[str, Any], Awaitable[Any]]

RPC_ADVICE = "Try again, or name another node in BASE_MAINNET_RPC_URL or BASE_SEPOLIA_RPC_URL."

_GET_ATTESTATION = "0xa3112a64"
_RECORD = "(bytes32,bytes32,uint64,uint64,uint64,bytes32,address,address,bool,bytes)"


class NoAttestation(NamedTuple):
    """The chain answered, and holds no grade under this UID."""

    reason: str


class _Record(NamedTuple):
    uid: bytes
    schema: bytes
    time: int
    expiration_time: int
    revocation_time: int
    ref_uid: bytes
    recipient: str
    attester: str
    revocable: bool
    data: bytes


async def read_uid(
    uid: str, post: PostJson, settings: Settings
) -> Attestation | SkillAttestation | NoAttestation:
    """Read an attestation of either schema. Raises ServiceError when the chain cannot say."""
    uid = require_uid(uid)
    server_schema = require_uid(
        settings.schema_uid or ServerFields.schema_uid(), "NEXT_PUBLIC_EAS_SCHEMA_UID"
    )
    skill_schema = require_uid(
        settings.skill_schema_uid or SkillFields.schema_uid(), "NEXT_PUBLIC_EAS_SKILL_SCHEMA_UID"
    )
    network = chosen_network(settings)
    record = await _get_record(uid, network, post)
    if not any(record.uid):
        return NoAttestation(f"{network.name} has no attestation {uid}.")
    if f"0x{record.uid.hex()}" != uid:
        raise ServiceError("The RPC node answered with another attestation.", RPC_ADVICE)
    schema = f"0x{record.schema.hex()}"
    if schema not in (server_schema, skill_schema):
        return NoAttestation(f"Attestation {uid} has schema {schema}, which is not a litmus grade.")
    try:
        return (_server if schema == server_schema else _skill)(record, network)
    except UsageError:
        # EAS stores any bytes under any schema.
        return NoAttestation(f"The data of attestation {uid} does not follow its schema.")


def is_uid(text: str) -> bool:
    return bool(re.fullmatch(r"0[xX][0-9a-fA-F]{64}", text))


def require_uid(text: str, what: str = "The attestation UID") -> str:
    if not is_uid(text):
        raise UsageError(f"{what} is {visible(text, 80)!r}.", "Write 0x and 64 hex digits.")
    return text.lower()


async def _get_record(uid: str, network: Network, post: PostJson) -> _Record:
    from eth_abi import abi
    from eth_abi.exceptions import DecodingError

    # Two requests, not a batch, which some nodes refuse.
    chain_id = int(await _call("eth_chainId", [], network, post) or "0", 16)
    if chain_id != network.chain_id:
        raise ServiceError(
            f"The RPC node is on chain {chain_id}, but {network.name} is {network.chain_id}.",
            "Check NEXT_PUBLIC_POLYGRAPH_NETWORK and the RPC URL.",
        )
    call = {"to": network.eas, "data": _GET_ATTESTATION + uid[2:]}
    digits = await _call("eth_call", [call, "latest"], network, post)
    if not digits:
        raise ServiceError(f"No contract answered at EAS's address on {network.name}.", RPC_ADVICE)
    try:
        return _Record(*abi.decode([_RECORD], bytes.fromhex(digits))[0])
    except (DecodingError, OverflowError, ValueError):
        raise ServiceError("The RPC node's answer is not an attestation.", RPC_ADVICE) from None


async def _call(method: str, params: list[Any], network: Network, post: PostJson) -> str:
    """The hex digits of one JSON-RPC result."""
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    longest = 64 if method == "eth_chainId" else ""
    match await post(network.rpc_url, request):
        case {"error": error} if error is not None:
            said = error.get("message") if isinstance(error, dict) else error
            raise ServiceError(f'The RPC node refused: "{visible(str(said), 200)}"', RPC_ADVICE)
        case {"result": str(result)} if re.fullmatch(f"0x[0-9a-fA-F]{{0,{longest}}}", result):
            return result[2:]
    raise ServiceError(f"The RPC node's answer to {method} is not a hex result.", RPC_ADVICE)


def _server(record: _Record, network: Network) -> Attestation:
    data = ServerFields.decode(record.data)
    codes = {
        "c01": data.grade_c01,
        "c02": data.grade_c02,
        "c03": data.grade_c03,
        "c04": data.grade_c04,
    }
    return Attestation(
        server_ref=data.server_ref,
        tool_defs_fingerprint=data.tool_defs_fingerprint,
        resolved_version=data.resolved_version or None,
        egress_verified=status_of(data.grade_c02) == "pass",
        **_shared(record, network, data, codes),
    )


def _skill(record: _Record, network: Network) -> SkillAttestation:
    data = SkillFields.decode(record.data)
    codes = {"s01": data.grade_s01, "s03": data.grade_s03, "s04": data.grade_s04}
    return SkillAttestation(
        skill_ref=data.skill_ref,
        content_hash=data.content_hash,
        resolved_ref=data.resolved_ref or None,
        **_shared(record, network, data, codes),
    )


def _shared(
    record: _Record, network: Network, data: ServerFields | SkillFields, codes: dict[str, int]
) -> dict[str, Any]:
    from eth_utils.address import to_checksum_address

    return {
        "uid": f"0x{record.uid.hex()}",
        "network": network.name,
        "attester": to_checksum_address(record.attester),
        "revoked": record.revocation_time > 0,
        "expiration_time": record.expiration_time,
        "overall_grade": data.overall_grade,
        "categories": {name: status_of(code) for name, code in codes.items()},
        "evidence_hash": data.evidence_hash,
        "evidence_uri": data.evidence_uri,
        "methodology_version": data.methodology_version,
        "ran_at": data.ran_at,
    }
