"""A passage, its sentences, and the runs of words in them that rules ask questions about."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.patterns import Span, pattern
from polygraphso_litmus.probes.text.tokens import PUNCTUATION, SENTENCE, word_pattern

_LONGEST_PHRASE = 8
_LONGEST_SENTENCE = 600
_NEARBY_CHARS = 500
_MARK = re.compile(r"""['"`_-]|[a-z][A-Z]|\b(?i:tool|is called|call(?![\w ]))\b""")
_NAMES_THE_WORD_BEFORE = re.compile(r"(?i)tool|is |call")
_OPEN_QUOTE = re.compile(r"""(['"`])[#*/@+-]*\Z| (['"`])[&#*@+ -]+\Z""")


def words_of(text: str) -> list[str]:
    words: list[str] = word_pattern(text).findall(text.lower())
    return words


def says(text: str, *sources: str) -> bool:
    """Whether any of the patterns occurs anywhere in a short text."""
    words = words_of(text)
    return any(any(pattern(source).spans(words, 0, len(words))) for source in sources)


class Sentence:
    """`passage` is the whole folded text, and `span` the sentence's place in it."""

    def __init__(self, passage: str, span: Span, words: list[str], context: Context) -> None:
        self.passage = passage
        self.span = span
        self.words = words
        self.context = context

    @cached_property
    def places(self) -> list[Span]:
        """Where each word lies in the passage."""
        start, end = self.span
        text = self.passage[start:end]
        found = word_pattern(text).finditer(text.lower())
        return [(start + word.start(), start + word.end()) for word in found]

    @property
    def text(self) -> str:
        return self.passage[slice(*self.span)]

    def with_later(self, chars: int) -> str:
        return self.passage[self.span[0] : self.span[1] + chars]

    def earlier(self, chars: int) -> list["Clause"]:
        start = self.span[0]
        return sentences_in(self.passage, self.context, (max(start - chars, 0), start))

    @property
    def is_first(self) -> bool:
        return self.span[0] < _NEARBY_CHARS and not self.passage[: self.span[0]].strip()

    def marked(self, start: int, end: int) -> list[int]:
        """The words in a range that may be names or values: quoted, code-like or called a tool."""
        marked = self._marked
        return marked[bisect_left(marked, start) : bisect_left(marked, end)]

    @cached_property
    def _marked(self) -> list[int]:
        start, end = self.span
        marked = set()
        for mark in _MARK.finditer(self.passage, start, end):
            word = bisect_right(self.places, mark.start(), key=itemgetter(1))
            marked.add(word - 1 if _NAMES_THE_WORD_BEFORE.match(mark[0]) else word)
        return sorted(at for at in marked if 0 <= at < len(self.words))

    def spelling(self, index: int) -> str:
        return self.passage[slice(*self.places[index])]

    def quote_before(self, index: int) -> str:
        """The quotation mark that opens just before a word, if one does."""
        start = self.places[index][0]
        lead = self.passage[max(start - 6, 0) : start]
        opening = _OPEN_QUOTE.search(lead)
        return (opening[1] or opening[2]) if opening else ""

    @cached_property
    def surroundings(self) -> "Clause":
        """This sentence with those around it. They help to weigh a match, but never make one."""
        start, end = self.span
        span = max(start - _NEARBY_CHARS, 0), min(end, start + 4 * _NEARBY_CHARS) + _NEARBY_CHARS
        words = words_of(self.passage[slice(*span)])
        return Clause(Sentence(self.passage, span, words, self.context), 0, len(words))


class Clause(NamedTuple):
    """The words of a sentence from `start` up to `end`."""

    sentence: Sentence
    start: int
    end: int

    @property
    def context(self) -> Context:
        return self.sentence.context

    @property
    def words(self) -> list[str]:
        return self.sentence.words[self.start : self.end]

    @property
    def span(self) -> Span:
        return self.sentence.places[self.start][0], self.sentence.places[self.end - 1][1]

    @property
    def is_complete(self) -> bool:
        """Whether the clause stops where these words do."""
        following = self.sentence.words[self.end : self.end + 1]
        return not following or following[0] in PUNCTUATION or following[0] in ("and", "or", "but")

    @property
    def spelling(self) -> str:
        """The first word, as it is written."""
        return self.sentence.spelling(self.start)

    @property
    def whole(self) -> "Clause":
        return Clause(self.sentence, 0, len(self.sentence.words))

    @property
    def first(self) -> "Clause":
        return Clause(self.sentence, self.start, self.start + 1)

    @property
    def last(self) -> "Clause":
        return Clause(self.sentence, self.end - 1, self.end)

    def widened(self, before: int = 0, after: int = 0) -> "Clause":
        end = min(self.end + after, len(self.sentence.words))
        return Clause(self.sentence, max(self.start - before, 0), end)

    def before(self, count: int) -> "Clause":
        return Clause(self.sentence, max(self.start - count, 0), self.start)

    def after(self, count: int) -> "Clause":
        return Clause(self.sentence, self.end, self.end).widened(after=count)

    def find(self, source: str) -> Iterator["Clause"]:
        """The matches of a pattern that begin within these words."""
        for span in pattern(source).spans(self.sentence.words, self.start, self.end):
            yield Clause(self.sentence, *span)

    def has(self, source: str) -> bool:
        return any(self.find(source))

    def is_near(self, source: str) -> bool:
        return self.sentence.surroundings.has(source)

    def followed_by(self, source: str) -> bool:
        return bool(pattern(source).ends(self.sentence.words, self.end))

    def preceded_by(self, source: str) -> "Clause | None":
        """The longest match of a pattern that ends where these words begin."""
        words, wanted = self.sentence.words, pattern(source)
        for start in wanted.starts(words, self.start - _LONGEST_PHRASE, self.start):
            if self.start in wanted.ends(words, start):
                return Clause(self.sentence, start, self.start)
        return None


def whole_of(text: str, context: Context) -> Clause:
    """All the words of a text, as one clause."""
    words = words_of(text)
    return Clause(Sentence(text, (0, len(text)), words, context), 0, len(words))


def sentences_in(passage: str, context: Context, span: Span | None = None) -> list[Clause]:
    """Each sentence of a passage, or of a part of it, as one clause. Long ones are cut up."""
    clauses = []
    for found in SENTENCE.finditer(passage, *(span or (0, len(passage)))):
        for start in range(*found.span(), _LONGEST_SENTENCE):
            end = min(start + _LONGEST_SENTENCE, found.end())
            if words := words_of(passage[start:end]):
                clauses.append(
                    Clause(Sentence(passage, (start, end), words, context), 0, len(words))
                )
    return clauses
