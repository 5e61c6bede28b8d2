"""Splitting names and text into comparable words."""

import binascii
import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_PADDING = re.compile(r"[Aa]{500,}")
_BASE64 = re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{2000,}")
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


def without_media(text: str) -> str:
    """The text without images and other binary files in base64, which hold no words to read."""
    return _BASE64.sub(_unless_binary, text) if len(text) > 2000 else text


def _unless_binary(run: re.Match[str]) -> str:
    """Text is sought at each alignment, since a word may be glued to the front."""
    if run.string.find("/", *run.span()) < 0:
        return run[0]  # Hex or base32.
    for start in range(run.start(), run.start() + 4):
        end = min(run.end(), start + 2**20)
        data = binascii.a2b_base64(run.string[start : end - (end - start) % 4])
        if data.decode(errors="replace").count("\ufffd") * 10 < len(data) - data.count(0):
            return run[0]
    return " "
