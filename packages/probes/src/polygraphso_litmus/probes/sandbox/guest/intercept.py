"""Has the supervisor told of every program that this process and its descendants start.

Each launch waits for this module, so it uses `_signal` and `_socket`, which load much faster.
"""

import _signal  # type: ignore[import-not-found]  # It has no stub.
import _socket
import ctypes
import os
import struct
import sys

from .seccomp import INSTRUCTION, LISTENER_ADDRESS, notifying_filter

_SET_FILTER, _NEW_LISTENER = 1, 8
# Does nothing here, but Linux before 5.7 refuses it. Before 5.5, a reported call cannot go ahead.
_TSYNC_ESRCH = 16


def main() -> None:
    """For the namespace sandbox. The arguments are a command that runs bubblewrap and prlimit."""
    report_programs(helpers=2)
    restore_signals()
    os.execve(sys.argv[1], sys.argv[1:], {})


def restore_signals() -> None:
    """Python ignores these, and a program that it executes would inherit that."""
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)


def report_programs(helpers: int) -> None:
    """The next `helpers` programs are the sandbox's own, and the one after is the target."""
    channel = _socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM)
    channel.connect(LISTENER_ADDRESS)
    listener = _new_listener()
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("i", listener))]
    channel.sendmsg([bytes([helpers])], rights if listener >= 0 else [])
    channel.close()


def _new_listener() -> int:
    """Negative if there can be none, as under a container manager that has its own."""
    if not (found := notifying_filter()):
        return -1
    seccomp, program = found
    code = ctypes.create_string_buffer(program)
    where = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(code))
    flags = _NEW_LISTENER | _TSYNC_ESRCH
    listener: int = ctypes.CDLL(None).syscall(seccomp, _SET_FILTER, flags, where)
    return listener
