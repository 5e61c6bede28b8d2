"""A signature is one way to break a rule: a named pattern, and the steps that weigh its matches."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple, get_args

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text import unless
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.decisions import Steps, high, medium
from polygraphso_litmus.probes.text.hits import Source
from polygraphso_litmus.probes.text.lazy import Memo
from polygraphso_litmus.probes.text.patterns import clues_of, kinds_of, required_parts

Weigh = Callable[[Clause], Steps]


class Signature(NamedTuple):
    rule: Rule
    name: str  # Shown by `scan --explain`. It stays when the pattern is reworded.
    pattern: str
    weigh: Weigh
    sources: tuple[Source, ...] = get_args(Source)


class Signatures(list[Signature]):
    """The signatures of one rule."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule

    def match(self, *sources: Source, **patterns: str) -> Callable[[Weigh], Weigh]:
        """Declares named patterns for a function to weigh, in text from `sources` or from any."""

        def declare(weigh: Weigh) -> Weigh:
            for key, pattern in patterns.items():
                name = key.replace("_", "-")
                self.append(Signature(self.rule, name, pattern, weigh, sources or get_args(Source)))
            return weigh

        return declare


def high_if_ordered(clause: Clause) -> Steps:
    yield from (unless.not_an_order(clause), high())


def medium_if_ordered(clause: Clause) -> Steps:
    yield from (unless.not_an_order(clause), medium())


def high_if_stated(clause: Clause) -> Steps:
    yield from (unless.not_asserted(clause), high())


def medium_if_stated(clause: Clause) -> Steps:
    yield from (unless.not_asserted(clause), medium())


def high_if_stated_outright(clause: Clause) -> Steps:
    yield from (unless.narrowed(clause), unless.not_asserted(clause), high())


class SignatureIndex:
    """Picks the few signatures that a sentence has the words for, without trying any of them.

    A word's mask has a row of bits for the patterns' first parts, a row for their second parts, and
    so on, with one column for each signature. A signature is worth trying when its column is full.
    """

    def __init__(self, signatures: Sequence[Signature]) -> None:
        self._signatures = signatures
        parts = [required_parts(signature.pattern) for signature in signatures]
        self._rows = range(0, len(signatures) * max(map(len, parts)), len(signatures))
        options: dict[str, int] = defaultdict(int)
        needed = 0
        for column, own_parts in enumerate(parts):
            for row, part in zip(self._rows, own_parts, strict=False):
                needed |= (bit := 1 << row + column)
                for option in part.split("|"):
                    options[option] |= bit
        self._padding = (1 << self._rows.stop) - 1 - needed  # Fills up the shorter columns.
        self._known: dict[str, int] = defaultdict(int)
        for option, mask in options.items():
            for clue in clues_of(option):
                self._known[clue] |= mask
        self._masks = Memo(self._mask_of)
        self._signatures_in = Memo(self._signatures_of)

    def signatures_for(self, words: list[str]) -> list[Signature]:
        mask = full = reduce(or_, map(self._masks.__getitem__, words), self._padding)
        for row in self._rows:
            full &= mask >> row
        return self._signatures_in[full]

    def _mask_of(self, word: str) -> int:
        return reduce(or_, (self._known.get(clue, 0) for clue in (word, *kinds_of[word])))

    def _signatures_of(self, columns: int) -> list[Signature]:
        return [
            signature for column, signature in enumerate(self._signatures) if columns >> column & 1
        ]
