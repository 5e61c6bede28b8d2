"""Splitting names and text into comparable words."""

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_PADDING = re.compile(r"[Aa]{500,}")
_NOT_ALPHANUMERIC = bytes(code for code in range(256) if not bytes([code]).isalnum())


@lru_cache(maxsize=8192)
def name_words(name: str) -> tuple[str, ...]:
    """The lower-case words of `getHTTPStatus`, `get-http-status` and the like."""
    return tuple(word.lower() for word in _WORD.findall(name[:200]))


def squeezed(text: str) -> str:
    """Only the ASCII letters and digits, in lower case: what survives most reshaping."""
    return text.encode("ascii", "ignore").translate(None, _NOT_ALPHANUMERIC).lower().decode()


def vocabulary(words: str) -> frozenset[str]:
    """A set of words, written as running text."""
    return frozenset(words.split())


def without_padding(text: str) -> str:
    """Long text with each run of one letter cut short, as when oversized input is echoed."""
    return _PADDING.sub(_shortened, text) if len(text) > 1000 else text


def _shortened(padding: re.Match[str]) -> str:
    """Whole groups of eight go, so that base64 and hex after the padding stay aligned."""
    return padding[0][: 16 + len(padding[0]) % 8]
