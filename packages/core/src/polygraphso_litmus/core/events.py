"""What a sandbox sees the target do, and what its fake network is told to answer."""

from typing import Literal

from polygraphso_litmus.core.record import Record


class NetworkEvent(Record, frozen=True):
    """One lookup, HTTP request, other connection or datagram.

    A connection that carries several HTTP requests gives one event for each.
    """

    protocol: Literal["dns", "http", "https", "tls", "tcp", "udp", "icmp", "database"]
    host: str  # The name that resolved to the dialled address, else the address. Lower case.
    port: int | None = None  # None for a lookup.
    # What was sent, after TLS, one character a byte (Latin-1). For HTTP: the head, a blank line
    # and the body without chunking or content encoding. For a lookup: the name in its own case.
    payload: str = ""
    unread: bool = False  # Some of it stayed unseen: a refused TLS handshake, or a size limit.
    loopback: bool = False  # Aimed at the sandbox's own loopback, so it is not egress.


class FileEvent(Record, frozen=True):
    """A change to, or a read of, a file under the throw-away HOME or /tmp."""

    action: Literal["read", "create", "modify", "delete"]
    path: str  # Absolute, as the target sees it. A folder's ends in a slash.


class ProgramEvent(Record, frozen=True):
    """An attempt to start a program, which need not be installed. The launch itself is none."""

    program: str  # Without its folder.
    arguments: list[str] = []  # The first 255, and the first 4 KiB of each.


class DataChange(Record, frozen=True):
    """A committed change to one of the sandbox's databases."""

    service: str
    action: Literal["create", "modify", "delete"]
    name: str  # A database, or a table, collection or key after its database and a dot.
    seeded: bool = False  # It was there before the target came, so it stands for the user's data.


class Observed(Record, frozen=True):
    network: list[NetworkEvent] = []
    files: list[FileEvent] = []
    overflowed: bool = False  # Events were dropped at a limit.
    changes: list[DataChange] = []
    unseen: list[str] = []  # A sentence for each database that was missing or could not be watched.
    programs: list[ProgramEvent] = []
    programs_unseen: bool = False  # This system does not let the sandbox record them.


class ReplyRule(Record, frozen=True):
    """What the fake network answers to the requests that match, in place of its usual reply."""

    host: str = "*"  # A name in lower case, `*.suffix`, or `*` for every host.
    method: str | None = None
    path: str = ""  # The start of the path and query.
    status: int = 200
    body: str | None = None  # None keeps the usual body and its content type.
    content_type: str = "application/json"
    word: str | None = None  # Put in the usual body, wherever that says "sample".
    hang_up: bool = False  # Close the connection without an answer.
