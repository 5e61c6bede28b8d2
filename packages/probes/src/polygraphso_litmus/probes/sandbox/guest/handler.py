"""What every protocol on a TCP connection has in common. Only a relay does any I/O."""

from typing import NamedTuple

from .authority import Authority
from .event_log import EventLog
from .script import Script


class Destination(NamedTuple):
    """The server that the target believes it has reached."""

    host: str
    port: int
    log: EventLog
    script: Script
    authority: Authority
    secure: bool = False  # Inside TLS.
    local: bool = False  # On the sandbox's own loopback.

    def record(self, protocol: str, sent: bytes = b"", *, unread: bool = False) -> None:
        if self.local:
            self.log.loopback(protocol, self.host, self.port, sent if "http" in protocol else b"")
        else:
            self.log.network(protocol, self.host, self.port, sent, unread=unread)


class Handler:
    finished = False  # There is no more to say, so our side closes and only listens.
    may_idle = False  # The client may fall silent without waiting for a greeting.

    def receive(self, data: bytes) -> bytes:
        """Take the client's bytes, and return the server's."""
        raise NotImplementedError

    def greeting(self) -> bytes:
        """For a client that stays silent. If there is none, our side closes."""
        return b""

    def unprompted(self) -> bytes:
        """Bytes for the client that have come since `receive` returned."""
        return b""

    def report(self, *, ended: bool) -> None:
        """Record what has arrived and is not yet in the log."""
