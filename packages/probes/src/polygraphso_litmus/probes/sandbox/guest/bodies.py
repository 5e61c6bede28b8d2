"""Undoing a request's content encoding, within the size limit."""

import zlib

from .event_log import PAYLOAD_BYTES

_WITH_HEADER, _BARE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS
_MAX_MEMBERS = 64


def decoded(body: bytes, encodings: str) -> tuple[bytes, bool]:
    """The body as far as it can be decoded, and whether that is all of it."""
    names = [name.strip() for name in encodings.lower().split(",")]
    for depth, name in enumerate(reversed(names)):
        if not body or name in ("", "identity", "aws-chunked", "utf-8"):
            continue
        if name not in ("gzip", "x-gzip", "deflate") or depth > 3:
            return body, False
        plain, whole = _inflated(body, _WITH_HEADER)
        if not plain and not whole:
            plain, whole = _inflated(body, _BARE)
        if not whole:
            return plain or body, False
        body = plain
    return body, True


def _inflated(packed: bytes, window: int) -> tuple[bytes, bool]:
    plain = b""
    for _ in range(_MAX_MEMBERS):
        inflater = zlib.decompressobj(window)
        try:
            plain += inflater.decompress(packed, PAYLOAD_BYTES + 1 - len(plain))
        except zlib.error:
            return (plain + packed if plain else b""), False
        packed = inflater.unused_data
        if not inflater.eof or len(plain) > PAYLOAD_BYTES:
            break
        if not packed:
            return plain, True
    return plain, False
