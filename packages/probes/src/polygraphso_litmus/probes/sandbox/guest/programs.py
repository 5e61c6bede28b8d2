"""The programs that a target starts, from seccomp's notifications.

Each `execve` waits until its arguments have been read here, and then goes ahead. Nothing is
refused, so it does not matter that a target could change them in between.
"""

import fcntl
import os
import select
import selectors
import socket
import struct
from contextlib import suppress

from .event_log import EventLog
from .seccomp import LISTENER_ADDRESS, is_execveat

# From linux/seccomp.h.
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")

_POINTER = struct.Struct("Q")
_MAX_ARGUMENTS, _ARGUMENT_BYTES = 256, 4096

Command = tuple[str, tuple[str, ...]]


class Programs:
    """Takes over the listener of each launch, which `intercept` sends."""

    def __init__(self, selector: selectors.BaseSelector, log: EventLog) -> None:
        self._selector, self._log = selector, log
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(LISTENER_ADDRESS)
        selector.register(self._socket, selectors.EVENT_READ, self._accept)

    def _accept(self) -> None:
        message, descriptors, _, _ = socket.recv_fds(self._socket, 1, 1)
        if not descriptors:
            self._log.programs_unseen = True
        for descriptor in descriptors:
            # The target can write to this socket too.
            if message and os.readlink(f"/proc/self/fd/{descriptor}").endswith("seccomp notify"):
                _Launch(descriptor, message[0], self._selector, self._log)
            else:
                os.close(descriptor)


class _Launch:
    def __init__(
        self, listener: int, helpers: int, selector: selectors.BaseSelector, log: EventLog
    ) -> None:
        """`helpers` is how many of the sandbox's own programs run before the target."""
        self._listener, self._helpers = listener, helpers
        self._selector, self._log = selector, log
        self._target: Command | None = None
        self._poll = select.poll()
        self._poll.register(listener, select.POLLIN)
        selector.register(listener, selectors.EVENT_READ, self._answer)

    def _answer(self) -> None:
        # Receiving blocks unless a call is waiting, and a selector also wakes for the last exit.
        state = dict(self._poll.poll(0)).get(self._listener, 0)
        if state & select.POLLIN:
            with suppress(FileNotFoundError):  # The caller has been killed.
                notification = fcntl.ioctl(self._listener, _RECEIVE, bytes(_NOTIFICATION.size))
                key, pid, _, call, _, _, *arguments = _NOTIFICATION.unpack(notification)
                self._record(pid, *arguments[is_execveat(call) :][:2])
                fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(key, 0, 0, _CONTINUE))
        elif state & select.POLLHUP:
            self._selector.unregister(self._listener)
            os.close(self._listener)

    def _record(self, pid: int, path: int, argv: int) -> None:
        if self._helpers:
            self._helpers -= 1
            return
        try:
            with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
                command = _command_in(memory.fileno(), path, argv)
        except PermissionError:
            self._log.programs_unseen = True
            return
        except (OSError, OverflowError):  # It is gone, or its pointers are bad and the call fails.
            return
        self._target = self._target or command
        if command != self._target:  # A search of PATH tries the same command in each folder.
            self._log.program(*command)


def _command_in(memory: int, path: int, argv: int) -> Command:
    table = os.pread(memory, _POINTER.size * _MAX_ARGUMENTS, argv) if argv else b""
    words = []
    for (pointer,) in _POINTER.iter_unpack(table[: len(table) - len(table) % _POINTER.size]):
        if not pointer:
            break
        words.append(_string_at(memory, pointer))
    # A program that is started by its descriptor has no path.
    name = _string_at(memory, path) or "".join(words[:1])
    return os.path.basename(name), tuple(words[1:])


def _string_at(memory: int, address: int) -> str:
    text = os.pread(memory, _ARGUMENT_BYTES, address).partition(b"\0")[0]
    return text.decode(errors="backslashreplace")
