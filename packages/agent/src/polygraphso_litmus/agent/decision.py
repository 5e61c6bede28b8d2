"""Pay or refuse, from what was graded and what is there now. Nothing here does I/O."""

import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, TypeVar

from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.surface import changed_parts
from polygraphso_litmus.core.wording import listed
from polygraphso_litmus.onchain.attestations import Attestation, has_expired, is_listed

DEFAULT_PASSING = frozenset({"A", "B"})
PAYMENT_PASSING = frozenset({"A"})

FailedCheck = Literal[
    "missing",
    "revoked",
    "expired",
    "server",
    "fingerprint",
    "surface",
    "attester",
    "methodology",
    "grade",
    "egress",
    "version",
    "evidence",
    "error",
]

_CHANGES_NAMED = 5
_R = TypeVar("_R", bound=Record)


class Claim(Record, frozen=True):
    """What an attestation, a published grade or a bundle says about a server."""

    server_ref: str
    tool_defs_fingerprint: str
    overall_grade: str
    resolved_version: str | None = None
    revoked: bool = False
    expiration_time: int | None = None
    attester: str | None = None
    methodology_version: str | None = None
    egress_verified: bool | None = None
    surface_hash: str | None = None
    surface_digests: dict[str, str] | None = None


class LiveFingerprint(Record, frozen=True):
    """What a server advertises now."""

    server_ref: str
    fingerprint: str
    resolved_version: str | None = None
    surface_hash: str | None = None
    surface_digests: dict[str, str] | None = None


class GateDecision(Record, frozen=True, omit_defaults=False):
    """Whether to use a server, and why. It is true only for `pay`."""

    action: Literal["pay", "refuse"]
    reason: str  # Safe to print. It quotes a server's text only briefly.
    failed_check: FailedCheck | None = None
    changed: list[str] = []  # Such as `tool:search changed`. The names are the server's text.
    notes: list[str] = []  # What the evidence left unchecked, or the end of a failed launch's log.

    def __bool__(self) -> bool:
        """So that `if gate(...)` can never pay on a refusal."""
        return self.action == "pay"


def gate_decision(
    attestation: Attestation | Claim | Mapping[str, Any] | None,
    live: LiveFingerprint | Mapping[str, Any],
    passing: Collection[str] | None = None,
    now: float | None = None,
    *,
    allowed_attesters: Collection[str] | None = None,
    accepted_methodology_versions: Collection[str] | None = None,
    require_egress_verified: bool = False,
) -> GateDecision:
    """Decide as the npm release does: the first check that fails refuses.

    A mapping uses the wire names, such as `serverRef`. `passing` defaults to A and B. A list that
    is None is not checked, and an empty one refuses everything. Versions are compared by `gate`.
    """
    if attestation is None:
        return refusal("missing", "There is no attestation.")
    claim = _as(Claim, attestation)
    faults = (
        *_validity_faults(claim, time.time() if now is None else now),
        *_identity_faults(claim, _as(LiveFingerprint, live)),
        *_origin_faults(claim, allowed_attesters, accepted_methodology_versions),
        *_grade_faults(
            claim, DEFAULT_PASSING if passing is None else passing, require_egress_verified
        ),
    )
    if faults:
        return faults[0]
    same = "all that it advertises is" if claim.surface_hash else "its tools are"
    return GateDecision("pay", f"The grade is {claim.overall_grade}, and {same} as graded.")


def refusal(check: FailedCheck, reason: str) -> GateDecision:
    return GateDecision("refuse", visible(reason, 2000), check)


def _validity_faults(claim: Claim, now: float) -> Iterator[GateDecision]:
    if claim.revoked:
        yield refusal("revoked", "The attestation was revoked.")
    if has_expired(claim.expiration_time, now):
        yield refusal("expired", "The attestation has expired.")


def _identity_faults(claim: Claim, live: LiveFingerprint) -> Iterator[GateDecision]:
    if claim.server_ref.strip().lower() != live.server_ref.strip().lower():
        graded = visible(claim.server_ref, 120)
        yield refusal("server", f'The grade is for "{graded}", not for {live.server_ref}.')
    if claim.tool_defs_fingerprint.lower() != live.fingerprint.lower():
        reason = "The tools have changed since grading, so the fingerprint differs"
        yield _change("fingerprint", reason, claim, live)
    if claim.surface_hash and claim.surface_hash != live.surface_hash:
        yield _change("surface", "The advertised surface has changed since grading", claim, live)


def _change(check: FailedCheck, reason: str, claim: Claim, live: LiveFingerprint) -> GateDecision:
    before, after = claim.surface_digests, live.surface_digests
    changed = changed_parts(before, after) if before and after else []
    named = [visible(part, 80) for part in changed]
    detail = f": {listed(named, _CHANGES_NAMED)}" if named else ""
    return GateDecision("refuse", f"{reason}{detail}.", check, changed)


def _origin_faults(
    claim: Claim, attesters: Collection[str] | None, methodologies: Collection[str] | None
) -> Iterator[GateDecision]:
    if attesters is not None and not is_listed(claim.attester, attesters):
        who = f"The attester {claim.attester}" if claim.attester else "A grade without an attester"
        yield refusal("attester", f"{who} is not among those allowed.")
    # A set, because `in` would find a part of a lone string.
    if methodologies is not None and claim.methodology_version not in set(methodologies):
        version = visible(claim.methodology_version or "", 40)
        yield refusal("methodology", f'The methodology "{version}" is not among those accepted.')


def _grade_faults(claim: Claim, passing: Collection[str], egress: bool) -> Iterator[GateDecision]:
    if claim.overall_grade not in set(passing):
        grade, bar = visible(claim.overall_grade, 10), ", ".join(sorted(passing)) or "none"
        yield refusal("grade", f"The grade is {grade}; the passing grades are {bar}.")
    if egress and not claim.egress_verified:
        yield refusal("egress", "The server's egress was not verified when it was graded.")


def _as(kind: type[_R], value: Record | Mapping[str, Any]) -> _R:
    if isinstance(value, kind):
        return value
    data = value.to_dict() if isinstance(value, Record) else value
    return convert(
        data, kind, f"The value is not a {kind.__name__}", "See docs/published-grades.md."
    )
