"""The data of the two EAS schemas: made from a bundle, encoded and decoded."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Self

from msgspec import field, structs

from polygraphso_litmus.core.bundle import Status
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data

_STATUSES: tuple[Status, ...] = ("pass", "fail", "skipped")
_SKIPPED = 2


class Fields(Record, frozen=True):
    """One schema's fields, in its order. A `bytes32` is held as hex."""

    SCHEMA: ClassVar[str]

    @classmethod
    def schema_uid(cls) -> str:
        """The UID that EAS gives the schema when it is revocable and has no resolver."""
        return _keccak(cls.SCHEMA.encode() + bytes(20) + b"\x01")

    def encode(self) -> bytes:
        from eth_abi import abi
        from eth_abi.exceptions import EncodingError

        types = self._types()
        try:
            values = [
                _bytes32(value) if kind == "bytes32" else value
                for kind, value in zip(types, structs.astuple(self), strict=True)
            ]
            return abi.encode(types, values)
        except (EncodingError, TypeError, ValueError) as error:
            raise _unusable(error) from None

    @classmethod
    def decode(cls, data: bytes | str) -> Self:
        from eth_abi import abi
        from eth_abi.exceptions import DecodingError

        try:
            raw = bytes.fromhex(data.removeprefix("0x")) if isinstance(data, str) else data
            values = abi.decode(cls._types(), raw)
        except (DecodingError, OverflowError, ValueError):
            raise UsageError(
                "The data is not an attestation of this schema.",
                "Check whether it is a server's or a skill's.",
            ) from None
        return cls(*(f"0x{v.hex()}" if isinstance(v, bytes) else v for v in values))

    @classmethod
    def _types(cls) -> list[str]:
        return [member.split()[0] for member in cls.SCHEMA.split(",")]


class ServerFields(Fields, frozen=True):
    """What an attestation says of a server."""

    SCHEMA = (
        "string serverRef,bytes32 toolDefsFingerprint,uint8 gradeC01,uint8 gradeC02,"
        "uint8 gradeC03,uint8 gradeC04,string overallGrade,bytes32 evidenceHash,"
        "string evidenceURI,string methodologyVersion,uint64 ranAt,string resolvedVersion"
    )

    server_ref: str
    tool_defs_fingerprint: str
    grade_c01: int
    grade_c02: int
    grade_c03: int
    grade_c04: int
    overall_grade: str
    evidence_hash: str
    evidence_uri: str = field(name="evidenceURI")
    methodology_version: str
    ran_at: int
    resolved_version: str


class SkillFields(Fields, frozen=True):
    """What an attestation says of a skill."""

    SCHEMA = (
        "string skillRef,bytes32 contentHash,uint8 gradeS01,uint8 gradeS03,uint8 gradeS04,"
        "string overallGrade,bytes32 evidenceHash,string evidenceURI,string methodologyVersion,"
        "uint64 ranAt,string resolvedRef"
    )

    skill_ref: str
    content_hash: str
    grade_s01: int
    grade_s03: int
    grade_s04: int
    overall_grade: str
    evidence_hash: str
    evidence_uri: str = field(name="evidenceURI")
    methodology_version: str
    ran_at: int
    resolved_ref: str


def encode_litmus_attestation(
    bundle: BundleSource, evidence_uri: str = "", evidence_hash: str | None = None
) -> bytes:
    """The `data` of an attestation of a server's bundle, for a wallet to sign and send.

    The evidence hash defaults to the bundle's own.
    """
    return _encode(server_fields(bundle), evidence_uri, evidence_hash)


def encode_skill_attestation(
    bundle: BundleSource,
    evidence_uri: str = "",
    evidence_hash: str | None = None,
    resolved_ref: str | None = None,
) -> bytes:
    """The same for a skill. `resolved_ref` is the commit, which npm bundles do not record."""
    fields = skill_fields(bundle)
    fields = structs.replace(fields, resolved_ref=resolved_ref or fields.resolved_ref)
    return _encode(fields, evidence_uri, evidence_hash)


def decode_litmus_attestation(data: bytes | str) -> ServerFields:
    """Decode a server attestation's `data`, given as bytes or hex."""
    return ServerFields.decode(data)


def decode_skill_attestation(data: bytes | str) -> SkillFields:
    """Decode a skill attestation's `data`, given as bytes or hex."""
    return SkillFields.decode(data)


def evidence_hash(bundle: BundleSource, *, index_keys_first: bool = True) -> str:
    """Keccak-256 of a bundle's canonical JSON. `index_keys_first=False` is polygraph.so's order."""
    text = canonical_json(bundle_data(bundle), index_keys_first=index_keys_first)
    return _keccak(text.encode())


def server_fields(bundle: BundleSource) -> ServerFields:
    subject, codes = ("serverRef", "toolDefsFingerprint"), ("C-01", "C-02", "C-03", "C-04")
    return ServerFields(*_values(bundle, subject, codes, "resolvedVersion"))


def skill_fields(bundle: BundleSource) -> SkillFields:
    subject, codes = ("skillRef", "contentHash"), ("S-01", "S-03", "S-04")
    return SkillFields(*_values(bundle, subject, codes, "resolvedRef"))


def status_of(code: int) -> Status:
    """An unknown code reads as skipped."""
    return _STATUSES[min(code, _SKIPPED)]


def epoch_seconds(timestamp: str) -> float:
    """A bundle's `ranAt`, which is in UTC unless it says otherwise. Raises ValueError."""
    moment = datetime.fromisoformat(timestamp)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _encode(fields: ServerFields | SkillFields, uri: str, digest: str | None) -> bytes:
    digest = digest or fields.evidence_hash
    return structs.replace(fields, evidence_uri=uri, evidence_hash=digest).encode()


def _values(
    bundle: BundleSource, subject: tuple[str, ...], codes: tuple[str, ...], pin: str
) -> list[Any]:
    data = bundle_data(bundle)
    try:
        status = {row["code"]: _STATUSES.index(row["status"]) for row in data["categories"]}
        return [
            *(data[key] for key in subject),
            *(status.get(code, _SKIPPED) for code in codes),
            data["grade"],
            evidence_hash(data),
            "",
            data["methodologyVersion"],
            int(epoch_seconds(data["ranAt"])),
            data.get(pin) or "",
        ]
    except KeyError as error:
        raise _unusable(f"it has no {error}") from None
    except (TypeError, ValueError) as error:
        raise _unusable(error) from None


def _bytes32(text: str) -> bytes:
    raw = bytes.fromhex(str(text).lower().removeprefix("0x"))
    if len(raw) != 32:  # eth-abi would pad it.
        raise ValueError(f"{text!r} is not a 32-byte hash")
    return raw


def _keccak(data: bytes) -> str:
    from eth_hash.auto import keccak

    return f"0x{keccak(data).hex()}"


def _unusable(why: object) -> UsageError:
    return UsageError(
        f"The bundle does not fit the attestation schema: {why}.",
        "Give a server's bundle for the server schema, and a skill's for the skill schema.",
    )
