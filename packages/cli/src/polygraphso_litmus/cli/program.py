"""What both programs share: exit codes, signals, and errors without tracebacks."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

import typer

from polygraphso_litmus.cli.terminal import print_error
from polygraphso_litmus.core.errors import LitmusError

INTERRUPTED = 130


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer, name: str, arguments: Sequence[str]) -> int:
    """Run a program. Its commands raise LitmusError, or typer.Exit to choose an exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _collect_less()
    # A polite kill cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        typer.main.get_command(app).main(list(arguments), prog_name=name)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else 0
    except LitmusError as error:
        print_error(error)
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if os.environ.get("LITMUS_DEBUG"):
            raise
        # Exit 1 would read as a failing grade.
        advice = "This is a bug in litmus. Run again with LITMUS_DEBUG=1 and report the traceback."
        print_error(LitmusError(f"{type(error).__name__}: {error}", advice))
        return LitmusError.exit_code
    return 0


def _collect_less() -> None:
    """Most of what a command makes lives until it exits, so looking for garbage only costs time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
