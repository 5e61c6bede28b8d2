"""Writing to the terminal. A target's text must pass through `visible` before it gets here."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.quoting import visible, visible_json

_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
GRADE_STYLES = {"A": "green", "B": "green", "C": "yellow", "D": "red", "F": "red"}
STATUS_STYLES = {"pass": "green", "fail": "red", "skipped": "yellow", "partial": "yellow"}
SEVERITY_STYLES = {"high": "red", "medium": "yellow", "low": "dim"}


def styled(text: str, style: str, stream: TextIO | None = None) -> str:
    """Colour only repeats what the words say, and is left out in a pipe or under NO_COLOR."""
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    if plain or not (stream or sys.stdout).isatty():
        return text
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m"


def styled_grade(grade: str | None) -> str:
    return styled(grade or "-", GRADE_STYLES.get(grade or "", "dim"))


def table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Lines with aligned columns. The cells may be styled."""

    def width(cell: str) -> int:
        return len(re.sub(r"\x1b\[\d+m", "", cell))

    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    padded = (
        (it + " " * (n - width(it)) for it, n in zip(row, widths, strict=True)) for row in rows
    )
    return ["  ".join(row).rstrip() for row in padded]


def labelled_lines(rows: Mapping[str, object]) -> list[str]:
    return [f"    {label + ':':<10}{text}" for label, text in rows.items() if text]


def more_in_json(count: int) -> list[str]:
    return [f"  and {count} more, which --json lists"] if count > 0 else []


def print_json(value: Any) -> None:
    """One line of UTF-8, whatever the console's encoding: canonical JSON, made visible."""
    from polygraphso_litmus.core.canonical import canonical_json

    sys.stdout.flush()
    sys.stdout.buffer.write(visible_json(canonical_json(value)).encode() + b"\n")
    sys.stdout.buffer.flush()


def print_note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_error(error: LitmusError) -> None:
    print_note(f"{styled('error:', 'red', sys.stderr)} {visible(error.message, 1000)}")
    for line in error.last_lines(20):
        print_note(f"  | {visible(line, 300)}")
    if error.advice:
        print_note(visible(error.advice))


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


def can_redraw() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def redraw(line: str) -> None:
    """Replace the last line on stderr, if that is a terminal."""
    if can_redraw():
        fitting = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r\x1b[K{fitting}", end="", file=sys.stderr, flush=True)
