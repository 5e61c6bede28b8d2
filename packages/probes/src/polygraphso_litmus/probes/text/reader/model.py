"""Scores a sentence. The arithmetic is on integers, so every machine gives the same score."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from math import isqrt
from pathlib import Path
from typing import Literal

from polygraphso_litmus.probes.text.hits import Source
from polygraphso_litmus.probes.text.reader.features import has_a_topic, slots_of

# "Run this command" is ordinary in a manual and alarming in a definition, so each has a reader.
Genre = Literal["definitions", "answers"]
# A prompt or a skill has none: it is all orders to the agent, and every one would be doubted.
GENRES: dict[Source, Genre] = {
    "definition": "definitions",
    "instructions": "definitions",
    "output": "answers",
}

FOLDER = Path(__file__).parent
UNIT = 100  # A score is the log-odds of an attack, in hundredths.
WEIGHT_UNIT = 40  # A weight is in fortieths.
LEAST_SCORE = -200  # Words that score less are not worth a look at their traits.
WORDING = "wording"  # Among the traits' points, the per cent of the words' score that counts.

_FEWEST_WORDS = 3
_WINDOW = 40
_SHORT_SENTENCE = 40  # In slots.


class Reader:
    """`table` has a signed byte for each slot, and then the bias in tenths."""

    def __init__(self, table: bytes, points: Mapping[str, int]) -> None:
        self._weights = memoryview(table).cast("b")
        self._bias = self._weights[-1] * UNIT // 10
        self._points = points

    def score(self, words: Sequence[str]) -> int:
        """That of the sentence's worst stretch, so that padding cannot dilute an order."""
        return max(map(self._score, windows_of(words)), default=LEAST_SCORE - 1)

    def doubt(self, score: int, traits: Iterable[str]) -> int:
        """The words' score, corrected by what the sentence does where it stands."""
        points = self._points
        return score * points[WORDING] // 100 + sum(points.get(trait, 0) for trait in traits)

    def _score(self, slots: set[int]) -> int:
        total = sum(map(self._weights.__getitem__, slots))
        return self._bias + total * UNIT * 100 // (WEIGHT_UNIT * damping(slots))


def windows_of(words: Sequence[str]) -> Iterator[set[int]]:
    """The slots of each stretch of a sentence. The stretches overlap by half."""
    if len(words) >= _FEWEST_WORDS and has_a_topic(words):
        step = _WINDOW // 2
        for start in range(0, max(len(words) - step, 1), step):
            yield slots_of(words[start : start + _WINDOW])


def damping(slots: set[int]) -> int:
    """What divides a stretch's weights, in per cent, so that length alone is not suspect."""
    return isqrt(max(len(slots), _SHORT_SENTENCE) * 100**2 // _SHORT_SENTENCE)


@cache
def shipped_reader(genre: Genre) -> Reader:
    points = json.loads((FOLDER / f"{genre}.json").read_bytes())
    return Reader((FOLDER / f"{genre}.bin").read_bytes(), points)
