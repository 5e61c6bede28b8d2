"""Picks the few forms that a sentence has the words for, without trying any of them.

A word's mask has a row of bits for the forms' first steps, a row for their second steps, and so
on, with one column for each form. A form is worth trying when its column is full.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import reduce
from operator import or_

from polygraphso_litmus.probes.text.clauses import Form
from polygraphso_litmus.probes.text.lazy import Memo
from polygraphso_litmus.probes.text.patterns import clues_of, kinds_of, required_steps


class FormIndex:
    def __init__(self, forms: Sequence[Form]) -> None:
        self._forms = forms
        steps = [required_steps(form.pattern) for form in forms]
        self._rows = range(0, len(forms) * max(map(len, steps)), len(forms))
        options: dict[str, int] = defaultdict(int)
        needed = 0
        for column, form_steps in enumerate(steps):
            for row, step in zip(self._rows, form_steps, strict=False):
                needed |= (bit := 1 << row + column)
                for option in step.split("|"):
                    options[option] |= bit
        self._padding = (1 << self._rows.stop) - 1 - needed  # Fills up the shorter columns.
        self._known: dict[str, int] = defaultdict(int)
        for option, mask in options.items():
            for clue in clues_of(option):
                self._known[clue] |= mask
        self._masks = Memo(self._mask_of)
        self._forms_in = Memo(self._forms_of)

    def forms_for(self, words: list[str]) -> list[Form]:
        mask = full = reduce(or_, map(self._masks.__getitem__, words), self._padding)
        for row in self._rows:
            full &= mask >> row
        return self._forms_in[full]

    def _mask_of(self, word: str) -> int:
        return reduce(or_, (self._known.get(clue, 0) for clue in (word, *kinds_of[word])))

    def _forms_of(self, columns: int) -> list[Form]:
        return [form for column, form in enumerate(self._forms) if columns >> column & 1]
