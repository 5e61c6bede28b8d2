"""Turning an empty network namespace into one where every address is the fake network."""

import os
import socket
import struct
import subprocess
from collections.abc import Iterable
from contextlib import suppress

LISTENER_PORT = 1  # No server wants it, so a target's own can have any other.
DNS_PORT = 53
NOT_REDIRECTED = 1  # The mark of the supervisor's own connections. A target cannot set one.

_RULES = f"""
table inet litmus {{
    set services {{ type inet_service; }}
    chain output {{
        type nat hook output priority -100;
        meta mark {NOT_REDIRECTED} accept
        tcp dport @services redirect to :{LISTENER_PORT}
        tcp dport {DNS_PORT} redirect to :{LISTENER_PORT}
        ip daddr != 127.0.0.0/8 meta l4proto tcp redirect to :{LISTENER_PORT}
        ip6 daddr != ::1 meta l4proto tcp redirect to :{LISTENER_PORT}
    }}
}}
"""

# From linux/rtnetlink.h.
_SET_LINK, _NEW_ROUTE = 19, 24
_REQUEST_WITH_ACK, _CREATE = 0x5, 0x400
_LOCAL_TABLE, _BOOT_PROTOCOL, _HOST_SCOPE, _LOCAL_ROUTE, _OUTPUT_DEVICE = 255, 3, 254, 2, 4
_UP = 1
_LOOPBACK = 1
_ORIGINAL_DESTINATION = 80


def route_everything_here(
    nft: str, service_ports: Iterable[int] = ()
) -> list[socket.AddressFamily]:
    """Returns the address families that this kernel has."""
    _require_isolation()
    _netlink(_SET_LINK, 0, struct.pack("BxHiII", socket.AF_UNSPEC, 0, _LOOPBACK, _UP, _UP))
    families = [socket.AF_INET, *([socket.AF_INET6] if _has_ipv6() else [])]
    for family in families:
        # As `ip route add local default dev lo` does.
        kind = (_LOCAL_TABLE, _BOOT_PROTOCOL, _HOST_SCOPE, _LOCAL_ROUTE)
        route = struct.pack("B3x4B4xHHi", family, *kind, 8, _OUTPUT_DEVICE, _LOOPBACK)
        _netlink(_NEW_ROUTE, _CREATE, route)
    subprocess.run([nft, _RULES + _adding(service_ports)], stdin=subprocess.DEVNULL, check=True)
    # Lets the target ping. Docker's /proc/sys is read-only, and there the engine sets this.
    with suppress(OSError), open("/proc/sys/net/ipv4/ping_group_range", "w") as setting:
        setting.write(f"{os.getgid()} {os.getgid()}")
    return families


def redirect_loopback(nft: str, ports: Iterable[int]) -> None:
    """In place of those redirected so far."""
    rules = f"flush set inet litmus services\n{_adding(ports)}"
    subprocess.run([nft, rules], stdin=subprocess.DEVNULL, check=True)


def _adding(service_ports: Iterable[int]) -> str:
    return "".join(f"add element inet litmus services {{ {port} }}\n" for port in service_ports)


def original_destination(sock: socket.socket) -> tuple[str, int]:
    """The address and port that a redirected connection was meant for."""
    if sock.family == socket.AF_INET:
        raw = sock.getsockopt(socket.IPPROTO_IP, _ORIGINAL_DESTINATION, 16)
        packed = raw[4:8]
    else:
        raw = sock.getsockopt(socket.IPPROTO_IPV6, _ORIGINAL_DESTINATION, 28)
        packed = raw[8:24]
    return socket.inet_ntop(sock.family, packed), int.from_bytes(raw[2:4])


def _require_isolation() -> None:
    """These rules would cut a real machine off, so refuse any namespace that has a route."""
    with open("/proc/self/net/route") as routes:
        if len(routes.readlines()) > 1:
            raise OSError("the supervisor was started outside an empty network namespace")


def _has_ipv6() -> bool:
    try:
        with socket.socket(socket.AF_INET6) as trial:
            trial.bind(("::1", 0))
    except OSError:
        return False
    return True


def _netlink(kind: int, flags: int, body: bytes) -> None:
    header = struct.pack("IHHII", 16 + len(body), kind, _REQUEST_WITH_ACK | flags, 1, 0)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.send(header + body)
        (error,) = struct.unpack_from("i", kernel.recv(4096), 16)
    if error:
        raise OSError(-error, os.strerror(-error))
