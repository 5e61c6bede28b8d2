"""Running a Typer application as one of our programs."""

import atexit
import gc
import signal
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Any

import typer


def new_app() -> typer.Typer:
    return typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """A parameter whose type is a dataclass stands for the flags that are its fields."""
    flat: list[Parameter] = []
    groups = {}
    for name, own in signature(command).parameters.items():
        if isinstance(own.annotation, type) and is_dataclass(own.annotation):
            groups[name] = own.annotation
        flat += signature(groups[name]).parameters.values() if name in groups else [own]

    @wraps(command)
    def run(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(*(values.pop(field.name) for field in fields(group)))
        command(**values)

    run.__annotations__ = {it.name: it.annotation for it in flat}
    vars(run)["__signature__"] = Signature([it.replace(kind=it.KEYWORD_ONLY) for it in flat])
    return run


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
