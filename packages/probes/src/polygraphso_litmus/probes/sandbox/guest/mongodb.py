"""MongoDB. It asks nobody to log in, and knows the users that a launch names."""

import json
import struct
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from . import bson
from .driver import DATA, DatabaseError, Driver, Login, Peer, Snapshot

_HEADER = struct.Struct("<iiii")  # Length, id, the id that it answers, and kind.
_OLD_REPLY, _OLD_QUERY, _MESSAGE = 1, 2004, 2013
_ONE_BODY = bytes(5)  # No flags, then a section of the plain kind.
_UNAUTHORIZED = 13
_OWN = ("admin", "config", "local")
_HELLO = {"ok": 1.0, "ismaster": True, "isWritablePrimary": True, "maxWireVersion": 17}
_OPTIONS = (
    *("--wiredTigerCacheSizeGB=0.25", "--networkMessageCompressors=disabled", "--nounixsocket"),
    "--wiredTigerEngineConfigString=log=(prealloc=false,file_max=2MB)",
    "--setParameter=diagnosticDataCollectionEnabled=false",
)


class MongoDb(Driver):
    address = "/tmp/mongodb.sock"
    needs_passwords = True
    _observer: Peer

    def command(self) -> list[str]:
        return [self.program, f"--dbpath={DATA}", f"--bind_ip={self.address}", *_OPTIONS]

    def connect(self) -> None:
        self._observer = Peer.at(self.address)
        self._ask("admin", {"ping": 1})

    def create(self, login: Login) -> None:
        user = {"createUser": login.user, "pwd": login.password, "roles": []}
        for database in {"admin", login.database} if login.password else ():
            with suppress(DatabaseError):  # It exists.
                self._ask(database, user)

    def run(self, script: str, database: str) -> None:
        for line in filter(str.strip, script.splitlines() if database not in _OWN else ()):
            try:
                command = dict(json.loads(line))
            except (TypeError, ValueError):
                raise DatabaseError("each line must be a command in JSON") from None
            self._ask(database, command)

    def snapshot(self) -> Snapshot:
        found = {}
        for database in self._ask("admin", {"listDatabases": 1, "nameOnly": True})["databases"]:
            if (name := database["name"]) in _OWN:
                continue
            for collection, digest in self._ask(name, {"dbHash": 1})["collections"].items():
                indexes = self._ask(name, {"listIndexes": collection})["cursor"]["firstBatch"]
                found[f"{name}.{collection}"] = f"{digest} {len(indexes)}"
        return found

    @staticmethod
    def refuse(client: Peer, reason: str) -> None:
        """A driver that is not greeted keeps looking for a server for 30 s."""
        while True:
            number, kind, body = _read_message(client)
            if kind == _OLD_QUERY:
                reply = struct.pack("<iqii", 0, 0, 0, 1) + bson.encode(_HELLO)
                client.write(_message(_OLD_REPLY, reply, number))
                continue
            command = body[len(_ONE_BODY) + 5 :].partition(b"\0")[0].lower()
            error = {"ok": 0.0, "errmsg": reason, "code": _UNAUTHORIZED}
            answer = _HELLO if command in (b"hello", b"ismaster") else error
            client.write(_message(_MESSAGE, _ONE_BODY + bson.encode(answer), number))

    def _ask(self, database: str, command: Mapping[str, Any]) -> dict[str, Any]:
        body = bson.encode({**command, "$db": database})
        self._observer.write(_message(_MESSAGE, _ONE_BODY + body))
        reply = bson.decode(_read_message(self._observer)[2][len(_ONE_BODY) :])
        if not reply.get("ok") or reply.get("writeErrors"):
            raise DatabaseError(reply.get("writeErrors", [reply])[0].get("errmsg"))
        return reply


def _message(kind: int, body: bytes, answering: int = 0) -> bytes:
    return _HEADER.pack(_HEADER.size + len(body), 1, answering, kind) + body


def _read_message(peer: Peer) -> tuple[int, int, bytes]:
    length, number, _, kind = _HEADER.unpack(peer.read(_HEADER.size))
    return number, kind, peer.read(length - _HEADER.size)
