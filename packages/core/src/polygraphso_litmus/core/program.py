"""What all three programs share: exit codes, a prompt stop, and errors without tracebacks."""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.streams import require_stdout_written, tolerant_streams

INTERRUPTED = 130
CLEANUP_SECONDS = 1.7  # After SIGINT or SIGTERM. A sandbox takes up to 1.5.


def run_program(work: Callable[[], int], print_error: Callable[[LitmusError], None]) -> int:
    """The exit code: what `work` returns or exits with, or that of the error that it raises."""
    with tolerant_streams(), _exit_deadline():
        try:
            code = _exit_code(work)
            require_stdout_written()
            return code
        except LitmusError as error:
            print_error(error)
            return error.exit_code
        except KeyboardInterrupt:
            return INTERRUPTED


def _exit_code(work: Callable[[], int]) -> int:
    try:
        return work()
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except Exception as error:
        if isinstance(error, LitmusError) or os.environ.get("LITMUS_DEBUG"):
            raise
        # Python would exit with 1, which reads as a failing grade.
        advice = "This is a bug in litmus. Run again with LITMUS_DEBUG=1 and report the traceback."
        raise LitmusError(f"{type(error).__name__}: {error}", advice) from None


@contextmanager
def _exit_deadline() -> Iterator[None]:
    """Ends the process if it is still there CLEANUP_SECONDS after SIGINT or SIGTERM.

    The signal cancels the work, which cleans up and exits. This is for work that does not notice,
    and the watchdogs then clean up as after a kill. The wake-up descriptor tells of a signal
    whichever handler is installed, and whatever the main thread is doing.
    """
    reader, writer = socket.socketpair()

    def watch() -> None:
        with reader:
            while number := reader.recv(1):
                if number[0] in (signal.SIGINT, signal.SIGTERM):
                    time.sleep(CLEANUP_SECONDS)
                    os._exit(INTERRUPTED)

    with writer:
        writer.setblocking(False)
        earlier = signal.set_wakeup_fd(writer.fileno(), warn_on_full_buffer=False)
        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            signal.set_wakeup_fd(earlier)
