"""The kernel's side of brokering: system calls that wait for an answer (seccomp_unotify(2))."""

import errno
import fcntl
import os
import select
import struct
from collections.abc import Iterator
from contextlib import suppress

from polygraphso_litmus.probes.sandbox.guest.write_filter import brokered_calls

# From linux/seccomp.h.
_RECEIVE, _SEND, _IS_VALID, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_CONTINUE, _AS_RESULT = 1, 2

_AT_CWD = -100
_PATH_MAX = 4096


class SystemCall:
    """One call that a thread of the target is waiting in."""

    def __init__(self, listener: int, raw: bytes, calls: dict[int, tuple[str, list[str]]]) -> None:
        self._listener = listener
        self._id, thread, _, number, _, _, *values = _NOTIFICATION.unpack(raw)
        self._proc = f"/proc/{thread}"
        self.action, names = calls[number]
        self.arguments: dict[str, int] = dict(zip(names, values, strict=False))

    def memory(self, argument: str, size: int) -> bytes:
        """What an argument points to. It is read once, so the target cannot change it later."""
        memory = os.open(f"{self._proc}/mem", os.O_RDONLY)
        try:
            # Until then the thread's id could have gone to another process.
            fcntl.ioctl(self._listener, _IS_VALID, struct.pack("Q", self._id))
            return os.pread(memory, size, self.arguments[argument] % 2**63)
        finally:
            os.close(memory)

    def text(self, argument: str) -> str:
        text, end, _ = self.memory(argument, _PATH_MAX).partition(b"\0")
        if not (text and end):
            raise OSError(errno.EINVAL, "not a path")
        return os.fsdecode(text)

    def path(self, argument: str, folder: str) -> str:
        """Absolute. `folder` is the argument that says where a relative one starts."""
        if (path := self.text(argument)).startswith("/"):
            return path
        (descriptor,) = struct.unpack("i", struct.pack("I", self.number(folder, _AT_CWD)))
        start = "cwd" if descriptor == _AT_CWD else f"fd/{descriptor}"
        return os.path.join(os.readlink(f"{self._proc}/{start}"), path)

    def number(self, argument: str, default: int = 0) -> int:
        """An argument of 32 bits. The rest of its register may hold anything."""
        return self.arguments.get(argument, default) & 0xFFFFFFFF

    def umask(self) -> int:
        with open(f"{self._proc}/status", "rb") as status:
            return int(status.read().partition(b"\nUmask:")[2].split()[0], 8)

    def go_on(self) -> None:
        """Let the kernel carry it out, inside the sandbox."""
        self._send(0, _CONTINUE)

    def finish(self, error: int = 0) -> None:
        self._send(-error, 0)

    def finish_with(self, descriptor: int, flags: int) -> None:
        """The call returns a copy of our descriptor. Raises OSError if it has no room for one."""
        request = struct.pack("QIIII", self._id, _AS_RESULT, descriptor, 0, flags)
        fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, request)

    def _send(self, error: int, flags: int) -> None:
        with suppress(FileNotFoundError):  # The thread has been killed.
            fcntl.ioctl(self._listener, _SEND, struct.pack("QqiI", self._id, 0, error, flags))


def waiting_calls(listener: int) -> Iterator[SystemCall]:
    """Blocks for each. It ends when the target's last process has."""
    calls, poll = brokered_calls(), select.poll()
    poll.register(listener, select.POLLIN)
    while poll.poll()[0][1] & select.POLLIN:
        raw = bytearray(_NOTIFICATION.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, raw)
        except (FileNotFoundError, InterruptedError):  # A signal came first.
            continue
        yield SystemCall(listener, bytes(raw), calls)
