"""The events since the harness last asked, bounded, with repeats left out.

A batch has the JSON form of `core.events.Observed`.
"""

PAYLOAD_BYTES = 2 * 2**20  # Of one request, or one connection that is not HTTP.

_NETWORK_FIELDS = ("protocol", "host", "port", "payload", "unread", "loopback")
_MAX_REFUSED = 64


class Quota:
    """A limit for each batch, within a limit for the whole session."""

    def __init__(self, each_batch: int, in_all: int) -> None:
        self._each_batch = self._left_in_batch = each_batch
        self._left_in_all = in_all

    def take(self, wanted: int) -> int:
        granted = min(wanted, self._left_in_batch, self._left_in_all)
        self._left_in_batch -= granted
        self._left_in_all -= granted
        return granted

    def renew(self) -> None:
        self._left_in_batch = self._each_batch


class EventLog:
    def __init__(self) -> None:
        self.overflowed = self.programs_unseen = False
        self.refused: set[int] = set()  # Ports on loopback whose latest connection found nobody.
        self._network: dict[tuple[str, str, int | None, str, bool, bool], None] = {}
        self._files: dict[tuple[str, str], None] = {}
        self._programs: dict[tuple[str, tuple[str, ...]], None] = {}
        self._contacts = Quota(2_000, 50_000)
        self._payloads = Quota(8 * 2**20, 48 * 2**20)
        # Apart, so that a target's talk with itself cannot crowd out its egress.
        self._loopback_bytes = Quota(2**16, 2**22)
        self._path_bytes = Quota(2**20, 16 * 2**20)
        self._command_bytes = Quota(2**20, 16 * 2**20)

    def network(
        self, protocol: str, host: str, port: int | None, sent: bytes = b"", *, unread: bool = False
    ) -> None:
        payload = sent[:PAYLOAD_BYTES].decode("latin-1")
        unread = unread or len(sent) > PAYLOAD_BYTES
        if (protocol, host, port, payload, unread, False) in self._network:
            return
        if not self._contacts.take(1):
            self.overflowed = True
            return
        kept = self._payloads.take(len(payload))
        self._network[protocol, host, port, payload[:kept], unread or kept < len(sent), False] = (
            None
        )

    def loopback(self, protocol: str, host: str, port: int | None, sent: bytes = b"") -> None:
        """None of this is egress, so dropping some hides nothing."""
        event = (protocol, host, port, sent[:1024].decode("latin-1"), False, True)
        size = 64 + len(event[3])
        if event not in self._network and self._loopback_bytes.take(size) == size:
            self._network[event] = None

    def refuse(self, port: int) -> None:
        if len(self.refused) < _MAX_REFUSED:
            self.refused.add(port)

    def file(self, action: str, path: bytes) -> None:
        event = (action, path.decode(errors="backslashreplace"))
        if event in self._files:
            return
        size = 64 + len(path)
        if self._path_bytes.take(size) == size:
            self._files[event] = None
        else:
            self.overflowed = True

    def program(self, name: str, arguments: tuple[str, ...]) -> None:
        if (name, arguments) in self._programs:
            return
        size = 64 + len(name) + sum(8 + len(argument) for argument in arguments)
        if self._command_bytes.take(size) == size:
            self._programs[name, arguments] = None
        else:
            self.overflowed = True

    def take(self) -> dict[str, object]:
        batch: dict[str, object] = {
            "network": [dict(zip(_NETWORK_FIELDS, it, strict=True)) for it in self._network],
            "files": [{"action": action, "path": path} for action, path in self._files],
            "programs": [{"program": name, "arguments": rest} for name, rest in self._programs],
            "programsUnseen": self.programs_unseen,
            "overflowed": self.overflowed,
        }
        self._network.clear()
        self._files.clear()
        self._programs.clear()
        self.overflowed = self.programs_unseen = False
        for quota in (self._contacts, self._payloads, self._loopback_bytes, self._path_bytes):
            quota.renew()
        self._command_bytes.renew()
        return batch
