"""Undoing the encodings that a secret travels in, nested ones included. Linear and bounded."""

import base64
import binascii
import html
import re
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

MAX_NESTING = 4
MAX_INFLATED_BYTES = 2**20
MAX_STREAMS_PER_RUN, MAX_ZIP_MEMBERS = 4, 16
MAX_GROWTH = 8  # Decoded text for each character of input, which defuses compression bombs.
_LONGEST_CACHED, _LONGEST_CACHED_TEXT = 2**17, 2**12
_SHORTEST_RUN = 16

Decoder = Callable[[str], Iterator[bytes]]


class Decoded(NamedTuple):
    start: int  # The span of the outermost encoding, in the original text.
    end: int
    encoding: str
    text: str


def decodings(text: str) -> Iterator[Decoded]:
    """Each readable text hidden in `text`, outer layers first."""
    room = MAX_GROWTH * len(text) + 2 * MAX_INFLATED_BYTES
    layers = deque([(0, Decoded(0, len(text), "", text))])
    while layers:
        nesting, outer = layers.popleft()
        is_short = len(outer.text) < _LONGEST_CACHED_TEXT
        for inner in (_outermost_cached if is_short else _outermost)(outer.text):
            if nesting:
                inner = outer._replace(
                    encoding=f"{outer.encoding} of {inner.encoding}", text=inner.text
                )
            yield inner
            if (room := room - len(inner.text)) < 0:
                return
            if nesting + 1 < MAX_NESTING:
                layers.append((nesting + 1, inner))


def _outermost(text: str) -> Iterator[Decoded]:
    for encoding, run, decode in _runs(text):
        read = _readable_cached if len(run[0]) < _LONGEST_CACHED else _readable
        for inner in read(decode, run[0]):
            yield Decoded(*run.span(), encoding, inner)


@lru_cache(maxsize=2048)
def _outermost_cached(text: str) -> Iterable[Decoded]:
    """Redaction and the search for canaries read the same texts."""
    return tuple(_outermost(text))


def _runs(text: str) -> Iterator[tuple[str, re.Match[str], Decoder]]:
    if len(text) < _SHORTEST_RUN:
        return
    if len(text) > _LONGEST_CACHED and (blob := _BLOB.fullmatch(text)) and "+" in text:
        yield "base64", blob, _aligned_base64  # An image or a file, which can be nothing else.
        return
    for encoding, signs, pattern, decode in _ENCODINGS:
        if any(sign in text for sign in signs):
            yield from ((encoding, run, decode) for run in pattern.finditer(text))


def _readable(decode: Decoder, run: str) -> list[str]:
    texts = []
    for data in decode(run):
        for layer in (data, *_inflated(data)):
            # Dropping NULs reads UTF-16 too. A wrong guess leaves no printable stretch.
            if stretches := _PRINTABLE.findall(layer.replace(b"\0", b"")):
                texts.append(b" ".join(stretches).decode())
    return [text for text in dict.fromkeys(texts) if text != run]


_readable_cached = lru_cache(maxsize=256)(_readable)


def _inflated(data: bytes) -> Iterator[bytes]:
    headers = zip(range(MAX_STREAMS_PER_RUN), _COMPRESSED.finditer(data), strict=False)
    streams = [(data[header.start() :], zlib.MAX_WBITS | 32) for _, header in headers]
    for _, member in zip(range(MAX_ZIP_MEMBERS), _ZIP_MEMBER.finditer(data), strict=False):
        start = member.end() + sum(struct.unpack("<HH", member[1]))  # After its name and extras.
        streams.append((data[start : start + MAX_INFLATED_BYTES], -zlib.MAX_WBITS))
    for stream, window in (*streams, (data, -zlib.MAX_WBITS)):
        try:
            yield zlib.decompressobj(window).decompress(stream, MAX_INFLATED_BYTES)
        except zlib.error:
            continue


def _both_ways(digits: str, group: int) -> Iterator[str]:
    """A run may start anywhere in a group of digits, or be written backwards."""
    for direction in (digits, digits[::-1]):
        for skipped in range(group):
            yield direction[skipped:]


def _base64(run: str) -> Iterator[bytes]:
    for digits in _both_ways(run.translate(_TO_STANDARD_BASE64), 4):
        yield from _aligned_base64(digits)


def _aligned_base64(run: str) -> Iterator[bytes]:
    digits = run.rstrip("=")
    yield binascii.a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + "==")


