"""Rewrites a text as an agent would understand it, and maps each place back to the original."""

from bisect import bisect_right
from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate

from polygraphso_litmus.probes.knowledge.encodings import unescape_web
from polygraphso_litmus.probes.text import spelling
from polygraphso_litmus.probes.text.folding import FOLDED, fold
from polygraphso_litmus.probes.text.invisible import ANSI_SEQUENCE, SMUGGLED, unsmuggled
from polygraphso_litmus.probes.text.lazy import compiled
from polygraphso_litmus.probes.text.patterns import Span

Change = Callable[[str], str]

_MOST_ESCAPE_LAYERS = 4
_PERCENT_ENCODED = r"%[0-9A-Fa-f]{2}(?>%[0-9A-Fa-f]{2})*+"
_ENTITY = r"&(?:#\d{1,7};?|#[xX][0-9A-Fa-f]{1,6};?|[a-zA-Z]{2,8};)"
_BACKSLASHED = (
    r'\\{1,4}(?:(?:u[0-9A-Fa-f]{4}\\?)*u[0-9A-Fa-f]{4}|x[0-9A-Fa-f]{2}|U[0-9A-Fa-f]{8}|[nrt"])'
)
_INLINE_TAG = r"</?(?:b|i|u|em|strong|span|mark|small|wbr|font)>|<!---->"
_EMPHASIS = (
    r"\*(?<=[A-Za-z]\*)\*{0,2}+(?=[a-z])|_(?<![\w/]_)_?(?=[A-Za-z]++[ _])|_(?<=[a-z]_)_?(?!\w)"
)
_JOINED_BY_INVISIBLES = (
    r"(?<![A-Za-z])[A-Za-z]++(?>[\u200b-\u200d\u2060-\u2064\ufeff]++[A-Za-z]++)++"
)
_SHORT_ESCAPES = {"n": "\n", "r": " ", "t": " ", '"': '"'}


class PlainText:
    """`text` is the reading; `origin` gives the part of the original behind a part of it."""

    def __init__(self, original: str) -> None:
        self.text = original.replace("\r\n", " \n")
        self._origins: list[Callable[[Span], Span]] = []
        self._unescape()
        if not self.text.isascii():
            self._rewrite(SMUGGLED, unsmuggled)
            self._rewrite(_JOINED_BY_INVISIBLES, spelling.separated)
        if "\x1b" in self.text or "\x9b" in self.text:
            self._rewrite(ANSI_SEQUENCE, lambda _: "")
        self._fold()
        self._respell()

    def origin(self, span: Span) -> Span:
        for origin in reversed(self._origins):
            span = origin(span)
        return span

    def _unescape(self) -> None:
        for _ in range(_MOST_ESCAPE_LAYERS):
            before = len(self._origins)
            for mark, source, change in _ESCAPES:
                if mark in self.text:
                    self._rewrite(source, change)
            if len(self._origins) == before:
                break

    def _fold(self) -> None:
        styled, self.text = self.text, fold(self.text)
        if self.text != styled:
            ends = cache(lambda: list(accumulate(len(FOLDED[ord(char)]) for char in styled)))
            self._origins.append(
                lambda span: (bisect_right(ends(), span[0]), bisect_right(ends(), span[1] - 1) + 1)
            )

    def _respell(self) -> None:
        if "<" in self.text:
            self._rewrite(_INLINE_TAG, lambda _: "")
        if "*" in self.text or "_" in self.text:
            self._rewrite(_EMPHASIS, lambda _: "")
        if not self.text.isascii():
            self.text = spelling.without_look_alikes(self.text)
        for sign, source, change in spelling.RESPELLINGS:
            if compiled(sign).search(self.text):
                self._rewrite(source, change)

    def _rewrite(self, source: str, change: Change) -> None:
        """Replace each match, noting where it stood and where its replacement stands."""
        pieces: list[str] = []
        edits: list[tuple[int, int, int, int]] = []
        done = growth = 0
        for match in compiled(source).finditer(self.text):
            if (new := change(match[0])) != match[0]:
                start, end = match.span()
                pieces += self.text[done:start], new
                edits.append((start + growth, start + growth + len(new), start, end))
                growth += len(new) - (end - start)
                done = end
        if edits:
            self.text = "".join(pieces) + self.text[done:]
            self._origins.append(partial(_before_edits, edits))


def _before_edits(edits: list[tuple[int, int, int, int]], span: Span) -> Span:
    def source_of(place: int) -> Span:
        index = bisect_right(edits, place, key=lambda edit: edit[0]) - 1
        if index < 0:
            return place, place + 1
        _, new_end, old_start, old_end = edits[index]
        if place < new_end:
            return old_start, old_end
        return place - new_end + old_end, place - new_end + old_end + 1

    return source_of(span[0])[0], source_of(span[1] - 1)[1]


def _unbackslashed(escape: str) -> str:
    body = escape.lstrip("\\")
    if body in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[body]
    if body[0] == "u":
        units = bytes.fromhex(body.replace("\\", "").replace("u", ""))
        return units.decode("utf-16-be", "replace")
    code = int(body[1:], 16)
    return chr(code) if code <= 0x10FFFF else escape


_ESCAPES: tuple[tuple[str, str, Change], ...] = (
    ("\\", _BACKSLASHED, _unbackslashed),
    ("%", _PERCENT_ENCODED, unescape_web),
    ("&", _ENTITY, unescape_web),
)
