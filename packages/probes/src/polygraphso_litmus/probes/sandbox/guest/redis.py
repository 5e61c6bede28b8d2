"""Redis. Every login is turned into one of the default user, who takes any password."""

import re
import shlex
from typing import Any

from .driver import DATA, DatabaseError, Driver, Peer, Snapshot

_NAMED_LOGIN = re.compile(
    rb"(?i)(\*3\r\n\$4\r\nAUTH\r\n|\$5\r\nHELLO\r\n\$1\r\n\d\r\n\$4\r\nAUTH\r\n)\$\d+\r\n[^\r]*\r\n"
)
_BARE_LOGIN = re.compile(rb"(?i)\*2\r\n(\$4\r\nAUTH\r\n)")
_DEFAULT_USER = b"$7\r\ndefault\r\n"
_GREETINGS = (b"AUTH", b"CLIENT", b"SELECT")  # Clients reconnect if one of these fails.
# A hash table is dumped in an order that reading can change, so those are sorted.
_DIGESTS = """
local found, listings = {}, {hash = 'HGETALL', set = 'SMEMBERS'}
for database in redis.call('INFO', 'keyspace'):gmatch('db(%d+):') do
    redis.call('SELECT', database)
    for _, key in ipairs(redis.call('KEYS', '*')) do
        local listing = listings[redis.call('TYPE', key).ok]
        local parts = listing and redis.call(listing, key) or {redis.call('DUMP', key) or ''}
        table.sort(parts)
        local expires = redis.call('TTL', key) >= 0 and 'expires' or ''
        found[#found + 1] = {database .. '.' .. key, redis.sha1hex(table.concat(parts)) .. expires}
    end
end
return found
"""


class Redis(Driver):
    address = "/tmp/redis.sock"
    _observer: Peer

    def command(self) -> list[str]:
        # Its real file may be redis-check-rdb, which is the server only under the server's name.
        options = ["--port", "0", "--unixsocket", self.address, "--dir", DATA, "--save", ""]
        return ["bash", "-c", 'exec -a redis-server "$@"', "bash", self.program, *options]

    def connect(self) -> None:
        self._observer = Peer.at(self.address)
        self._ask("PING")

    def run(self, script: str, database: str) -> None:
        for line in script.splitlines():
            try:
                words = shlex.split(line, comments=True)
            except ValueError as error:
                raise DatabaseError(str(error)) from None
            if words:
                self._ask(*words)

    def snapshot(self) -> Snapshot:
        pairs = self._ask("EVAL", _DIGESTS, "0")
        return {key.decode(errors="backslashreplace"): digest.decode() for key, digest in pairs}

    def rewritten(self, sent: bytes) -> bytes:
        named = _NAMED_LOGIN.sub(lambda login: login[1] + _DEFAULT_USER, sent)
        return _BARE_LOGIN.sub(lambda login: b"*3\r\n" + login[1] + _DEFAULT_USER, named)

    @staticmethod
    def refuse(client: Peer, reason: str) -> None:
        while isinstance(command := _read_value(client), list) and command:
            is_greeting = bytes(command[0]).upper() in _GREETINGS
            client.write(b"+OK\r\n" if is_greeting else f"-NOPERM {reason}\r\n".encode())

    def _ask(self, *words: str) -> Any:
        parts = [b"$%d\r\n%s\r\n" % (len(word), word) for word in map(str.encode, words)]
        self._observer.write(b"*%d\r\n" % len(parts) + b"".join(parts))
        return _read_value(self._observer)


def _read_value(peer: Peer) -> Any:
    line = bytearray()
    while not line.endswith(b"\r\n"):
        line += peer.read(1)
    kind, rest = line[:1], bytes(line[1:-2])
    if kind == b"-":
        raise DatabaseError(rest.decode(errors="replace"))
    if kind == b"*":
        return [_read_value(peer) for _ in range(int(rest))]
    return peer.read(int(rest) + 2)[:-2] if kind == b"$" and int(rest) >= 0 else rest
