"""MariaDB, for MySQL clients. It has no grant tables, so it takes any user and password."""

import struct
from collections.abc import Callable
from contextlib import closing, suppress

from .driver import DATA, DatabaseError, Driver, Login, Peer, Snapshot
from .services import DATABASE

_WITH_DATABASE, _COMPRESS, _PROTOCOL_41, _SECURE_LOGIN = 0x8, 0x20, 0x200, 0x8000
_MANY_STATEMENTS = 0x30000
_MORE_RESULTS = 0x8
_QUERY = b"\x03"
_OK, _END, _ERROR = 0, 0xFE, 0xFF
_ACCESS_DENIED = 1045
_USER_AT = 32  # In a client's answer to the greeting.
_OPTIONS = (
    *("skip-grant-tables", "skip-networking", "skip-ssl", "secure-file-priv=/dev/shm"),
    *("innodb-buffer-pool-size=16M", "innodb-log-file-size=8M", "innodb-use-native-aio=0"),
    *("innodb-flush-method=fsync", "innodb-stats-persistent=0", "character-set-server=utf8mb4"),
)
_OWN = "NOT IN ('information_schema', 'performance_schema')"
_COLUMNS = f"""
SELECT table_schema, table_name, MD5(GROUP_CONCAT(column_name, column_type, column_key))
FROM information_schema.columns WHERE table_schema {_OWN} GROUP BY 1, 2
"""


class _Session:
    def __init__(self) -> None:
        self._peer = Peer.at(MySql.address)
        _read_packet(self._peer)
        abilities = _PROTOCOL_41 | _SECURE_LOGIN | _MANY_STATEMENTS
        utf8mb4 = 45
        self._peer.write(_packet(1, struct.pack("<IIB23x", abilities, 0, utf8mb4) + b"litmus\0\0"))
        self._next()
        self.query("SET lock_wait_timeout = 1, innodb_lock_wait_timeout = 1, autocommit = 1")

    def query(self, sql: str) -> list[list[str]]:
        self._peer.write(_packet(0, _QUERY + sql.encode()))
        rows, status = [], _MORE_RESULTS
        while status & _MORE_RESULTS:
            if (first := self._next())[0] == _OK:
                status = first[_number(first, _number(first, 1)[1])[1]]
                continue
            while not _is_end(self._next()):  # The columns.
                pass
            while not _is_end(row := self._next()):
                rows.append(_values(row))
            status = row[3]
        return rows

    def close(self) -> None:
        self._peer.close()

    def _next(self) -> bytes:
        packet = _read_packet(self._peer)
        if packet[0] == _ERROR:
            raise DatabaseError(packet[9:].decode(errors="replace"))
        return packet


class MySql(Driver):
    address = "/tmp/mysql.sock"
    _observer: _Session

    def command(self) -> list[str]:
        places = [f"--datadir={DATA}", f"--socket={self.address}"]
        return [self.program, "--no-defaults", *places, *(f"--{it}" for it in _OPTIONS)]

    def connect(self) -> None:
        self._observer = _Session()

    def create(self, login: Login) -> None:
        with suppress(DatabaseError):  # The client will hear why not.
            self._observer.query(f"CREATE DATABASE IF NOT EXISTS {_quoted(login.database)}")

    def run(self, script: str, database: str) -> None:
        with closing(_Session()) as session:
            session.query(f"USE {_quoted(database)}; {script.strip()}")

    def snapshot(self) -> Snapshot:
        query = self._observer.query
        found = {name: "" for (name,) in query(f"SHOW DATABASES WHERE `Database` {_OWN}")}
        for database, table, columns in query(_COLUMNS):
            [[_, checksum]] = query(f"CHECKSUM TABLE {_quoted(database)}.{_quoted(table)}")
            found[f"{database}.{table}"] = columns + checksum
        return found

    def admit(self, client: Peer, server: Peer, prepare: Callable[[Login], None]) -> None:
        greeting = bytearray(_read_packet(server))
        # The abilities follow the version and 13 more bytes. What is sent must stay readable.
        greeting[greeting.index(0, 1) + 14] &= ~_COMPRESS
        client.write(_packet(0, bytes(greeting)))
        answer = bytearray(_read_packet(client))
        with suppress(IndexError, ValueError):
            password_length, at = _number(bytes(answer), answer.index(0, _USER_AT) + 1)
            at += password_length
            if not answer[0] & _WITH_DATABASE:
                answer[0] |= _WITH_DATABASE
                answer.insert(at, 0)
            if not answer[at]:  # It names none, and our own queries name only a table.
                answer[at:at] = DATABASE.encode()
            prepare(Login(answer[at:].partition(b"\0")[0].decode()))
        server.write(_packet(1, bytes(answer)))

    @staticmethod
    def refuse(client: Peer, reason: str) -> None:
        client.write(_packet(0, struct.pack("<BH", _ERROR, _ACCESS_DENIED) + reason.encode()))


def _packet(number: int, body: bytes) -> bytes:
    return len(body).to_bytes(3, "little") + bytes([number]) + body


def _read_packet(peer: Peer) -> bytes:
    return peer.read(int.from_bytes(peer.read(4)[:3], "little"))


def _is_end(packet: bytes) -> bool:
    return packet[0] == _END and len(packet) < 9


def _number(data: bytes, at: int) -> tuple[int, int]:
    """A length-encoded integer, and where it ends. NULL reads as 0."""
    if data[at] < 0xFB:
        return data[at], at + 1
    end = at + 1 + {0xFC: 2, 0xFD: 3, 0xFE: 8}.get(data[at], 0)
    return int.from_bytes(data[at + 1 : end], "little"), end


def _values(row: bytes) -> list[str]:
    values, at = [], 0
    while at < len(row):
        length, at = _number(row, at)
        values.append(row[at : at + length].decode(errors="replace"))
        at += length
    return values


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"
