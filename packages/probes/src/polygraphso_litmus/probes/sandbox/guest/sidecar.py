"""The main program of a service's sandbox, which has no network and none of the target's files.

It answers each JSON line on stdin with one on stdout:

1. The service, its program and its seeds. The answer has the `key` of its first files, if it
   has any to make.
2. Those files as a cached `archive`, if there is one. The answer comes once clients can connect,
   with the `archive` if it had to be made.
3. From then on, `logins` to allow. The answer has the `changes` since the last one.
"""

import binascii
import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from .database import FAILURES, Database
from .driver import DATA, DatabaseError, Driver, Login, Peer
from .mongodb import MongoDb
from .mysql import MySql
from .postgresql import PostgreSql
from .redis import Redis
from .services import SERVICES, SOCKETS, find_program, how_to_install

_DRIVERS: dict[str, type[Driver]] = {
    "postgresql": PostgreSql,
    "mysql": MySql,
    "redis": Redis,
    "mongodb": MongoDb,
}


def main() -> None:
    order = _request()
    name, service = order["service"], SERVICES[order["service"]]
    program = order["program"] and find_program(order["program"], os.environ["PATH"])
    driver = _DRIVERS[name](program or service.program)
    _answer(key=_key(driver) if program else None)
    cached = _request()["archive"]
    database = Database(driver, name, order["seeds"])
    if not program:
        advice = how_to_install(service)
        _refuse_all(name, f"The server dialled {service.title}, which is not installed. {advice}")
        return
    try:
        made = _first_files(driver, cached)
        database.start()
    except FAILURES as error:
        _refuse_all(name, f"The sandbox's {service.title} did not start: {error}")
        return
    _listen(name, lambda client: _relay(client, driver, database))
    _answer(archive=made)
    for line in sys.stdin:
        for login in json.loads(line)["logins"] if driver.needs_passwords else ():
            database.prepare(Login(*login))
        _answer(**database.take())


def _request() -> Any:
    return json.loads(sys.stdin.readline() or sys.exit())


def _answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _key(driver: Driver) -> str | None:
    if not (commands := driver.first_commands()):
        return None
    program = os.stat(driver.program)
    return hashlib.sha256(repr((commands, program.st_size, program.st_mtime)).encode()).hexdigest()


def _first_files(driver: Driver, cached: str | None) -> str | None:
    """Returns an archive of them if they are new."""
    os.mkdir(DATA, 0o700)
    if cached:
        with suppress(DatabaseError):  # It is damaged, and is made again.
            _run(["tar", "-xzC", DATA], binascii.a2b_base64(cached))
            return None
        _run(["find", DATA, "-mindepth", "1", "-delete"])
    if not (commands := driver.first_commands()):
        return None
    for command in commands:
        _run(command)
    archive = _run(["tar", "-c", "-I", "gzip -1", "-C", DATA, "."])
    return binascii.b2a_base64(archive, newline=False).decode()


def _run(command: list[str], given: bytes = b"") -> bytes:
    done = subprocess.run(command, input=given, capture_output=True, check=False)
    if done.returncode:
        raise DatabaseError(done.stderr.decode(errors="replace").strip()[-200:])
    return done.stdout


def _refuse_all(name: str, why: str) -> None:
    reason = f"Connection refused: the sandbox has no working {SERVICES[name].title}"
    _listen(name, lambda client: _DRIVERS[name].refuse(client, reason))
    _answer(unseen=[why])
    for _ in sys.stdin:
        _answer()


def _listen(name: str, serve: Callable[[Peer], None]) -> None:
    listener = socket.create_server(f"{SOCKETS}/{name}", family=socket.AF_UNIX, backlog=1024)

    def serve_one(client: Peer) -> None:
        with closing(client), suppress(*FAILURES, ValueError):
            serve(client)

    def accept_all() -> None:
        while True:
            client = Peer(listener.accept()[0])
            with suppress(RuntimeError):  # There is no thread left for it.
                _in_background(serve_one, client)

    _in_background(accept_all)


def _relay(client: Peer, driver: Driver, database: Database) -> None:
    def copy(source: Peer, sink: Peer, changed: Callable[[bytes], bytes]) -> None:
        with suppress(OSError):
            while data := source.sock.recv(2**18):
                database.is_touched = True
                sink.write(changed(data))
        with suppress(OSError):
            sink.sock.shutdown(socket.SHUT_WR)

    with closing(Peer.at(driver.address)) as server:
        server.sock.settimeout(None)
        driver.admit(client, server, database.prepare)
        sending = _in_background(copy, client, server, driver.rewritten)
        copy(server, client, bytes)
        sending.join()


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
