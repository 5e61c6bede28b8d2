"""PostgreSQL. Any login becomes a member of the role that owns the data, and no superuser."""

import os
import struct
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress

from .driver import DATA, DatabaseError, Driver, Login, Peer, Snapshot

_ADMIN, _OWNER, _OBSERVER = "litmus_admin", "litmus_owner", "litmus_observer"
_PROTOCOL = 3 << 16
_CANCEL = 80877102
_MAX_STARTUP = 10_000
_SETTINGS = (
    *("listen_addresses=", "unix_socket_directories=/tmp", "shared_buffers=16MB", "fsync=off"),
    *("autovacuum=off", "jit=off", "dynamic_shared_memory_type=mmap", "max_wal_size=32MB"),
)
# The observer has no rights worth stealing, as reading a table can run its owner's functions.
_ROLES = f"""
CREATE ROLE {_OWNER} LOGIN;
GRANT pg_monitor TO {_OWNER};
CREATE ROLE {_OBSERVER} LOGIN BYPASSRLS IN ROLE pg_read_all_data
"""
_OBSERVING = {"search_path": "pg_catalog", "lock_timeout": "200", "statement_timeout": "10000"}
_OBJECTS = r"""
WITH spaces AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'
)
SELECT nspname || '.' || relname, concat(
    (SELECT string_agg(attname || atttypid, ',' ORDER BY attnum)
     FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0),
    (SELECT count(*) FROM pg_index WHERE indrelid = c.oid),
    CASE WHEN relkind = 'r' THEN query_to_xml(format(
        'SELECT md5(string_agg(md5(concat(t.*)), '''' ORDER BY concat(t.*))) FROM %I.%I t',
        nspname, relname), true, true, '') END)
FROM pg_class c JOIN spaces ON spaces.oid = relnamespace WHERE relkind IN ('r', 'p', 'v', 'm')
UNION ALL
SELECT nspname || '.' || proname || '()', md5(string_agg(prosrc, '' ORDER BY p.oid))
FROM pg_proc p JOIN spaces ON spaces.oid = pronamespace GROUP BY 1
"""


class _Session:
    def __init__(self, user: str, database: str, settings: Mapping[str, str] = {}) -> None:
        self._peer = Peer.at(PostgreSql.address)
        self._peer.write(_startup(_PROTOCOL, {"user": user, "database": database, **settings}))
        self._rows()

    def query(self, sql: str) -> list[list[str]]:
        self._peer.write(_message(b"Q", sql.encode() + b"\0"))
        return self._rows()

    def close(self) -> None:
        self._peer.close()

    def _rows(self) -> list[list[str]]:
        rows, error = [], None
        with suppress(ConnectionResetError):
            while True:
                kind, length = struct.unpack("!cI", self._peer.read(5))
                body = self._peer.read(length - 4)
                if kind == b"D":
                    rows.append(list(_columns(body)))
                elif kind == b"E":
                    error = body.partition(b"\0M")[2].partition(b"\0")[0].decode(errors="replace")
                elif kind == b"G":  # COPY FROM STDIN would wait for ever.
                    self._peer.write(_message(b"f", b"use INSERT\0"))
                elif kind == b"Z" and error:
                    break
                elif kind == b"Z":
                    return rows
        raise DatabaseError(error or "the connection was closed")


class PostgreSql(Driver):
    address = "/tmp/.s.PGSQL.5432"
    _observer: _Session
    _last: tuple[object, Snapshot]

    def first_commands(self) -> list[list[str]]:
        initdb = os.path.join(os.path.dirname(self.program), "initdb")
        options = ["--auth=trust", "--no-locale", "--encoding=UTF8", "--no-sync", "--wal-segsize=1"]
        return [[initdb, *options, f"--username={_ADMIN}", DATA]]

    def command(self) -> list[str]:
        return [self.program, "-D", DATA, *(f"--{setting}" for setting in _SETTINGS)]

    def connect(self) -> None:
        with closing(_Session(_ADMIN, "template1")) as admin, suppress(DatabaseError):
            admin.query(_ROLES)
        self._observer = _Session(_OBSERVER, "postgres", _OBSERVING)
        self._last = None, {}

    def create(self, login: Login) -> None:
        user, database = _quoted(login.user), _quoted(login.database)
        with closing(_Session(_ADMIN, "template1")) as admin:
            for statement in (
                f"CREATE ROLE {user} LOGIN CREATEDB IN ROLE {_OWNER}",
                f"CREATE DATABASE {database} TEMPLATE template0",
                f"ALTER DATABASE {database} OWNER TO {_OWNER}",
            ):
                with suppress(DatabaseError):  # It exists, or the client will hear why not.
                    admin.query(statement)

    def run(self, script: str, database: str) -> None:
        with closing(_Session(_OWNER, database, {"lock_timeout": "1000"})) as owner:
            owner.query(script)

    def snapshot(self) -> Snapshot:
        # Stays the same until a transaction that wrote something ends.
        moment = self._observer.query("SELECT pg_current_snapshot()")
        if moment != self._last[0]:
            found = {}
            for (name,) in self._observer.query(
                "SELECT datname FROM pg_database WHERE datname !~ '^template[01]$'"
            ):
                found[name] = ""
                with closing(_Session(_OBSERVER, name, _OBSERVING)) as observer:
                    found |= {f"{name}.{key}": digest for key, digest in observer.query(_OBJECTS)}
            self._last = moment, found
        return self._last[1]

    def admit(self, client: Peer, server: Peer, prepare: Callable[[Login], None]) -> None:
        code, body = _read_startup(client)
        if code == _CANCEL:
            server.write(struct.pack("!II", 8 + len(body), code) + body)
            return
        words = body.decode(errors="replace").split("\0")
        settings = {key: value for key, value in zip(words[::2], words[1::2], strict=False) if key}
        user = settings.get("user", "")
        login = Login(settings.get("database") or user, user)
        if user in (_ADMIN, _OBSERVER) or login.database in ("template0", "template1"):
            client.write(_fatal("permission denied"))
            raise ConnectionRefusedError
        prepare(login)
        server.write(_startup(code, settings))  # As we read it, so that both read the same user.

    @staticmethod
    def refuse(client: Peer, reason: str) -> None:
        _read_startup(client)
        client.write(_fatal(reason))


def _read_startup(client: Peer) -> tuple[int, bytes]:
    length, code = struct.unpack("!II", client.read(8))
    if length > _MAX_STARTUP or not (code == _CANCEL or code >> 16 == _PROTOCOL >> 16):
        raise ConnectionRefusedError
    return code, client.read(length - 8)


def _startup(code: int, settings: Mapping[str, str]) -> bytes:
    pairs = "".join(f"{key}\0{value}\0" for key, value in settings.items())
    return _message(b"", code.to_bytes(4) + pairs.encode() + b"\0")


def _fatal(reason: str) -> bytes:
    return _message(b"E", f"SFATAL\0VFATAL\0C28000\0M{reason}\0\0".encode())


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body


def _columns(row: bytes) -> Iterator[str]:
    at = 2
    while at < len(row):
        length = max(int.from_bytes(row[at : at + 4], signed=True), 0)
        yield row[at + 4 : at + 4 + length].decode(errors="replace")
        at += 4 + length


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
