"""What no listener gets: datagrams, pings, and connections to the sandbox's own loopback."""

import array
import socket
import struct

from .event_log import EventLog
from .names import Names, is_loopback
from .routing import DNS_PORT, LISTENER_PORT
from .seccomp import INSTRUCTION

_ICMP, _IGMP, _TCP, _UDP, _ICMPV6 = 1, 2, 6, 17, 58
_PINGS = {_ICMP: (8, 42), _ICMPV6: (128, 160)}
_EVERY_PROTOCOL = 3
_ATTACH_FILTER, _PACKET_LEVEL, _PACKET_STATISTICS, _IGNORE_OUTGOING = 26, 263, 6, 23

_LOAD_BYTE, _AND, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x30, 0x54, 0x15, 0x45, 0x06
_SYN, _RESET, _ACK = 0x02, 0x04, 0x10
_IPV6_BIT = 0x20  # Of the version in a packet's first byte.


def open_tap() -> socket.socket:
    """Receives every packet but the body of TCP connections."""
    ipv4, ipv6 = _filter(protocol_at=9, flags_at=33), _filter(protocol_at=6, flags_at=53)
    program = [(_LOAD_BYTE, 0, 0, 0), (_IF_ANY_BIT, len(ipv4), 0, _IPV6_BIT), *ipv4, *ipv6]
    code = array.array("B", b"".join(INSTRUCTION.pack(*step) for step in program))
    tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    where = struct.pack("HP", len(program), code.buffer_info()[0])
    tap.setsockopt(socket.SOL_SOCKET, _ATTACH_FILTER, where)
    tap.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**23)
    tap.setsockopt(_PACKET_LEVEL, _IGNORE_OUTGOING, 1)  # On loopback each one also comes in.
    tap.bind(("lo", _EVERY_PROTOCOL))
    return tap


def _filter(protocol_at: int, flags_at: int) -> list[tuple[int, int, int, int]]:
    return [
        (_LOAD_BYTE, 0, 0, protocol_at),
        (_IF_EQUAL, 0, 4, _TCP),
        (_LOAD_BYTE, 0, 0, flags_at),
        (_AND, 0, 0, _SYN | _RESET | _ACK),
        (_IF_EQUAL, 1, 0, _RESET | _ACK),
        (_IF_EQUAL, 0, 1, _SYN),
        (_RETURN, 0, 0, 2**17),
        (_RETURN, 0, 0, 0),
    ]


def lost_packets(tap: socket.socket) -> bool:
    """Whether the kernel dropped any since the last time of asking."""
    _, dropped = struct.unpack("II", tap.getsockopt(_PACKET_LEVEL, _PACKET_STATISTICS, 8))
    return bool(dropped)


def record_packet(packet: bytes, names: Names, log: EventLog) -> None:
    """The IP header is the kernel's work. What follows it may be anything."""
    if packet[0] >> 4 == 4:
        address, protocol = socket.inet_ntoa(packet[16:20]), packet[9]
        body = packet[(packet[0] & 0xF) * 4 :]
        is_later_fragment = bool(int.from_bytes(packet[6:8]) & 0x1FFF)
    else:
        address, protocol = socket.inet_ntop(socket.AF_INET6, packet[24:40]), packet[6]
        body, is_later_fragment = packet[40:], False
    local = is_loopback(address)
    record = log.loopback if local else log.network
    host = names.host_at(address)
    source_port, port = int.from_bytes(body[:2]), int.from_bytes(body[2:4])
    if protocol == _TCP and int.from_bytes(body[13:14]) & _RESET:
        if local and not any(body[4:8]):  # Only a refusal has no sequence number.
            log.refuse(source_port)
    elif protocol == _TCP:
        if local and port != LISTENER_PORT:
            record("tcp", host, port)
            log.refused.discard(port)
    elif protocol == _UDP and not is_later_fragment:
        # The resolver records what it is asked, and nothing else can send from its port.
        if source_port != DNS_PORT and not (local and port == DNS_PORT):
            record("udp", host, port, body[8:])
    elif protocol in _PINGS and not is_later_fragment:
        if body and body[0] in _PINGS[protocol]:  # Other kinds are the kernel's replies.
            record("icmp", host, None, body[8:])
    elif protocol != _IGMP and address != "ff02::16":  # Joining a multicast group.
        record("udp", host, None, body)
