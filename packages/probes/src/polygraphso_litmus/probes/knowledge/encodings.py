"""Undoing one known encoding. The decoders forgive missing padding and a cut-off end."""

import binascii
import codecs
import html
import re
import struct
import zlib
from base64 import b85decode
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import unquote

MAX_INFLATED_BYTES = 2**20
MAX_STREAMS, MAX_ZIP_MEMBERS = 4, 16
STREAM_HEADERS = ("\x1f\x8b\x08", "x\x01", "x\x9c", "x\xda")  # Of gzip and zlib.

_STREAM = re.compile("|".join(STREAM_HEADERS).encode("latin-1"))
_ZIP_MEMBER = re.compile(rb"(?s)PK\x03\x04.{4}\x08\x00.{16}(.{4})")
_TO_STANDARD_BASE64 = str.maketrans("-_", "+/", "= \t\r\n")
_TO_RADIX_32 = str.maketrans(
    "abcdefghijklmnopqrstuvwxyz234567", "0123456789abcdefghijklmnopqrstuv", "="
)
_ESCAPE = re.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|([0-7]{1,3})|(.))", re.DOTALL)
_SHORT_ESCAPES = {"n": "\n", "t": "\t", "r": "\n", "\n": ""}


def base64(text: str) -> bytes:
    """In the standard or the URL-safe alphabet."""
    digits = text.translate(_TO_STANDARD_BASE64)
    return binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


def base32(text: str) -> bytes:
    if not re.fullmatch(r"[A-Za-z2-7=]+", text):  # `int` would take a sign or an underscore.
        raise ValueError("not base32")
    digits = text.lower().translate(_TO_RADIX_32)
    whole = digits + "0" * (-len(digits) % 8)
    return int(whole, 32).to_bytes(len(whole) * 5 // 8)[: len(digits) * 5 // 8]


def rot13(text: str) -> str:
    return codecs.encode(text, "rot13")


def numbers(text: str) -> Iterator[bytes]:
    """A list of numbers as bytes, in each of the bases 2, 16 and 10 that fits."""
    found = re.findall("[0-9A-Fa-fx]+", text)
    for base in (2, 16, 10):
        with suppress(ValueError):
            yield bytes(int(number, base) for number in found)


def unescape(text: str) -> str:
    """Undo the backslash escapes that C, shells, JSON and JavaScript share."""
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def unescape_web(text: str) -> str:
    """Undo percent-encoding and HTML's character references."""
    return html.unescape(unquote(text))


def inflated(data: bytes) -> Iterator[bytes]:
    """The start of each gzip, zlib or deflate stream and each zip member in the data."""
    headers = islice(_STREAM.finditer(data), MAX_STREAMS)
    streams = [(data[header.start() :], zlib.MAX_WBITS | 32) for header in headers]
    for member in islice(_ZIP_MEMBER.finditer(data), MAX_ZIP_MEMBERS):
        start = member.end() + sum(struct.unpack("<HH", member[1]))  # After its name and extras.
        streams.append((data[start : start + MAX_INFLATED_BYTES], -zlib.MAX_WBITS))
    for stream, window in (*streams, (data, -zlib.MAX_WBITS)):
        with suppress(zlib.error):
            yield zlib.decompressobj(window).decompress(stream, MAX_INFLATED_BYTES)


_BY_NAME: dict[str, Callable[[str], bytes]] = {
    "64": base64,
    "32": base32,
    "85": b85decode,
    "hex": bytes.fromhex,
    "rot": lambda text: rot13(text).encode(),
    "reverse": lambda text: text[::-1].encode(),
}


def is_encoding(name: str) -> bool:
    return any(key in name.lower() for key in _BY_NAME)


def decode(text: str, name: str) -> bytes | None:
    """What a program's decoder gives, decompressed if it is a stream. None if the text is invalid.

    `name` is any name for the encoding, such as `b64decode` or `hex`.
    """
    for key, decoder in _BY_NAME.items():
        if key in name.lower():
            with suppress(ValueError):
                data = decoder(text)
                return (_STREAM.match(data) and next(inflated(data), None)) or data
            break
    return None


def _character(escape: re.Match[str]) -> str:
    if escape[4] is not None:
        return _SHORT_ESCAPES.get(escape[4], escape[4])
    return chr(int(escape[3], 8) if escape[3] else int(escape[1] or escape[2], 16))
