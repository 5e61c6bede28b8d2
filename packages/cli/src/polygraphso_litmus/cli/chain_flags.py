"""The flags of the commands that read an attestation."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import structs

from polygraphso_litmus.cli.run_flags import flag
from polygraphso_litmus.core.settings import Settings


def _a_uid(text: str | None) -> str | None:
    from polygraphso_litmus.onchain.read import require_uid

    return None if text is None else require_uid(text)


UidFlag = Annotated[
    str | None,
    flag(
        "--uid",
        "Evidence",
        "The attestation to read: 0x and 64 hex digits.",
        "UID",
        callback=_a_uid,
    ),
]
AttesterFlag = Annotated[
    list[str] | None,
    flag(
        "--attester",
        "Evidence",
        "Accept attestations from this address only. Repeats. Also LITMUS_TRUSTED_ATTESTERS.",
        "ADDRESS",
    ),
]
NetworkFlag = Annotated[
    Literal["base", "base-sepolia"] | None,
    flag(
        "--network", "Evidence", "base or base-sepolia. Also NEXT_PUBLIC_POLYGRAPH_NETWORK.", "NAME"
    ),
]


def with_chain(
    settings: Settings, network: str | None, attesters: Sequence[str] | None
) -> Settings:
    from polygraphso_litmus.onchain.attestations import require_addresses

    trusted = tuple(attesters or settings.trusted_attesters)
    require_addresses(trusted)
    return structs.replace(settings, network=network or settings.network, trusted_attesters=trusted)
