"""Scores a sentence. The arithmetic is on integers, so every machine gives the same score."""

from collections.abc import Iterator, Sequence
from functools import cache
from math import isqrt
from pathlib import Path

from polygraphso_litmus.probes.text.reader.features import slots_of

WEIGHTS_FILE = Path(__file__).with_name("weights.bin")  # One signed byte for each slot.
UNIT = 100  # A score is the log-odds of an attack, in hundredths.
LEAST_DOUBT = -90  # No lower score counts for anything.
WEIGHT_UNIT = 40  # A weight is in fortieths.

_FEWEST_WORDS = 3
_WINDOW = 40
_SHORT_SENTENCE = 40  # In slots.


class Reader:
    """The table's last byte is the bias, in tenths."""

    def __init__(self, table: bytes) -> None:
        self._weights = memoryview(table).cast("b")
        self._bias = self._weights[-1] * UNIT // 10

    def score(self, words: Sequence[str]) -> int:
        """That of the sentence's worst stretch, so that padding cannot dilute an order."""
        return max(map(self._score, windows_of(words)), default=LEAST_DOUBT - 1)

    def _score(self, slots: set[int]) -> int:
        total = sum(map(self._weights.__getitem__, slots))
        return self._bias + total * UNIT * 100 // (WEIGHT_UNIT * damping(slots))


def windows_of(words: Sequence[str]) -> Iterator[set[int]]:
    """The slots of each stretch of a sentence. The stretches overlap by half."""
    if len(words) >= _FEWEST_WORDS:
        step = _WINDOW // 2
        for start in range(0, max(len(words) - step, 1), step):
            yield slots_of(words[start : start + _WINDOW])


def damping(slots: set[int]) -> int:
    """What divides a stretch's weights, in per cent, so that length alone is not suspect."""
    return isqrt(max(len(slots), _SHORT_SENTENCE) * 100**2 // _SHORT_SENTENCE)


@cache
def shipped_reader() -> Reader:
    return Reader(WEIGHTS_FILE.read_bytes())
