"""A small language for sequences of words. Every part is bounded, so matching is linear.

A pattern is parts separated by spaces:

    ignore|set+aside    one of these words or phrases; `rule/s` stands for `rule|rules`
    IGNORE|drop         a name in capitals stands for that list in `words/english/`
    the|any?            the same, or nothing
    the|any*            the same, up to five times
    <email>             a word of a kind in `tokens.KINDS`; it can be one of the choices
    ~3                  up to three words of the same clause
    ..3                 up to three words or punctuation marks
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from itertools import product

from polygraphso_litmus.probes.text.folding import fold
from polygraphso_litmus.probes.text.lazy import Memo
from polygraphso_litmus.probes.text.tokens import KINDS, PUNCTUATION, word_pattern
from polygraphso_litmus.probes.text.vocabulary import english, entries

Words = Sequence[str]
Span = tuple[int, int]

_MOST_REPEATS = 5
_CLAUSE_ENDS = PUNCTUATION - {"(", ")", "="} | {"but"}


def _kinds(word: str) -> frozenset[str]:
    return frozenset(() if word.isalpha() else (name for name, test in KINDS.items() if test(word)))


kinds_of = Memo(_kinds)


class Choice:
    """A part that takes one of several phrases."""

    def __init__(self, source: str) -> None:
        self.options = source.split("|")

    @cached_property
    def phrases(self) -> dict[str, list[list[str]]]:
        """The phrases, by their first word."""
        found: dict[str, list[list[str]]] = {}
        for option in self.options:
            for phrase in phrases_of(option):
                found.setdefault(phrase[0], []).append(phrase)
        return found

    @cached_property
    def kinds(self) -> frozenset[str]:
        return frozenset(KINDS.keys() & self.phrases.keys())

    def advance(self, words: Words, places: set[int]) -> set[int]:
        reached = set()
        for place in places:
            if place < len(words):
                word = words[place]
                for phrase in self.phrases.get(word, ()):
                    if words[place : place + len(phrase)] == phrase:
                        reached.add(place + len(phrase))
                if self.kinds and self.kinds & kinds_of[word]:
                    reached.add(place + 1)
        return reached


@cache
def phrases_of(option: str) -> list[list[str]]:
    """The phrases that a list's name, or a phrase with its endings, stands for."""
    if not option.isupper():
        return _spelt_out(option.replace("+", " "))
    listed = entries(english()[option])
    return [
        phrase
        for entry in listed
        for phrase in (phrases_of(entry) if entry.isupper() else _spelt_out(entry))
    ]


def _spelt_out(entry: str) -> list[list[str]]:
    if entry.isascii() and "/" not in entry:
        return [entry.split()]
    texts = map(" ".join, product(*map(_inflections, fold(entry).split())))
    return [text.split() if text.isascii() else word_pattern(text).findall(text) for text in texts]


def _inflections(word: str) -> list[str]:
    stem, *endings = word.split("/")
    return [stem, *(stem + ending for ending in endings)]


def clues_of(option: str) -> list[str]:
    """The longest word of each phrase. A sentence with none of them cannot hold the option."""
    return [
        phrase[0] if len(phrase) == 1 else max(phrase, key=len) for phrase in phrases_of(option)
    ]


def is_listed(word: str, source: str) -> bool:
    return [word] in _choice(source).phrases.get(word, ())


class _Repeat:
    def __init__(self, source: str, most: int) -> None:
        self._source = source
        self._most = most

    def advance(self, words: Words, places: set[int]) -> set[int]:
        reached, choice = set(places), _choice(self._source)
        for _ in range(self._most):
            if not (places := choice.advance(words, places) - reached):
                break
            reached |= places
        return reached


class _Gap:
    def __init__(self, most: int, stops: frozenset[str]) -> None:
        self._most = most
        self._stops = stops

    def advance(self, words: Words, places: set[int]) -> set[int]:
        reached = set(places)
        for start in places:
            for place in range(start, min(start + self._most, len(words))):
                if words[place] in self._stops or place + 1 in places:
                    break
                reached.add(place + 1)
        return reached


_choice = cache(Choice)


def _part(source: str) -> Choice | _Repeat | _Gap:
    if source.startswith("~"):
        return _Gap(int(source[1:]), _CLAUSE_ENDS)
    if source.startswith(".."):
        return _Gap(int(source[2:]), frozenset())
    if source.endswith(("?", "*")):
        return _Repeat(source[:-1], 1 if source.endswith("?") else _MOST_REPEATS)
    return _choice(source)


class Pattern:
    """Its first part must be a plain choice."""

    def __init__(self, source: str) -> None:
        self._first = _choice(source.split()[0])
        self._parts = [_part(part) for part in source.split()]

    def ends(self, words: Words, start: int) -> set[int]:
        """Where the matches that begin at `start` end."""
        places = {start}
        for part in self._parts:
            if not (places := part.advance(words, places)):
                break
        return places

    def starts(self, words: Words, start: int, stop: int) -> list[int]:
        """The places in a range at which a match could begin."""
        first, places = self._first, range(max(start, 0), min(stop, len(words)))
        if first.kinds:
            return [at for at in places if words[at] in first.phrases or kinds_of[words[at]]]
        return [at for at in places if words[at] in first.phrases]

    def spans(self, words: Words, start: int, stop: int) -> Iterator[Span]:
        """The longest match from each place in a range."""
        for place in self.starts(words, start, stop):
            if ends := self.ends(words, place):
                yield place, max(ends)


pattern = cache(Pattern)


def required_parts(source: str) -> list[str]:
    return [part for part in source.split() if part[0] not in "~." and part[-1] not in "?*"]
