"""The sink's main loop, and its protocol with the harness: JSON lines on stdin and stdout.

The first line in describes the world. Every line in, that one too, is answered with a batch of
events. The byte `w` is answered with the target's wait for a CPU instead. The end of the input
ends the sink.

One thread reads everything, and the kernel queues a packet or a file event before the call that
caused it returns. So once nothing is left to read, the journal holds all that the target has done.
"""

import binascii
import json
import os
import selectors
import sys
from collections.abc import Mapping

from .cpu import CpuWait, processes_in
from .furnish import furnish
from .journal import Journal
from .network import Network
from .seal import seal
from .watcher import Watcher

_MAX_ROUNDS = 64  # A target that never pauses must not hold the harness up.


def main() -> None:
    """The argument is the path of nft."""
    try:
        families = seal(sys.argv[1])
        world = json.loads(sys.stdin.buffer.readline())
        furnished = _prepare(world["home"], world["files"])
        with open(world["bundle"], "w") as bundle:
            bundle.write(world["certificate"])
        journal, selector = Journal(), selectors.DefaultSelector()
        network = Network(selector, journal, families, world["pages"], int(world["secret"], 16))
        watcher = Watcher(journal, [world["home"], "/tmp"], furnished)
    except (OSError, ValueError) as error:
        sys.exit(f"sink: {error}")
    selector.register(watcher, selectors.EVENT_READ, watcher.read)
    _serve(selector, network, journal)


def _prepare(home: str, encoded: Mapping[str, str]) -> dict[str, bytes]:
    """Furnish HOME, and return the content of its files by absolute path."""
    files = {name: binascii.a2b_base64(content) for name, content in encoded.items()}
    furnish(home, files)
    owner = os.stat(home)
    if owner.st_uid != os.getuid():
        for folder, _, names in os.walk(home):
            for name in (".", *names):
                os.chown(os.path.join(folder, name), owner.st_uid, owner.st_gid)
    return {os.path.join(home, name): files[name] for name in files if not name.endswith("/")}


def _serve(selector: selectors.BaseSelector, network: Network, journal: Journal) -> None:
    selector.register(sys.stdin, selectors.EVENT_READ)
    cpu = CpuWait()
    request = b"\n"
    while request:
        if request == b"w":
            others = set(processes_in("/proc")) - {f"/proc/{os.getpid()}"}
            print(json.dumps({"cpuWait": cpu.sample(others)}), flush=True)
        else:
            for _ in range(_MAX_ROUNDS):
                if not _handle(selector.select(0)):
                    break
            network.report()
            print(json.dumps(journal.take()), flush=True)
        _await_harness(selector, network)
        request = os.read(sys.stdin.fileno(), 1)


def _await_harness(selector: selectors.BaseSelector, network: Network) -> None:
    ready: list[tuple[selectors.SelectorKey, int]] = []
    while _handle(ready) == len(ready):
        ready = selector.select(network.tend())


def _handle(ready: list[tuple[selectors.SelectorKey, int]]) -> int:
    """Returns how many had a handler, which is all but the harness."""
    handlers = [key.data for key, _ in ready if key.data]
    for handler in handlers:
        handler()
    return len(handlers)
