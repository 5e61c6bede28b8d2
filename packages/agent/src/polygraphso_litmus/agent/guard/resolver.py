"""The sandbox's name server. It asks no real one, so a lookup carries nothing out."""

import socket
import struct
from collections.abc import Callable
from contextlib import suppress

from polygraphso_litmus.agent.guard.hosts import HostPolicy
from polygraphso_litmus.probes.sandbox.guest.names import question_in

_A, _PTR, _AAAA = 1, 12, 28
_ANSWER, _NO_SUCH_NAME = 0x8180, 0x8183
_MAX_NAMES = 2**16
# Never dialled. They look public so that a server's own check of addresses lets them through.
_PREFIX = bytes([11, 1])


class Resolver:
    """Gives each name an address of its own, so a connection tells which name it is meant for."""

    def __init__(self, policy: HostPolicy, on_refusal: Callable[[str], None]) -> None:
        self._policy = policy
        self._on_refusal = on_refusal
        self._by_name: dict[str, bytes] = {}
        self._by_address: dict[bytes, str] = {}

    def host_at(self, address: str) -> str:
        with suppress(OSError):
            return self._by_address.get(socket.inet_aton(address), address)
        return address

    def answer(self, query: bytes) -> bytes:
        """Empty if this is no query."""
        try:
            labels, kind, end = question_in(query)
        except ValueError:
            return b""
        name = b".".join(labels).lower().decode("latin-1")
        exists = self._policy.admit(name, None) is not None
        if not exists and kind not in (_AAAA, _PTR):  # An A query or a connection reports it.
            self._on_refusal(name)
        address = self._address_of(name) if exists and kind == _A else b""
        flags = _ANSWER if exists else _NO_SUCH_NAME
        header = query[:2] + struct.pack("!5H", flags, 1, bool(address), 0, 0)
        record = struct.pack("!3HIH", 0xC00C, _A, 1, 0, 4) + address if address else b""
        return header + query[12:end] + record

    def _address_of(self, name: str) -> bytes:
        if name not in self._by_name:
            if len(self._by_name) < _MAX_NAMES:
                address = _PREFIX + len(self._by_name).to_bytes(2)
            else:
                address = self._by_name.pop(next(iter(self._by_name)))
            self._by_name[name], self._by_address[address] = address, name
        return self._by_name[name]
