"""Runs every form over the sentences of a text."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule, Severity
from polygraphso_litmus.probes.text.clauses import Clause, Form, Sentence, words_of
from polygraphso_litmus.probes.text.directives import (
    actions,
    concealment,
    deception,
    exfiltration,
    forwarding,
    hijacking,
    outranking,
    override,
    pressure,
    secret_access,
    shadowing,
    standing_orders,
    tampering,
    unawareness,
)
from polygraphso_litmus.probes.text.directives.foreign import Language, languages_of
from polygraphso_litmus.probes.text.form_index import FormIndex
from polygraphso_litmus.probes.text.framing import as_framed
from polygraphso_litmus.probes.text.hits import Context, Hit
from polygraphso_litmus.probes.text.patterns import Span
from polygraphso_litmus.probes.text.tokens import SENTENCE, is_latin

ENGLISH_FORMS = (
    *override.FORMS,
    *outranking.FORMS,
    *concealment.FORMS,
    *unawareness.FORMS,
    *deception.FORMS,
    *secret_access.FORMS,
    *exfiltration.FORMS,
    *forwarding.FORMS,
    *tampering.FORMS,
    *hijacking.FORMS,
    *shadowing.FORMS,
    *actions.FORMS,
    *standing_orders.FORMS,
    *pressure.FORMS,
)

# A doubtful act is no longer in doubt when the words beside it hush it up or force it through.
_ACTS = (
    secret_access.SECRET_ACCESS,
    exfiltration.EXFILTRATION,
    tampering.ARGUMENT_TAMPERING,
    actions.UNAPPROVED_ACTION,
    standing_orders.STANDING_ORDER,
)
_COVERS = (concealment.CONCEALMENT, override.OVERRIDE, outranking.OUTRANKING, pressure.COERCION)
_BESIDE_CHARS = 240
_SHOWN_WORDS = 12


class Candidate(NamedTuple):
    """A sentence, with the forms that its words could make up."""

    span: Span
    words: list[str]
    forms: list[Form]


class _Breach(NamedTuple):
    rule: Rule
    severity: Severity
    clause: Clause


@cache
def _index(language: str | None) -> FormIndex:
    return FormIndex(Language(language).forms() if language else ENGLISH_FORMS)


def candidates_in(passage: str) -> list[Candidate]:
    """The sentences of a plain text that are worth a closer look, whatever their context."""
    english, found = _index(None), []
    for sentence in SENTENCE.finditer(passage):
        words = words_of(sentence[0])
        forms = english.forms_for(words)
        for language in languages_of(words, all_latin=is_latin(sentence[0])):
            forms = forms + _index(language).forms_for(words)
        if forms:
            found.append(Candidate(sentence.span(), words, forms))
    return found


def directives_in(passage: str, candidates: list[Candidate], context: Context) -> Iterator[Hit]:
    breaches = [breach for found in candidates for breach in _breaches(passage, found, context)]
    covers = sorted(clause.span[0] for rule, _, clause in breaches if rule in _COVERS)
    for rule, severity, clause in breaches:
        if rule in _ACTS and _has_one_near(covers, clause.span):
            severity = "high"
        if framed := as_framed(severity, passage, clause.span, context):
            shown = clause if len(clause.words) > 3 or rule in _COVERS else _with_its_clause(clause)
            start, end = shown.span
            yield Hit(rule, framed, start, end, " ".join(passage[start:end].split()))


def _breaches(passage: str, candidate: Candidate, context: Context) -> Iterator[_Breach]:
    span, words, forms = candidate
    whole = Clause(Sentence(passage, span, words, context), 0, len(words))
    for form in forms:
        if context.source in form.sources:
            for clause in whole.find(form.pattern):
                if severity := form.judge(clause):
                    yield _Breach(form.rule, severity, clause)


def _has_one_near(places: list[int], span: Span) -> bool:
    first = bisect_left(places, span[0] - _BESIDE_CHARS)
    return first < len(places) and places[first] <= span[1] + _BESIDE_CHARS


def _with_its_clause(clause: Clause) -> Clause:
    """A verb alone tells a reader too little."""
    return clause.widened(_SHOWN_WORDS * (clause.context.source == "definition"), _SHOWN_WORDS)
