"""The flags of the commands that read an attestation."""

from collections.abc import Sequence
from typing import Annotated, Literal

import typer
from msgspec import structs

from polygraphso_litmus.core.settings import Settings

UidFlag = Annotated[
    str | None,
    typer.Option("--uid", metavar="UID", help="The attestation to read: 0x and 64 hex digits."),
]
AttesterFlag = Annotated[
    list[str] | None,
    typer.Option(
        "--attester",
        metavar="ADDRESS",
        help="Accept attestations from this address only. Repeats. Also LITMUS_TRUSTED_ATTESTERS.",
    ),
]
NetworkFlag = Annotated[
    Literal["base", "base-sepolia"] | None,
    typer.Option(
        "--network",
        metavar="NAME",
        help="base or base-sepolia. Also NEXT_PUBLIC_POLYGRAPH_NETWORK.",
    ),
]


def with_chain(
    settings: Settings, network: str | None, attesters: Sequence[str] | None
) -> Settings:
    return structs.replace(
        settings,
        network=network or settings.network,
        trusted_attesters=tuple(attesters or settings.trusted_attesters),
    )
