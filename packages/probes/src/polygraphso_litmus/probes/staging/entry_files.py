"""What counts as a server's entry file."""

import os
import re
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError

PYTHON_SUFFIXES = (".py",)
JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs")
TYPESCRIPT_SUFFIXES = (".ts", ".mts", ".cts")
ENTRY_SUFFIXES = PYTHON_SUFFIXES + JAVASCRIPT_SUFFIXES + TYPESCRIPT_SUFFIXES
TARGET_SUFFIXES = (*ENTRY_SUFFIXES, ".mcpb", ".dxt", ".json", ".tar", ".gz", ".tgz")


def entry_suffix(path: Path) -> str | None:
    """The ending of an entry file, or the one that its `#!` line stands for. Else None."""
    if not os.path.isfile(path):
        return None
    if path.suffix in ENTRY_SUFFIXES:
        return path.suffix
    with suppress(OSError), path.open("rb") as file:
        if program := re.match(rb"#!.*\b(python|uv run|node)", file.readline(200)):
            return ".js" if program[1] == b"node" else ".py"
    return None


def check_entry(entry: str) -> None:
    outside = entry.startswith("/") or ".." in entry.split("/")
    if outside or not entry.isprintable() or not re.fullmatch(r"[^\s\\:]{1,512}", entry):
        raise UsageError(
            f"--entry {entry!r} is not a path inside the package.",
            "Write a relative path such as dist/index.js, without .., spaces or backslashes.",
        )
