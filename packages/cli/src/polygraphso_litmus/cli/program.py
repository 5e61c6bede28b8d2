"""Running a Typer application as one of our programs."""

import atexit
import gc
import signal
from collections.abc import Sequence

import typer


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def run_app(app: typer.Typer, name: str, arguments: Sequence[str]) -> int:
    """Run a program. Its commands raise LitmusError, or typer.Exit to choose an exit code."""
    _collect_less()
    # SIGTERM cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    typer.main.get_command(app).main(list(arguments), prog_name=name)
    return 0


def _collect_less() -> None:
    """Most of what a command makes lives until it exits, so looking for garbage only costs time."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
