"""JSON-RPC messages to and from bytes, under limits that keep the harness's memory bounded."""

import codecs
import json
import re
from itertools import islice
from typing import Any

from polygraphso_litmus.core.jsontext import JsonObject, TooDeepError, parse_json

MAX_MESSAGE_BYTES = 32 * 2**20
# One wide character makes Python store a whole string at four bytes a character.
MAX_WIDE_MESSAGE_BYTES = 16 * 2**20
# Each value costs up to 100 bytes once parsed, however short it is on the wire.
MAX_VALUES = 500_000
# Above the deepest schema that clients accept, and leaving room to nest a message in a transcript.
MAX_MESSAGE_DEPTH = 150

PARSE_ERROR = -32700
METHOD_NOT_FOUND = -32601

# The closing quote is optional so that an unclosed string is scanned once, not once a quote.
_STRING = rb'"(?>[^"\\]++|\\.)*+"?'
_UP_TO_NEXT_VALUE = re.compile(rb'(?>[^"\[{,:]++|' + _STRING + rb")*+(?:[\[{,:]|\Z)", re.DOTALL)
_UP_TO_NON_FINITE = re.compile(
    rb"((?>" + _STRING + rb'|(?!NaN|-?Infinity)[^"])*+)(NaN|-?Infinity|\Z)', re.DOTALL
)
_ENCODER = json.JSONEncoder(separators=(",", ":"))


class LimitError(Exception):
    """The server broke a limit. The text is a sentence about it."""

    def __init__(self, what: str) -> None:
        super().__init__(f"The server sent {what}.")


class Allowance:
    """How much more JSON may be kept."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values = MAX_VALUES

    def admits(self, value: Any) -> bool:
        """Whether the value still fits. If so, it is counted."""
        size, values, unseen = self._size, self._values, [value]
        while unseen:
            member = unseen.pop()
            values -= 1
            if isinstance(member, str):
                size -= len(member) * (1 if member.isascii() else 4)
            elif isinstance(member, int):
                size -= member.bit_length() // 8
            elif isinstance(member, dict):
                unseen += (*member, *member.values())
            elif isinstance(member, list):
                unseen += member
        if size < 0 or values < 0:
            return False
        self._size, self._values = size, values
        return True


def encode(message: JsonObject) -> bytes:
    """One line of ASCII, so that a lone surrogate or a NUL travels as an escape."""
    return _with_finite_numbers(_ENCODER.encode(message).encode())


def decode(data: bytes) -> list[JsonObject]:
    """The messages in one line or body: none in a banner or log line, several in a batch.

    Raises LimitError.
    """
    if b"{" not in data:
        return []
    _require_affordable(data)
    value = _parse(data.removeprefix(codecs.BOM_UTF8))
    if value is None and (start := data.find(b"{")) and b'"jsonrpc"' in data:
        # A banner with no newline may lead an answer. A log line that quotes a request is none.
        quoted = _parse(data[start:])
        value = quoted if isinstance(quoted, dict) and "method" not in quoted else None
    return [item for item in (value if isinstance(value, list) else [value]) if _is_message(item)]


def as_object(value: Any) -> JsonObject:
    return value if isinstance(value, dict) else {}


def too_long(limit: int = MAX_MESSAGE_BYTES) -> LimitError:
    return LimitError(f"a message of more than {limit >> 20} MiB")


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and (
        "jsonrpc" in value or ("id" in value and ("result" in value or "error" in value))
    )


def _require_affordable(data: bytes) -> None:
    if len(data) > MAX_WIDE_MESSAGE_BYTES and (not data.isascii() or b"\\u" in data):
        raise too_long(MAX_WIDE_MESSAGE_BYTES)
    if len(data) > MAX_VALUES and _count_values(data) > MAX_VALUES:
        raise LimitError(f"a message of more than {MAX_VALUES:,} JSON values")


def _count_values(data: bytes) -> int:
    """About how many keys and values there are. It stops counting just past the limit."""
    return sum(1 for _ in islice(_UP_TO_NEXT_VALUE.finditer(data), MAX_VALUES + 1))


def _parse(data: bytes) -> Any:
    try:
        return parse_json(_with_finite_numbers(data).decode(errors="replace"), MAX_MESSAGE_DEPTH)
    except TooDeepError as error:
        raise LimitError(f"a message {error}") from None
    except ValueError:
        return None


def _with_finite_numbers(data: bytes) -> bytes:
    """Python writes NaN and Infinity, which are not JSON. JavaScript writes null for them."""
    if b"NaN" not in data and b"Infinity" not in data:
        return data
    mended = bytearray()
    for stretch in islice(_UP_TO_NON_FINITE.finditer(data), MAX_VALUES + 1):
        if not stretch[2] and not mended:
            return data
        mended += stretch[1] + b"null" if stretch[2] else stretch[1]
    return bytes(mended)
