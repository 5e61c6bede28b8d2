"""What every protocol on a TCP connection has in common. None of them does any I/O."""

from collections.abc import Mapping
from typing import NamedTuple

from .authority import Authority
from .journal import Journal


class Peer(NamedTuple):
    """The server that the target believes it has reached."""

    host: str
    port: int
    journal: Journal
    pages: Mapping[str, str]
    authority: Authority
    secure: bool = False  # Inside TLS.


class Dialogue:
    finished = False  # There is no more to say, so the sink closes its side and only listens.
    patient = False  # The client may fall silent without waiting for the sink to speak.

    def receive(self, data: bytes) -> bytes:
        """Take the client's bytes, and return the server's."""
        raise NotImplementedError

    def report(self, *, ended: bool) -> None:
        """Record what has arrived and is not yet in the journal."""
