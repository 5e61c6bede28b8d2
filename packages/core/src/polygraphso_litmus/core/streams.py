"""Standard streams that may be closed, full, or a pipe that nobody reads.

A failed write is noted and dropped, so that the program still saves its files and cleans up.
"""

import io
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from polygraphso_litmus.core.errors import UsageError


class _TolerantBuffer(io.BufferedIOBase):
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return self._stream.isatty()

    def fileno(self) -> int:
        return self._stream.fileno()

    def write(self, data: Any) -> int:
        try:
            self._stream.buffer.write(data)
            self._stream.buffer.flush()
        except OSError as error:
            self.failure = error
            # Python flushes the stream again at exit, and would report that failure itself.
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
        return len(data)


@contextmanager
def tolerant_streams() -> Iterator[None]:
    """For the length of a program. `require_stdout_written` says whether anything was lost."""
    _reopen_closed_streams()
    originals = sys.stdout, sys.stderr
    sys.stdout, sys.stderr = map(_tolerant, originals)
    try:
        yield
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        sys.stdout, sys.stderr = originals


def require_stdout() -> None:
    """Fail before the work, if it is already plain that its result could not be printed."""
    try:
        with suppress(io.UnsupportedOperation):  # A stream in memory has no descriptor.
            try_device(sys.stdout.fileno())
    except OSError as error:
        raise unwritable_stdout(error) from None


def require_stdout_written() -> None:
    sys.stdout.flush()
    buffer = getattr(sys.stdout, "buffer", None)
    if isinstance(buffer, _TolerantBuffer) and buffer.failure:
        raise unwritable_stdout(buffer.failure)


def unwritable_stdout(error: OSError) -> UsageError:
    return UsageError(
        f"Cannot write to standard output: {error.strerror}.",
        "Send it to a file, or to a program that reads all of it.",
    )


def try_device(descriptor: int) -> None:
    """Raises OSError for a device that takes no writes, such as /dev/full. It writes nothing."""
    if stat.S_ISCHR(os.fstat(descriptor).st_mode) and not os.isatty(descriptor):
        os.write(descriptor, b"")


def _tolerant(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    stream.flush()
    buffer: Any = _TolerantBuffer(stream)
    return io.TextIOWrapper(buffer, stream.encoding, "backslashreplace", line_buffering=True)


def _reopen_closed_streams() -> None:
    """Otherwise the next file to be opened would take a standard stream's descriptor."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            # Read-only, so that writing fails as it would have.
            descriptor = os.open(os.devnull, os.O_RDONLY)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, closefd=False))
