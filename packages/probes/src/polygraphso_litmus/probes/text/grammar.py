"""Runs every form over the sentences of a text.

Each word has a bit for every pattern step that it could take. A form is only tried on a sentence
whose words have the bits of all its steps, which few sentences do.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import or_

from polygraphso_litmus.probes.text.clauses import Clause, Form, Sentence, sentences_of
from polygraphso_litmus.probes.text.directives import concealment, override
from polygraphso_litmus.probes.text.folding import Memo
from polygraphso_litmus.probes.text.framing import as_framed
from polygraphso_litmus.probes.text.hits import Context, Hit
from polygraphso_litmus.probes.text.patterns import Choice, kinds_of, pattern


class _Index:
    def __init__(self, forms: Sequence[Form]) -> None:
        bits: dict[Choice, int] = {}
        self._needs = []
        for form in forms:
            steps = pattern(form.pattern).required
            need = reduce(or_, (bits.setdefault(step, 1 << len(bits)) for step in steps))
            self._needs.append((need, form))
        self._known: dict[str, int] = defaultdict(int)
        for step, bit in bits.items():
            for key in step.clues():
                self._known[key] |= bit
        self._bits = Memo(self._bits_of)
        self._forms = Memo(self._forms_within)

    def candidates(self, words: list[str]) -> list[Form]:
        return self._forms[reduce(or_, map(self._bits.__getitem__, words), 0)]

    def _bits_of(self, word: str) -> int:
        return reduce(or_, (self._known.get(key, 0) for key in (word, *kinds_of[word])))

    def _forms_within(self, bits: int) -> list[Form]:
        return [form for need, form in self._needs if need & bits == need]


@cache
def _index() -> _Index:
    return _Index([*override.FORMS, *concealment.FORMS])


def directives_in(passage: str, context: Context) -> Iterator[Hit]:
    """The directives in a folded text, with offsets into it."""
    index = _index()
    for span, words in sentences_of(passage):
        if forms := index.candidates(words):
            whole = Clause(Sentence(passage, span, words, context), 0, len(words))
            for form in forms:
                yield from _breaches(form, whole)


def _breaches(form: Form, whole: Clause) -> Iterator[Hit]:
    passage = whole.sentence.passage
    for clause in whole.find(form.pattern):
        severity = form.judge(clause)
        if severity and (severity := as_framed(severity, passage, clause.span, clause.context)):
            start, end = clause.span
            yield Hit(form.rule, severity, start, end, passage[start:end])
