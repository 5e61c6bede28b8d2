"""What all three programs share: exit codes, and errors without tracebacks."""

import os
from collections.abc import Callable

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.streams import require_stdout_written, tolerant_streams

INTERRUPTED = 130


def run_program(work: Callable[[], int], print_error: Callable[[LitmusError], None]) -> int:
    """The exit code: what `work` returns or exits with, or that of the error that it raises."""
    with tolerant_streams():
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
