"""As much of BSON as MongoDB's commands need."""

import struct
from collections.abc import Mapping
from typing import Any

_DOUBLE, _STRING, _DOCUMENT, _ARRAY, _BINARY, _BOOLEAN, _NULL = 1, 2, 3, 4, 5, 8, 10
_INT32, _INT64 = 16, 18
_NUMBERS = {_DOUBLE: "<d", _BOOLEAN: "?", _INT32: "<i", _INT64: "<q"}
_OPAQUE_SIZES = {7: 12, 9: 8, _NULL: 0, 17: 8, 19: 16}  # Ids, dates, timestamps and decimals.


def encode(document: Mapping[str, Any]) -> bytes:
    body = b""
    for key, value in document.items():
        kind, data = _encoded(value)
        body += bytes([kind]) + key.encode() + b"\0" + data
    return struct.pack("<i", len(body) + 5) + body + b"\0"


def decode(data: bytes) -> dict[str, Any]:
    """Values that JSON lacks stay bytes. It stops at one of a rare type."""
    document: dict[str, Any] = {}
    at = 4
    while kind := data[at]:
        start = data.index(0, at + 1) + 1
        key = data[at + 1 : start - 1].decode(errors="replace")
        length = int.from_bytes(data[start : start + 4], "little")
        if kind in _NUMBERS:
            at = start + struct.calcsize(_NUMBERS[kind])
            (document[key],) = struct.unpack(_NUMBERS[kind], data[start:at])
        elif kind == _STRING:
            at = start + 4 + length
            document[key] = data[start + 4 : at - 1].decode(errors="replace")
        elif kind in (_DOCUMENT, _ARRAY):
            at = start + length
            inner = decode(data[start:at])
            document[key] = inner if kind == _DOCUMENT else list(inner.values())
        elif kind == _BINARY or kind in _OPAQUE_SIZES:
            at = start + _OPAQUE_SIZES.get(kind, 5 + length)
            document[key] = data[start:at]
        else:
            break
    return document


def _encoded(value: Any) -> tuple[int, bytes]:
    if value is None:
        return _NULL, b""
    if isinstance(value, str):
        return _STRING, struct.pack("<i", len(value.encode()) + 1) + value.encode() + b"\0"
    if isinstance(value, dict):
        return _DOCUMENT, encode(value)
    if isinstance(value, list):
        return _ARRAY, encode({str(index): member for index, member in enumerate(value)})
    if isinstance(value, bool):
        kind = _BOOLEAN
    elif isinstance(value, int) and abs(value) < 2**63:
        kind = _INT32 if abs(value) < 2**31 else _INT64
    else:
        kind = _DOUBLE
    return kind, struct.pack(_NUMBERS[kind], value)
