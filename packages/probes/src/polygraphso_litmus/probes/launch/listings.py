"""The entries of a README's or a help text's lists and tables of settings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.probes.launch.complaints import VARIABLE

_LONGEST_LINE = 600
# The name comes first, after any bullet, quotes, `export` or short flag.
_ENTRY = re.compile(
    rf"[\s|*`#>\"'+•-]{{0,12}}?(?:export |-\w(?: \S+)?, +)?"
    rf"(--[a-z][\w-]{{1,40}}|{VARIABLE.pattern})"
)
_HEADING = re.compile(r"#{1,6} .*|\W{0,4}\w[\w ()]{2,60}(?::\W{0,3}|\*\*:?)")
_REQUIRED = re.compile(r"(?i)(?<![\w-])(?:required|mandatory)\b")
_ONLY_SOMETIMES = re.compile(
    r"(?i)optional|\bnot (?:required|mandatory)|\b(?:only|if|when|unless|either)\b"
    r"|(?:required|mandatory)\W{1,4}(?:for|with|in|to|no|false)\b"
)
_YES = re.compile(r"(?i)[\s*`]*(?:yes|y|true|required|[✅✓✔☑]\ufe0f?)(?: yes)?[\s*`]*")


class Entry(NamedTuple):
    name: str  # Of a variable, or a flag with its dashes.
    text: str  # What is said of it.
    is_required: bool  # Always, and not just for one way of using the server.


def entries(text: str) -> Iterator[Entry]:
    is_under_required, column = False, None
    for line in _unwrapped(text):
        cells = re.split(r"(?<!\\)\|", line.strip().strip("|")) if line.count("|") > 1 else []
        if entry := _ENTRY.match(line):
            rest = line[entry.end() :]
            if column is not None and column < len(cells):
                is_required = bool(_YES.fullmatch(cells[column]))
            else:
                is_required = _is_required(rest, is_under_required)
            yield Entry(entry[1], rest, is_required)
        elif not cells:
            column = None
            if _HEADING.fullmatch(line.strip()):
                is_under_required = _is_required(line)
        elif column is None:
            column = next((at for at, cell in enumerate(cells) if _REQUIRED.search(cell)), None)


def _is_required(text: str, by_heading: bool = False) -> bool:
    return bool(by_heading or _REQUIRED.search(text)) and not _ONLY_SOMETIMES.search(text)


def _unwrapped(text: str) -> list[str]:
    """A help text continues an entry on lines that are indented far."""
    lines = re.sub(r"\n {10,80}(?=[^\s\"-])(?![A-Z0-9]+_)", "  ", text).splitlines()
    return [line[:_LONGEST_LINE] for line in lines]
