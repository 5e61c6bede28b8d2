"""Live progress on stderr: one changing line at a terminal, a few plain lines in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from polygraphso_litmus.cli.terminal import can_redraw, print_note, redraw
from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.quoting import visible

REDRAW_INTERVAL_S = 0.05
LOG_INTERVAL_S = 5.0


@contextmanager
def live_progress(quiet: bool = False) -> Iterator[OnProgress]:
    """With `quiet`, a log gets only the notices."""
    redraws = can_redraw()
    step, shown_at = "", 0.0

    def show(progress: Progress) -> None:
        nonlocal step, shown_at
        if quiet and not redraws and progress.step != "notice":
            return
        interval = REDRAW_INTERVAL_S if redraws else LOG_INTERVAL_S
        is_routine = progress.step == step and progress.total is not None
        if is_routine and time.monotonic() - shown_at < interval:
            return
        step, shown_at = progress.step, time.monotonic()
        count = "" if progress.done is None else f" ({progress.done + 1}/{progress.total})"
        line = f"{progress.step}: {visible(progress.message)}{count}"
        if redraws and progress.total is not None:
            redraw(line)
        else:
            redraw("")
            print_note(line)

    try:
        yield show
    finally:
        redraw("")
