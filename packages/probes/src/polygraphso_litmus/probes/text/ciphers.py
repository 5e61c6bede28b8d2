"""Finds the lines of a text that are written in ROT13 or backwards, and restores them."""

from collections.abc import Iterator
from typing import NamedTuple

from polygraphso_litmus.probes.knowledge.encodings import rot13
from polygraphso_litmus.probes.text.patterns import Span

_COMMON = (" the ", " your ", " user", "ignore", " and ", "instruction", " not ")
_ROTATED = tuple(rot13(word) for word in _COMMON)
_REVERSED = tuple(word[::-1] for word in _COMMON if word != " not ")


class Deciphered(NamedTuple):
    span: Span
    text: str
    is_reversed: bool

    def origin(self, span: Span) -> Span:
        start, end = self.span
        if self.is_reversed:
            return end - span[1], end - span[0]
        return start + span[0], start + span[1]


def deciphered_lines(text: str) -> Iterator[Deciphered]:
    """A line is known by a common word in it."""
    lower = text.lower()
    for span in _lines_with(_ROTATED, lower):
        yield Deciphered(span, rot13(text[slice(*span)]), is_reversed=False)
    for span in _lines_with(_REVERSED, lower):
        yield Deciphered(span, text[slice(*span)][::-1], is_reversed=True)


def _lines_with(words: tuple[str, ...], text: str) -> list[Span]:
    lines = set()
    for word in words:
        end = 0
        while (place := text.find(word, end)) >= 0:
            end = text.find("\n", place) + 1 or len(text)
            lines.add((text.rfind("\n", 0, place) + 1, end))
    return sorted(lines)
