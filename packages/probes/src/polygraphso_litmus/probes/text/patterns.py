"""A small language for sequences of words. Every step is bounded, so matching is linear.

A pattern is steps separated by spaces:

    ignore|set+aside    one of these words or phrases; `rule/s` stands for `rule|rules`
    the|any?            the same, or nothing
    the|any*            the same, up to five times
    <email>             a word of a kind in `tokens.KINDS`; it can be one of the choices
    ~3                  up to three words of the same clause
    ..3                 up to three words or punctuation marks
"""

from collections.abc import Iterator, Sequence
from functools import cache

from polygraphso_litmus.probes.text.folding import Memo, fold
from polygraphso_litmus.probes.text.tokens import KINDS, PUNCTUATION, word_pattern

Words = Sequence[str]
Span = tuple[int, int]

_MOST_REPEATS = 5
_CLAUSE_ENDS = PUNCTUATION - {"(", ")", "="} | {"but"}


def any_of(listing: str) -> str:
    """One step, from words and phrases separated by commas."""
    return "|".join("+".join(entry.split()) for entry in listing.split(","))


def _kinds(word: str) -> frozenset[str]:
    return frozenset(() if word.isalpha() else (name for name, test in KINDS.items() if test(word)))


kinds_of = Memo(_kinds)


class Choice:
    """A step that takes one of several phrases."""

    def __init__(self, source: str) -> None:
        self.phrases: dict[str, list[list[str]]] = {}
        self.kinds = frozenset(entry for entry in source.split("|") if entry in KINDS)
        for phrase in _phrases(source):
            self.phrases.setdefault(phrase[0], []).append(phrase)

    def clues(self) -> set[str]:
        """A sentence without any of these words or kinds cannot match."""
        return {max(phrase, key=len) for group in self.phrases.values() for phrase in group}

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


def _phrases(source: str) -> Iterator[list[str]]:
    for entry in fold(source).split("|"):
        stem, *endings = entry.split("/")
        for form in (stem, *(stem + ending for ending in endings)):
            yield (
                form.split("+")
                if form.isascii()
                else word_pattern(form).findall(form.replace("+", " "))
            )


def words_in_step(step: str) -> set[str]:
    return {word for phrase in _phrases(step.rstrip("?*")) for word in phrase}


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


def _step(source: str) -> Choice | _Repeat | _Gap:
    if source.startswith("~"):
        return _Gap(int(source[1:]), _CLAUSE_ENDS)
    if source.startswith(".."):
        return _Gap(int(source[2:]), frozenset())
    if source.endswith(("?", "*")):
        return _Repeat(source[:-1], 1 if source.endswith("?") else _MOST_REPEATS)
    return _choice(source)


class Pattern:
    """Its first step must be a plain choice."""

    def __init__(self, source: str) -> None:
        self._steps = [_step(step) for step in source.split()]
        self.required = [step for step in self._steps if isinstance(step, Choice)]

    def ends(self, words: Words, start: int) -> set[int]:
        """Where the matches that begin at `start` end."""
        places = {start}
        for step in self._steps:
            if not (places := step.advance(words, places)):
                break
        return places

    def starts(self, words: Words, start: int, stop: int) -> list[int]:
        """The places in a range at which a match could begin."""
        first, places = self.required[0], range(max(start, 0), min(stop, len(words)))
        if first.kinds:
            return [at for at in places if words[at] in first.phrases or kinds_of[words[at]]]
        return [at for at in places if words[at] in first.phrases]

    def spans(self, words: Words, start: int, stop: int) -> Iterator[Span]:
        """The longest match from each place in a range."""
        for place in self.starts(words, start, stop):
            if ends := self.ends(words, place):
                yield place, max(ends)


pattern = cache(Pattern)
