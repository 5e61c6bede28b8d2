"""Where a host lies: on the machine itself, in its own network, in public, or under a domain."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

# Listed here because `is_private` and `is_global` differ from one Python release to the next.
_PRIVATE = [
    ip_network(block)
    for block in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16"),
        *("172.16.0.0/12", "192.168.0.0/16", "::/127", "fc00::/7", "fe80::/10"),
        "168.63.129.16/32",  # Azure's host agent.
    )
]
# For documentation, benchmarks, multicast and protocols' own use.
_RESERVED = [
    ip_network(block)
    for block in (
        *("192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "198.18.0.0/15", "198.51.100.0/24"),
        *("203.0.113.0/24", "224.0.0.0/3", "2001::/23", "2001:db8::/32", "3fff::/20"),
    )
]
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")


def is_address(host: str) -> bool:
    """Whether a host is written as an address, even a malformed one, and not as a name."""
    return ":" in host or host.replace(".", "").isdigit()


def is_within(host: str, *domains: str) -> bool:
    """Whether a name is one of these domains, or lies under one."""
    if not host.endswith(domains):  # Settles nearly every call at once.
        return False
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def is_public(address: Address) -> bool:
    address = _carried(address)
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return not any(address in block for block in (*_PRIVATE, *_RESERVED))


def is_loopback(host: str) -> bool:
    """Whether a name or an address means the machine itself."""
    if address := _parsed(host):
        return address.is_loopback or address.is_unspecified
    name = host.removesuffix(".")
    return is_within(name, "localhost") or name == "host.docker.internal"


def is_private(host: str) -> bool:
    """Whether a name or an address means the machine itself or its own network."""
    address = _parsed(host)
    return any(address in block for block in _PRIVATE) if address else is_loopback(host)


def _parsed(host: str) -> Address | None:
    try:
        return _carried(ip_address(host.strip("[]"))) if is_address(host) else None
    except ValueError:
        return None


def _carried(address: Address) -> Address:
    """An IPv6 address that carries an IPv4 one leads there."""
    if isinstance(address, IPv4Address):
        return address
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    return address.ipv4_mapped or address.sixtofour or translated or address
