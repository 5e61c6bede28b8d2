"""Canonical JSON, byte for byte as the npm release writes it.

It is not RFC 8785: JavaScript objects put array-index keys first, and the hashes depend on that.
"""

import hashlib
import math
import re
from collections.abc import Callable
from decimal import Decimal
from json.encoder import encode_basestring
from typing import Any

import msgspec

from polygraphso_litmus.core.jsontext import MAX_DEPTH, TooDeepError

_INDEX_KEY = re.compile(r"0|[1-9][0-9]{0,9}")
_LARGEST_INDEX = 2**32 - 2
_SURROGATE = re.compile("[\ud800-\udfff]")


def canonical_json(value: Any, *, index_keys_first: bool = True) -> str:
    """Serialise JSON data, or one of litmus's own types, in canonical form.

    `index_keys_first=False` gives polygraph.so's order, which sorts every key as text.
    Raises ValueError for a value nested more than 200 levels deep.
    """
    order = _index_first_order if index_keys_first else utf16_order
    return _write(value, order, MAX_DEPTH)


def canonical_hash(value: Any) -> str:
    return sha256_hex(canonical_json(value).encode())


def sha256_hex(data: bytes) -> str:
    return "0x" + hashlib.sha256(data).hexdigest()


def utf16_order(text: str) -> bytes:
    """A sort key that compares strings as JavaScript does."""
    return text.encode("utf-16-be", "surrogatepass")


def _index_first_order(key: str) -> tuple[int, bytes]:
    if _INDEX_KEY.fullmatch(key) and int(key) <= _LARGEST_INDEX:
        return int(key), b""
    return _LARGEST_INDEX + 1, utf16_order(key)


def _write(value: Any, order: Callable[[str], Any], room: int) -> str:
    if room < 0:
        raise TooDeepError(MAX_DEPTH)
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, dict):
        keys = sorted(value, key=order)
        members = [f"{_string(key)}:{_write(value[key], order, room - 1)}" for key in keys]
        return "{" + ",".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join([_write(item, order, room - 1) for item in value]) + "]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float):
        return _number(value)
    if isinstance(value, msgspec.Struct):
        return _write(msgspec.to_builtins(value), order, room)
    raise TypeError(f"{type(value).__name__} is not JSON data")


def _string(text: str) -> str:
    quoted = encode_basestring(text)
    if text.isascii() or not _SURROGATE.search(quoted):
        return quoted
    paired = utf16_order(quoted).decode("utf-16-be", "surrogatepass")
    return _SURROGATE.sub(lambda lone: f"\\u{ord(lone[0]):04x}", paired)


def _number(number: int | float) -> str:
    try:
        double = float(number)
    except OverflowError:
        return "null"
    if not math.isfinite(double):
        return "null"
    if double == 0:
        return "0"
    _, places, exponent = Decimal(repr(abs(double))).as_tuple()
    point = len(places) + int(exponent)
    digits = "".join(map(str, places)).rstrip("0")
    return ("-" if double < 0 else "") + _lay_out(digits, point)


def _lay_out(digits: str, point: int) -> str:
    """Write 0.digits x 10^point as ECMAScript does."""
    if len(digits) <= point <= 21:
        return digits.ljust(point, "0")
    if 0 < point <= 21:
        return f"{digits[:point]}.{digits[point:]}"
    if -6 < point <= 0:
        return "0." + "0" * -point + digits
    fraction = f".{digits[1:]}" if len(digits) > 1 else ""
    return f"{digits[0]}{fraction}e{point - 1:+d}"
