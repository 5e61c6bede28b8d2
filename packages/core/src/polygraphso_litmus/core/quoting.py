"""Showing a target's text so that it stays text."""

import re

# Printable by Unicode's categories, yet drawn as nothing: fillers and variation selectors.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0e\uffa0"
    "\U000e0100-\U000e01ef]"
)
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}


def visible(text: str, limit: int | None = None) -> str:
    """One line with every control and invisible character spelt out, cut to `limit`."""
    shown = text if limit is None else text[: limit + 1]
    if not shown.isprintable():
        shown = "".join(char if char.isprintable() else _spelt(char) for char in shown)
    shown = _BLANK.sub(lambda blank: _spelt(blank[0]), shown)
    return shown if limit is None else shortened(shown, limit)


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _spelt(char: str) -> str:
    return _SHORT_ESCAPES.get(char) or f"<U+{ord(char):04X}>"
