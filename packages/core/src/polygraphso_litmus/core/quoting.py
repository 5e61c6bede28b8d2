"""Showing a target's text so that it stays text."""

import json
import re
from functools import lru_cache

# Printable by Unicode's categories, yet drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0e\uffa0"
    "\U000e0100-\U000e01ef]"
)
_BEYOND_ASCII = re.compile(r"[^\x00-\x7e]+")  # JSON itself escapes the controls below 0x20.
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def visible(text: str, limit: int | None = None) -> str:
    """One line with every control and invisible character spelt out, cut to `limit`."""
    shown = text if limit is None else text[: limit + 1]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else _spelt(char) for char in shown)
    shown = _BLANK.sub(lambda blank: _spelt(blank[0]), shown)
    return shown if limit is None else shortened(shown, limit)


def visible_lines(text: str) -> str:
    """As `visible`, but line feeds stay."""
    return "\n".join(map(visible, text.split("\n")))


def visible_json(text: str) -> str:
    """The same JSON value, with every character that `visible` spells out escaped."""
    return _BEYOND_ASCII.sub(lambda run: "".join(map(_json_escaped, run[0])), text)


@lru_cache(4096)
def _json_escaped(char: str) -> str:
    return char if visible(char) == char else json.dumps(char)[1:-1]


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _spelt(char: str) -> str:
    return _SHORT_ESCAPES.get(char) or f"<U+{ord(char):04X}>"
