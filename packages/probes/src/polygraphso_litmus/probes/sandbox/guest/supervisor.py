"""The supervisor's main loop, and its protocol with the harness: JSON lines on stdin and stdout.

The first line in describes the world. Every line in, that one too, is answered with a batch of
events. The byte `w` is answered with the target's wait for a CPU instead. The byte `r` starts a
line of reply rules for the fake network, and `l` one of symbolic links to have. `s` starts one
with more ports of services, and the services that are ready, and `h` one with the ports on loopback
at which to answer HTTP. The end of the input ends the supervisor. Unasked, it writes only `!` and a
service's name, when that is first dialled.

One thread reads everything, and the kernel queues a packet or a file event before the call that
caused it returns. So once nothing is left to read, the log holds all that the target has done.
"""

import binascii
import json
import os
import selectors
import sys
from collections.abc import Mapping

from .cpu import CpuWait, numbered_in
from .event_log import EventLog
from .fixtures import write_fixtures
from .network import FakeNetwork
from .programs import Programs
from .routing import route_everything_here
from .script import Script
from .service_routes import USUAL_PORTS, ServiceRoutes
from .watcher import Watcher

_MAX_ROUNDS = 64  # A target that never pauses must not hold the harness up.


def main() -> None:
    """The argument is the path of nft."""
    try:
        families = route_everything_here(sys.argv[1], USUAL_PORTS)
        world = json.loads(sys.stdin.buffer.readline())
        fixtures = _prepare(world["home"], world["files"])
        with open(world["bundle"], "w") as bundle:
            bundle.write(world["certificate"])
        log, selector = EventLog(), selectors.DefaultSelector()
        script = Script(world["pages"], world["replies"])
        routes = ServiceRoutes(sys.argv[1])
        network = FakeNetwork(selector, log, families, script, int(world["secret"], 16), routes)
        watcher = Watcher(log, [world["home"], "/tmp"], fixtures)
        Programs(selector, log)
    except (OSError, ValueError) as error:
        sys.exit(f"supervisor: {error}")
    selector.register(watcher, selectors.EVENT_READ, watcher.read)
    _serve(selector, network, log, script, routes, watcher)


def _prepare(home: str, encoded: Mapping[str, str]) -> dict[str, bytes]:
    """Fill HOME, and return the content of its files by absolute path."""
    files = {name: binascii.a2b_base64(content) for name, content in encoded.items()}
    write_fixtures(home, files)
    owner = os.stat(home)
    if owner.st_uid != os.getuid():
        for folder, _, names in os.walk(home):
            for name in (".", *names):
                os.chown(os.path.join(folder, name), owner.st_uid, owner.st_gid)
    return {os.path.join(home, name): files[name] for name in files if not name.endswith("/")}


def _serve(
    selector: selectors.BaseSelector,
    network: FakeNetwork,
    log: EventLog,
    script: Script,
    routes: ServiceRoutes,
    watcher: Watcher,
) -> None:
    selector.register(sys.stdin, selectors.EVENT_READ)
    cpu = CpuWait()
    request = b"\n"
    while request:
        if request == b"w":
            others = set(numbered_in("/proc")) - {f"/proc/{os.getpid()}"}
            print(json.dumps({"cpuWait": cpu.sample(others)}), flush=True)
        else:
            for _ in range(_MAX_ROUNDS):
                if not _handle(selector.select(0)):
                    break
            if request == b"r":
                script.current = json.loads(_rest_of_line())
            elif request == b"s":
                routes.update(**json.loads(_rest_of_line()))
            elif request == b"h":
                routes.set_web_ports(json.loads(_rest_of_line()))
            elif request == b"l":
                watcher.set_links(json.loads(_rest_of_line()))
            network.report()
            # At a service's port it is we who were refused, in seeking a listener of the target's.
            refused = sorted(log.refused.difference(routes.ports))
            print(json.dumps(log.take() | {"refused": refused}), flush=True)
        _await_harness(selector, network)
        request = os.read(sys.stdin.fileno(), 1)


def _rest_of_line() -> bytes:
    """Unbuffered, because the selector cannot see a request that waits in a buffer."""
    line = bytearray()
    while not line.endswith(b"\n") and (chunk := os.read(sys.stdin.fileno(), 2**16)):
        line += chunk
    return bytes(line)


def _await_harness(selector: selectors.BaseSelector, network: FakeNetwork) -> None:
    ready: list[tuple[selectors.SelectorKey, int]] = []
    while _handle(ready) == len(ready):
        ready = selector.select(network.close_idle())


def _handle(ready: list[tuple[selectors.SelectorKey, int]]) -> int:
    """Returns how many had a handler, which is all but the harness."""
    handlers = [key.data for key, _ in ready if key.data]
    for handler in handlers:
        handler()
    return len(handlers)