def _base32(run: str) -> Iterator[bytes]:
    digits = run.lower().translate(_TO_RADIX_32)
    for skipped in range(8):
        aligned = digits[skipped:] + "0" * (-(len(digits) - skipped) % 8)
        yield int(aligned, 32).to_bytes(len(aligned) * 5 // 8)


def _hex(run: str) -> Iterator[bytes]:
    for digits in _both_ways(_HEX_DRESSING.sub("", run), 2):
        yield bytes.fromhex(digits[: len(digits) // 2 * 2])


def _character_codes(run: str) -> Iterator[bytes]:
    yield bytes(int(code) % 256 for code in re.findall(r"[0-9]{1,3}", run))


def _bits(run: str) -> Iterator[bytes]:
    yield bytes(int(octet, 2) for octet in re.findall("[01]{8}", run))


def _escapes(run: str) -> Iterator[bytes]:
    if (plain := _BACKSLASHED.sub(_unescape, html.unescape(unquote(run)))) != run:
        yield plain.encode("ascii", "ignore")


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else "/" if escape[2] == "/" else "\n"


def _pieces(run: str) -> Iterator[bytes]:
    """Short values of fields, parameters and lists, run together."""
    yield "".join(_SHORT_VALUE.findall(run)).encode("ascii", "ignore")


def _base85(run: str) -> Iterator[bytes]:
    for decode, foreign in ((base64.b85decode, _NOT_BASE85), (base64.a85decode, _NOT_ASCII85)):
        for digits in foreign.split(run):
            for skipped in range(5 if _may_be_base85(digits) else 0):
                with suppress(ValueError):
                    yield decode(digits[skipped:])


def _may_be_base85(digits: str) -> bool:
    """About three of its digits in ten are capitals, which sets it apart from code and padding."""
    if not 25 <= len(digits) <= _LONGEST_BASE85:
        return False
    return len(set(digits)) > 12 and sum(map(str.isupper, digits)) * 12 >= len(digits)


def _tag_characters(run: str) -> Iterator[bytes]:
    yield bytes(ord(char) & 0x7F for char in run)


def _compressed_bytes(run: str) -> Iterator[bytes]:
    yield from _inflated(run.encode("latin-1", "ignore"))


_PRINTABLE = re.compile(rb"[\t\n\r -~]{16,}")
_STREAM_HEADERS = ("\x1f\x8b\x08", "x\x01", "x\x9c", "x\xda")  # Of gzip and zlib.
_HEADERS = (*_STREAM_HEADERS, "PK\x03\x04")
_COMPRESSED = re.compile("|".join(_STREAM_HEADERS).encode("latin-1"))
_ZIP_MEMBER = re.compile(rb"(?s)PK\x03\x04.{4}\x08\x00.{16}(.{4})")
_HEX_DRESSING = re.compile(r"0x|[^0-9a-fA-F]")
_BACKSLASHED = re.compile(r"\\u([0-9a-fA-F]{4})|\\([nr/])")
_TO_STANDARD_BASE64 = str.maketrans("-_", "+/", ".\r\n")
_TO_RADIX_32 = str.maketrans(
    "abcdefghijklmnopqrstuvwxyz234567", "0123456789abcdefghijklmnopqrstuv", ".-"
)
_SHORT_VALUE = re.compile(r'["=]([\w+/-]{2,21})(?="(?!:)|[&\s]|$)')
_NOT_BASE85 = re.compile(r"""["',./:\[\]\\]""")
_NOT_ASCII85 = re.compile("[v-~]")
_LONGEST_BASE85 = 4096  # Its decoder is written in Python.
_BLOB = re.compile(r"[A-Za-z0-9+/]+=*")
_ANY = ("",)
# Name, text that any such run holds, pattern and decoder. A run may be broken by line ends, or by
# the dots of a host name.
_ENCODINGS: tuple[tuple[str, tuple[str, ...], re.Pattern[str], Decoder], ...] = (
    ("base64", _ANY, re.compile(r"[A-Za-z0-9+/_-]{22}[A-Za-z0-9+/_.\r\n-]*"), _base64),
    ("base32", _ANY, re.compile(r"[A-Za-z2-7]{26}[A-Za-z2-7.-]*"), _base32),
    ("hex", _ANY, re.compile(r"[0-9a-fA-F][0-9a-fA-Fx\\ :,.\n-]{30,}"), _hex),
    ("character codes", _ANY, re.compile(r"[0-9][0-9\s,;-]{45,}"), _character_codes),
    ("binary", ("01",), re.compile(r"[01][01 ]{127,}"), _bits),
    ("escapes", ("%", "&#", "\\"), re.compile(r"\S{24,}"), _escapes),
    ("pieces", ('":', '",', "&"), re.compile(r"(?s).+"), _pieces),
    ("base85", tuple("!#%&*<>?@^`|"), re.compile(r"[!-~]{25,}"), _base85),
    ("tag characters", _ANY, re.compile("[\U000e0020-\U000e007e]{16,}"), _tag_characters),
    ("compression", _HEADERS, re.compile(f"(?s)(?:{'|'.join(_HEADERS)}).*"), _compressed_bytes),
)
