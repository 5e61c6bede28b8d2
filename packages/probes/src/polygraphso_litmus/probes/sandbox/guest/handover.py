"""Opens a sandbox's resolver and listeners, hands them to the process outside, and ends.

A socket stays in the network namespace where it was made. So whoever holds these answers the
sandbox's lookups and connections, and the sandbox still has no route out.
"""

import socket
import sys

from .network import open_listener, open_resolver
from .routing import LISTENER_PORT, route_everything_here


def main() -> None:
    """The arguments are the path of nft, a Unix socket's descriptor, and ports on loopback."""
    nft, descriptor, *ports = sys.argv[1:]
    try:
        sockets = []
        for family in route_everything_here(nft):
            sockets.append(open_resolver(family))
            sockets += [open_listener(family, port) for port in (LISTENER_PORT, *map(int, ports))]
        with socket.socket(fileno=int(descriptor)) as outside:
            socket.send_fds(outside, [b"."], [sock.fileno() for sock in sockets])
    except OSError as error:
        sys.exit(f"handover: {error}")
