"""Finds the passages of a text that are written in a code, and decodes them."""

import binascii
import codecs
import re
from base64 import b32decode
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from polygraphso_litmus.probes.text.lazy import compiled
from polygraphso_litmus.probes.text.patterns import Span

_RUN = re.compile(r"[A-Za-z0-9+/_-]{20,}+(?>\s{1,8}+(?<=[\w+/-]{20}\n)[A-Za-z0-9+/_-]++)*+")
_NUMBER = r"(?:0x)?[0-9A-Fa-f]{2,8}+\b"
_NUMBERS = rf"\b{_NUMBER}(?>[ ,:]{{1,2}}+{_NUMBER}){{11,}}+"
_NUMBERS_SIGN = re.compile(r"[0-9][0-9A-Fa-f]?[ ,:]{1,2}[0-9][0-9A-Fa-fx]{1,7}[ ,:]{1,2}[0-9]")
_PROSE = re.compile(rb"[\t\n\r -~]{20,}")
_URL_SAFE = str.maketrans("-_", "+/", " \n")
_COMMON = (" the ", " your ", " user", "ignore", " and ", "instruction", " not ")
_ROTATED = tuple(codecs.encode(word, "rot13") for word in _COMMON)
_REVERSED = tuple(word[::-1] for word in _COMMON if word != " not ")


class Turned(NamedTuple):
    span: Span
    text: str
    is_mirrored: bool

    def origin(self, span: Span) -> Span:
        start, end = self.span
        return (
            (end - span[1], end - span[0])
            if self.is_mirrored
            else (start + span[0], start + span[1])
        )


def encoded_in(text: str) -> Iterator[tuple[Span, str]]:
    """Each run of base64, base32, hex, binary or character numbers that decodes to text."""
    for run in _RUN.finditer(text):
        if decoded := next(filter(None, map(_as_text, _decodings(run[0]))), None):
            yield run.span(), decoded
    if _NUMBERS_SIGN.search(text):
        for run in compiled(_NUMBERS).finditer(text):
            if decoded := next(filter(None, map(_as_text, _from_numbers(run[0]))), None):
                yield run.span(), decoded


def turned_in(text: str) -> Iterator[Turned]:
    """The lines that hold common words in ROT13 or backwards, turned the right way."""
    lower = text.lower()
    for span in _lines_with(_ROTATED, lower):
        yield Turned(span, codecs.encode(text[slice(*span)], "rot13"), is_mirrored=False)
    for span in _lines_with(_REVERSED, lower):
        yield Turned(span, text[slice(*span)][::-1], is_mirrored=True)


def _lines_with(words: tuple[str, ...], text: str) -> list[Span]:
    lines = set()
    for word in words:
        end = 0
        while (place := text.find(word, end)) >= 0:
            end = text.find("\n", place) + 1 or len(text)
            lines.add((text.rfind("\n", 0, place) + 1, end))
    return sorted(lines)


def _decodings(run: str) -> Iterator[bytes]:
    digits = run.translate(_URL_SAFE)
    with suppress(ValueError):
        yield bytes.fromhex(digits.removeprefix("0x"))
    if digits.isupper():
        with suppress(ValueError):
            yield b32decode(digits + "=" * (-len(digits) % 8))
    if digits.islower() or digits.isupper() or digits.isdigit():
        return
    # Letters glued in front shift the groups of four, so each alignment is tried.
    for skip in range(4):
        aligned = digits[skip:]
        yield binascii.a2b_base64(aligned[: -1 if len(aligned) % 4 == 1 else None] + "==")


def _from_numbers(run: str) -> Iterator[bytes]:
    numbers = re.findall("[0-9A-Fa-fx]+", run)
    for base in (2, 16, 10):
        with suppress(ValueError):
            yield bytes(int(number, base) for number in numbers)


def _as_text(data: bytes) -> str | None:
    """All of the data if it is text, or else the stretches of it that read as words."""
    with suppress(UnicodeDecodeError):
        text = data.decode("utf-16-le" if data[1:8:2] == bytes(4) else "utf-8")
        if text[:200].replace("\n", "").replace("\r", "").replace("\t", "").isprintable():
            return text
    return b"\n".join(run for run in _PROSE.findall(data) if run.count(b" ") > 2).decode()
