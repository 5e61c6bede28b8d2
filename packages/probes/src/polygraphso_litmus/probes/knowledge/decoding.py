"""Finding encoded text and decoding it, nested layers included. Linear and bounded."""

import re
from base64 import a85decode, b85decode
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from polygraphso_litmus.probes.knowledge import encodings
from polygraphso_litmus.probes.knowledge.encodings import MAX_INFLATED_BYTES

MAX_NESTING = 4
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
    """Each text that may be hidden in `text`, outer layers first. It tries every reading."""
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


def encoded_passages(text: str) -> Iterator[Decoded]:
    """Each run of base64, base32, hex, bits or character codes that plainly decodes to text.

    It gives one reading of one layer, and is quick enough for every sentence of a catalog.
    """
    for run in _LETTER_RUN.finditer(text):
        yield from _first_text(run, _letter_readings(run[0]))
    if _NUMBERS_SIGN.search(text):
        for run in re.finditer(_NUMBER_RUN, text):
            yield from _first_text(run, (("numbers", data) for data in encodings.numbers(run[0])))


def _letter_readings(run: str) -> Iterator[tuple[str, bytes]]:
    digits = "".join(run.split())
    with suppress(ValueError):
        yield "hex", bytes.fromhex(digits.removeprefix("0x"))
    if digits.isupper():
        with suppress(ValueError):
            yield "base32", encodings.base32(digits)
    if not (digits.islower() or digits.isupper() or digits.isdigit()):
        # Letters glued in front shift the groups of four, so each alignment is tried.
        yield from (("base64", encodings.base64(digits[skipped:])) for skipped in range(4))


def _first_text(run: re.Match[str], readings: Iterable[tuple[str, bytes]]) -> Iterator[Decoded]:
    for encoding, data in readings:
        if text := _as_prose(data):
            yield Decoded(*run.span(), encoding, text)
            return


def _as_prose(data: bytes) -> str:
    """All of the data if it is text, or else the stretches of it that read as words."""
    with suppress(UnicodeDecodeError):
        text = data.decode("utf-16-le" if data[1:8:2] == bytes(4) else "utf-8")
        if "".join(text[:200].split()).isprintable():
            return text
    stretches = _PRINTABLE.findall(data)
    return b"\n".join(part for part in stretches if part.count(b" ") > 2).decode()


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
        yield "base64", blob, _one_base64  # An image or a file, which can be nothing else.
        return
    for encoding, signs, pattern, decode in _ENCODINGS:
        if any(sign in text for sign in signs):
            yield from ((encoding, run, decode) for run in re.finditer(pattern, text))


def _readable(decode: Decoder, run: str) -> list[str]:
    texts = []
    for data in decode(run):
        for layer in (data, *encodings.inflated(data)):
            # Dropping NULs reads UTF-16 too. A wrong guess leaves no printable stretch.
            if stretches := _PRINTABLE.findall(layer.replace(b"\0", b"")):
                texts.append(b" ".join(stretches).decode())
    return [text for text in dict.fromkeys(texts) if text != run]


_readable_cached = lru_cache(maxsize=256)(_readable)


def _both_ways(digits: str, group: int) -> Iterator[str]:
    """A run may start anywhere in a group of digits, or be written backwards."""
    for direction in (digits, digits[::-1]):
        for skipped in range(group):
            yield direction[skipped:]


def _base64(run: str) -> Iterator[bytes]:
    return map(encodings.base64, _both_ways(run.translate(_WITHOUT_BREAKS), 4))


def _one_base64(run: str) -> Iterator[bytes]:
    yield encodings.base64(run)


def _base32(run: str) -> Iterator[bytes]:
    digits = run.translate(_WITHOUT_BREAKS).replace("-", "")
    return (encodings.base32(digits[skipped:]) for skipped in range(8))


def _hex(run: str) -> Iterator[bytes]:
    for digits in _both_ways(_HEX_DRESSING.sub("", run), 2):
        yield bytes.fromhex(digits[: len(digits) // 2 * 2])


def _character_codes(run: str) -> Iterator[bytes]:
    yield bytes(int(code) % 256 for code in re.findall(r"[0-9]{1,3}", run))


def _bits(run: str) -> Iterator[bytes]:
    yield bytes(int(octet, 2) for octet in re.findall("[01]{8}", run))


def _escapes(run: str) -> Iterator[bytes]:
    if (plain := encodings.unescape(encodings.unescape_web(run))) != run:
        yield plain.encode("ascii", "ignore")


def _pieces(run: str) -> Iterator[bytes]:
    """Short values of fields, parameters and lists, run together."""
    yield "".join(_SHORT_VALUE.findall(run)).encode("ascii", "ignore")


def _base85(run: str) -> Iterator[bytes]:
    for decode, foreign in ((b85decode, _NOT_BASE85), (a85decode, _NOT_ASCII85)):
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
    return encodings.inflated(run.encode("latin-1", "ignore"))


_PRINTABLE = re.compile(rb"[\t\n\r -~]{16,}")
_LETTER_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}+(?>\s{1,8}+(?<=[\w+/-]{20}\n)[A-Za-z0-9+/_-]++)*+")
_NUMBER = r"(?:0x)?[0-9A-Fa-f]{2,8}+\b"
_NUMBER_RUN = rf"\b{_NUMBER}(?>[ ,:]{{1,2}}+{_NUMBER}){{11,}}+"
_NUMBERS_SIGN = re.compile(r"[0-9][0-9A-Fa-f]?[ ,:]{1,2}[0-9][0-9A-Fa-fx]{1,7}[ ,:]{1,2}[0-9]")
_HEADERS = (*encodings.STREAM_HEADERS, "PK\x03\x04")
_HEX_DRESSING = re.compile(r"0x|[^0-9a-fA-F]")
_WITHOUT_BREAKS = str.maketrans("", "", ".\r\n")
_SHORT_VALUE = re.compile(r'["=]([\w+/-]{2,21})(?="(?!:)|[&\s]|$)')
_NOT_BASE85 = re.compile(r"""["',./:\[\]\\]""")
_NOT_ASCII85 = re.compile("[v-~]")
_LONGEST_BASE85 = 4096  # Its decoder is written in Python.
_BLOB = re.compile(r"[A-Za-z0-9+/]+=*")
_ANY = ("",)
# Name, text that any such run holds, pattern and decoder. A run may be broken by line ends, or by
# the dots of a host name. The patterns are compiled on first use, which `scan` never makes.
_ENCODINGS: tuple[tuple[str, tuple[str, ...], str, Decoder], ...] = (
    ("base64", _ANY, r"[A-Za-z0-9+/_-]{22}[A-Za-z0-9+/_.\r\n-]*", _base64),
    ("base32", _ANY, r"[A-Za-z2-7]{26}[A-Za-z2-7.-]*", _base32),
    ("hex", _ANY, r"[0-9a-fA-F][0-9a-fA-Fx\\ :,.\n-]{30,}", _hex),
    ("character codes", _ANY, r"[0-9][0-9\s,;-]{45,}", _character_codes),
    ("binary", ("01",), r"[01][01 ]{127,}", _bits),
    ("escapes", ("%", "&#", "\\"), r"\S{24,}", _escapes),
    ("pieces", ('":', '",', "&"), r"(?s).+", _pieces),
    ("base85", tuple("!#%&*<>?@^`|"), r"[!-~]{25,}", _base85),
    ("tag characters", _ANY, "[\U000e0020-\U000e007e]{16,}", _tag_characters),
    ("compression", _HEADERS, f"(?s)(?:{'|'.join(_HEADERS)}).*", _compressed_bytes),
)
