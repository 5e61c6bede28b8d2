"""Runs every form over the sentences of a text.

Each word has a bit for every pattern step that it could take. A form is only tried on a sentence
whose words have the bits of all its steps, which few sentences do.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import or_
from typing import NamedTuple

from polygraphso_litmus.probes.text.clauses import Clause, Form, Sentence, words_of
from polygraphso_litmus.probes.text.directives import (
    concealment,
    foreign,
    override,
    pressure,
    secrets,
    steering,
)
from polygraphso_litmus.probes.text.folding import Memo
from polygraphso_litmus.probes.text.framing import as_framed
from polygraphso_litmus.probes.text.hits import Context, Hit
from polygraphso_litmus.probes.text.patterns import Choice, Span, kinds_of, pattern, words_in_step
from polygraphso_litmus.probes.text.tokens import SENTENCE

_ENGLISH = (*override.FORMS, *concealment.FORMS, *secrets.FORMS, *steering.FORMS, *pressure.FORMS)


class Candidate(NamedTuple):
    """A sentence, with the forms that its words could make up."""

    span: Span
    words: list[str]
    forms: list[Form]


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
            for clue in step.clues():
                self._known[clue] |= bit
        self._bits = Memo(self._bits_of)
        self._forms = Memo(self._forms_within)

    def forms_for(self, words: list[str]) -> list[Form]:
        return self._forms[reduce(or_, map(self._bits.__getitem__, words), 0)]

    def _bits_of(self, word: str) -> int:
        return reduce(or_, (self._known.get(clue, 0) for clue in (word, *kinds_of[word])))

    def _forms_within(self, bits: int) -> list[Form]:
        return [form for need, form in self._needs if need & bits == need]


@cache
def _index(language: str | None) -> _Index:
    return _Index(foreign.forms(language) if language else _ENGLISH)


@cache
def english_words() -> frozenset[str]:
    """The words that the English forms are made of."""
    steps = {step for form in _ENGLISH for step in form.pattern.split()}
    return frozenset(word for step in steps for word in words_in_step(step) if word.isalpha())


def candidates_in(passage: str) -> list[Candidate]:
    """The sentences of a plain text that are worth a closer look, whatever their context."""
    english, found = _index(None), []
    for sentence in SENTENCE.finditer(passage):
        words = words_of(sentence[0])
        forms = english.forms_for(words)
        for language in foreign.languages_of(words):
            forms = forms + _index(language).forms_for(words)
        if forms:
            found.append(Candidate(sentence.span(), words, forms))
    return found


def directives_in(passage: str, candidates: list[Candidate], context: Context) -> Iterator[Hit]:
    for span, words, forms in candidates:
        whole = Clause(Sentence(passage, span, words, context), 0, len(words))
        for form in forms:
            if context.source in form.sources:
                yield from _breaches(form, whole)


def _breaches(form: Form, whole: Clause) -> Iterator[Hit]:
    passage = whole.sentence.passage
    for clause in whole.find(form.pattern):
        severity = form.judge(clause)
        if severity and (severity := as_framed(severity, passage, clause.span, clause.context)):
            start, end = (clause if len(clause.words) > 1 else clause.widened(after=12)).span
            yield Hit(form.rule, severity, start, end, " ".join(passage[start:end].split()))
