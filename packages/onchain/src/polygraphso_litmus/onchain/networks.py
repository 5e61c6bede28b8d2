"""The chains that hold attestations."""

from msgspec import Struct, structs

from polygraphso_litmus.core.settings import Settings

_PREDEPLOYED_EAS = "0x4200000000000000000000000000000000000021"


class Network(Struct, frozen=True):
    name: str
    chain_id: int
    rpc_url: str
    explorer_url: str
    eas: str = _PREDEPLOYED_EAS

    def attestation_url(self, uid: str) -> str:
        return f"{self.explorer_url}/attestation/view/{uid}"


NETWORKS = {
    network.name: network
    for network in (
        Network("base", 8453, "https://mainnet.base.org", "https://base.easscan.org"),
        Network(
            "base-sepolia", 84532, "https://sepolia.base.org", "https://base-sepolia.easscan.org"
        ),
    )
}


def chosen_network(settings: Settings) -> Network:
    """Any name but `base-sepolia` means Base, as it does to the npm release."""
    if settings.network == "base-sepolia":
        network, rpc_url = NETWORKS["base-sepolia"], settings.base_sepolia_rpc_url
    else:
        network, rpc_url = NETWORKS["base"], settings.base_rpc_url
    return structs.replace(network, rpc_url=rpc_url or network.rpc_url)
