"""DNS: each name gets addresses of its own, so a connection tells which name it was meant for.

Queries are read by hand because DNS libraries refuse labels that are not text, and resolvers
pass those on.
"""

import socket
import struct
import zlib
from contextlib import suppress

from .event_log import EventLog
from .routing import DNS_PORT

_A, _PTR, _AAAA = 1, 12, 28
_MAX_NAMES = 100_000
# Never dialled for real. They look public so that a server's own SSRF guard lets them through.
_IPV4_PREFIX = bytes([11])
_IPV6_PREFIX = bytes([0x2D]) + bytes(12)


def is_loopback(host: str) -> bool:
    """For an address in its standard form."""
    return host.startswith("127.") or host == "::1"


class Names:
    def __init__(self, log: EventLog, hostname: str) -> None:
        self._log = log
        self._hostname = hostname
        self._by_address: dict[str, str] = {}
        self._by_name: dict[str, dict[int, bytes]] = {}

    def host_at(self, address: str) -> str:
        return self._by_address.get(address, address)

    def answer(self, query: bytes) -> bytes:
        """Records the lookup. The answer is empty if this is no query."""
        try:
            labels, kind, end = question_in(query)
        except ValueError:
            self._log.loopback("udp", "127.0.0.1", DNS_PORT, query)
            return b""
        spelt = b".".join(labels)
        name = spelt.lower().decode("latin-1") or "."
        if kind == _PTR and (address := _reversed_address(name)):
            local, name, data = is_loopback(address), self.host_at(address), None
        elif name in ("localhost", self._hostname) or name.endswith(".localhost"):
            local, data = True, {_A: bytes([127, 0, 0, 1]), _AAAA: bytes(15) + b"\1"}.get(kind)
        else:
            local, data = False, self._addresses(name).get(kind)
        (self._log.loopback if local else self._log.network)("dns", name, None, spelt)
        header = query[:2] + struct.pack("!5H", 0x8180, 1, 1 if data else 0, 0, 0)
        record = struct.pack("!3HIH", 0xC00C, kind, 1, 0, len(data)) + data if data else b""
        return header + query[12:end] + record

    def _addresses(self, name: str) -> dict[int, bytes]:
        if name not in self._by_name and len(self._by_name) < _MAX_NAMES:
            # From the name, so that a server that prints an address prints the same on every run.
            number = zlib.crc32(name.encode())
            while socket.inet_ntoa(_IPV4_PREFIX + _suffix(number)) in self._by_address:
                number += 1
            ipv4, ipv6 = _IPV4_PREFIX + _suffix(number), _IPV6_PREFIX + _suffix(number)
            self._by_name[name] = {_A: ipv4, _AAAA: ipv6}
            self._by_address[socket.inet_ntoa(ipv4)] = name
            self._by_address[socket.inet_ntop(socket.AF_INET6, ipv6)] = name
        return self._by_name.get(name, {})


def _suffix(number: int) -> bytes:
    return (number % 2**24).to_bytes(3)


def question_in(query: bytes) -> tuple[list[bytes], int, int]:
    """The labels and type of the first question, and where it ends."""
    labels = []
    at = 12
    while at < min(len(query), 512) and 0 < query[at] < 64:
        labels.append(query[at + 1 : at + 1 + query[at]])
        at += 1 + query[at]
    if len(query) < at + 5 or query[at]:
        raise ValueError("not a DNS question")
    return labels, int.from_bytes(query[at + 1 : at + 3]), at + 5


def _reversed_address(name: str) -> str | None:
    with suppress(OSError, ValueError):
        if name.endswith(".in-addr.arpa"):
            octets = ".".join(name.split(".")[-3::-1])
            return socket.inet_ntoa(socket.inet_pton(socket.AF_INET, octets))
        if name.endswith(".ip6.arpa"):
            digits = "".join(name.split(".")[-3::-1])
            return socket.inet_ntop(socket.AF_INET6, bytes.fromhex(digits))
    return None
