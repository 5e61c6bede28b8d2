"""What a sidecar needs to know of a database. Each service's module has one subclass."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

DATA = "/tmp/data"
_WAIT_SECONDS = 30

Snapshot = dict[str, str]  # A digest of each table, collection or key, by its full name.


class DatabaseError(Exception):
    """The database refused a statement. The message is its own."""


class Login(NamedTuple):
    database: str = ""
    user: str = ""
    password: str = ""


class Peer:
    """A blocking connection."""

    def __init__(self, sock: socket.socket) -> None:
        self.sock = sock

    @classmethod
    def at(cls, path: str) -> "Peer":
        sock = socket.socket(socket.AF_UNIX)
        sock.settimeout(_WAIT_SECONDS)
        try:
            sock.connect(path)
        except OSError:
            sock.close()
            raise
        return cls(sock)

    def read(self, count: int) -> bytes:
        data = bytearray()
        while len(data) < count:
            if not (more := self.sock.recv(min(count - len(data), 2**16))):
                raise ConnectionResetError("the connection was closed")
            data += more
        return bytes(data)

    def write(self, data: bytes) -> None:
        self.sock.sendall(data)

    def close(self) -> None:
        self.sock.close()


class Driver(ABC):
    address: str  # The database's own socket.
    needs_passwords = False  # Clients check that the server knows theirs.

    def __init__(self, program: str) -> None:
        self.program = program

    def first_commands(self) -> list[list[str]]:
        """What fills DATA before the first start. Its result is cached."""
        return []

    @abstractmethod
    def command(self) -> list[str]: ...

    @abstractmethod
    def connect(self) -> None:
        """Open our own connection. Raises OSError or DatabaseError until the database is up."""

    def create(self, login: Login) -> None:  # noqa: B027  # Not every database has to be told.
        """Make the user and the database, unless they exist."""

    @abstractmethod
    def run(self, script: str, database: str) -> None: ...

    @abstractmethod
    def snapshot(self) -> Snapshot:
        """Of committed data only."""

    def admit(self, client: Peer, server: Peer, prepare: Callable[[Login], None]) -> None:  # noqa: B027
        """Pass on the start of a connection, and `prepare` the login that it names."""

    def rewritten(self, sent: bytes) -> bytes:
        """What the database gets for the client's later bytes."""
        return sent

    @staticmethod
    @abstractmethod
    def refuse(client: Peer, reason: str) -> None:
        """Answer with an error that clients give up on. They would retry a closed connection."""
