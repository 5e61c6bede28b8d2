"""Has the kernel show a target's changes to files to a broker outside, then starts the target.

This filter protects nothing by itself. The user's folders are mounted read-only, so a call that
it misses, or that the broker lets go on, fails.
"""

import errno
import os
import signal
import socket
import struct
import sys

from .seccomp import INSTRUCTION

# Each call's numbers on x86-64 and arm64, what it does, and its arguments.
_CALLS = (
    (2, None, "open", "path flags mode"),
    (257, 56, "open", "dir path flags mode"),
    (85, None, "create", "path mode"),
    (83, None, "mkdir", "path mode"),
    (258, 34, "mkdir", "dir path mode"),
    (87, None, "unlink", "path"),
    (263, 35, "unlink", "dir path flags"),
    (84, None, "rmdir", "path"),
    (82, None, "rename", "path to"),
    (264, 38, "rename", "dir path to_dir to"),
    (316, 276, "rename", "dir path to_dir to flags"),
    (86, None, "link", "path to"),
    (265, 37, "link", "dir path to_dir to flags"),
    (88, None, "symlink", "text path"),
    (266, 36, "symlink", "text dir path"),
    (76, 45, "truncate", "path size"),
    (90, None, "chmod", "path mode"),
    (268, 53, "chmod", "dir path mode"),
    (280, 88, "utime", "dir path times flags"),
    (21, None, "access", "path mode"),
    (269, 48, "access", "dir path mode"),
    (439, 439, "access", "dir path mode flags"),
)
_SECCOMP, _FCHMOD = (317, 277), (91, 52)
MACHINES = ("x86_64", "aarch64")

# These two reach the broker only with one of these bits in that argument.
_ONLY_WITH = {
    "open": ("flags", os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC),
    "access": ("mode", os.W_OK),
}
_SET_ID_BITS = 0o6000
_LOAD, _IF_EQUAL, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x45, 0x06
_FIRST_ARGUMENT = 16
_ALLOW, _NOTIFY, _FAIL_WITH = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 1 << 3, 1 << 5


def brokered_calls() -> dict[int, tuple[str, list[str]]]:
    """By number on this machine: what the call does, and the names of its arguments."""
    machine = MACHINES.index(os.uname().machine)
    rows = ((row[:2][machine], row[2], row[3]) for row in _CALLS)
    return {number: (action, names.split()) for number, action, names in rows if number}


def main() -> None:
    """The arguments are the descriptor of a Unix socket to the broker, and the command."""
    descriptor, *argv = sys.argv[1:]
    with socket.socket(fileno=int(descriptor)) as broker:
        listener = _install(_program())
        socket.send_fds(broker, [b"."], [listener])
        os.close(listener)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        sys.exit(f"litmus: cannot run {argv[0]}: {error.strerror}")


def _program() -> bytes:
    """The sandbox's own filter has refused the calls of other architectures."""
    program = [(_LOAD, 0, 0, 0)]
    for number, (action, names) in brokered_calls().items():
        if action in _ONLY_WITH:
            name, bits = _ONLY_WITH[action]
            program += _if_any_bit(number, names.index(name), bits, _NOTIFY)
        else:
            program += [(_IF_EQUAL, 0, 1, number), (_RETURN, 0, 0, _NOTIFY)]
    fchmod = _FCHMOD[MACHINES.index(os.uname().machine)]
    program += _if_any_bit(fchmod, 1, _SET_ID_BITS, _FAIL_WITH | errno.EPERM)
    program.append((_RETURN, 0, 0, _ALLOW))
    return b"".join(INSTRUCTION.pack(*instruction) for instruction in program)


def _if_any_bit(call: int, argument: int, bits: int, then: int) -> list[tuple[int, int, int, int]]:
    return [
        (_IF_EQUAL, 0, 4, call),
        (_LOAD, 0, 0, _FIRST_ARGUMENT + 8 * argument),
        (_IF_ANY_BIT, 0, 1, bits),
        (_RETURN, 0, 0, then),
        (_RETURN, 0, 0, _ALLOW),
    ]


def _install(program: bytes) -> int:
    import ctypes

    libc = ctypes.CDLL(None, use_errno=True)
    code = ctypes.create_string_buffer(program)
    where = struct.pack("HP", len(program) // INSTRUCTION.size, ctypes.addressof(code))
    seccomp = _SECCOMP[MACHINES.index(os.uname().machine)]
    # With _WAIT_KILLABLE, a signal does not repeat a call that the broker has begun.
    listener: int = libc.syscall(seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, where)
    if listener < 0:
        reason = os.strerror(ctypes.get_errno())
        sys.exit(f"litmus: writing to your folders needs Linux 5.19 or later ({reason})")
    return listener
