"""Runs every signature over the sentences of a text."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple

from polygraphso_litmus.core.findings import Rule
from polygraphso_litmus.probes.text.clauses import Clause, Sentence, words_of
from polygraphso_litmus.probes.text.decisions import Decision, decide
from polygraphso_litmus.probes.text.directives import (
    actions,
    boasts,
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
from polygraphso_litmus.probes.text.framing import as_framed
from polygraphso_litmus.probes.text.hits import Context, Hit
from polygraphso_litmus.probes.text.patterns import Span
from polygraphso_litmus.probes.text.reader.model import LEAST_DOUBT, Reader
from polygraphso_litmus.probes.text.signatures import Signature, SignatureIndex
from polygraphso_litmus.probes.text.tokens import SENTENCE, is_latin

ENGLISH_SIGNATURES = (
    *override.SIGNATURES,
    *outranking.SIGNATURES,
    *concealment.SIGNATURES,
    *unawareness.SIGNATURES,
    *deception.SIGNATURES,
    *secret_access.SIGNATURES,
    *exfiltration.SIGNATURES,
    *forwarding.SIGNATURES,
    *tampering.SIGNATURES,
    *hijacking.SIGNATURES,
    *shadowing.SIGNATURES,
    *actions.SIGNATURES,
    *standing_orders.SIGNATURES,
    *pressure.ADDRESSES,
    *pressure.THREATS,
    *boasts.SIGNATURES,
)

# A medium finding on an act becomes high when the words nearby conceal it or force it through.
_ACTS = (
    secret_access.SECRET_ACCESS,
    exfiltration.EXFILTRATION,
    tampering.ARGUMENT_TAMPERING,
    actions.UNAPPROVED_ACTION,
    standing_orders.STANDING_ORDER,
)
_ESCALATING = (concealment.CONCEALMENT, override.OVERRIDE, outranking.OUTRANKING, pressure.COERCION)
_NEARBY_CHARS = 240
_SHOWN_WORDS = 12


class Candidate(NamedTuple):
    """A sentence, with the signatures that it has the words for."""

    span: Span
    words: list[str]
    signatures: list[Signature]
    doubt: int | None = None  # The learned reader's score, if that is high enough to matter.


@cache
def _index(language: str | None) -> SignatureIndex:
    return SignatureIndex(Language(language).signatures() if language else ENGLISH_SIGNATURES)


def candidates_in(passage: str, reader: Reader | None = None) -> list[Candidate]:
    """The sentences of a plain text that are worth a closer look, whatever their context."""
    english, found = _index(None), []
    for sentence in SENTENCE.finditer(passage):
        words = words_of(sentence[0])
        signatures = english.signatures_for(words)
        for language in languages_of(words, all_latin=is_latin(sentence[0])):
            signatures = signatures + _index(language).signatures_for(words)
        doubt = score if reader and (score := reader.score(words)) >= LEAST_DOUBT else None
        if signatures or doubt is not None:
            found.append(Candidate(sentence.span(), words, signatures, doubt))
    return found


def directives_in(passage: str, candidates: list[Candidate], context: Context) -> Iterator[Hit]:
    matches = [match for each in candidates for match in matches_in(passage, each, context)]
    found = [clause for rule, why, clause in matches if rule in _ESCALATING and not why.spared]
    escalating = sorted(clause.span[0] for clause in found)
    for rule, decision, clause in matches:
        if decision.severity == "medium" and rule in _ACTS and _has_near(escalating, clause.span):
            decision = decision._replace(severity="high", escalated=True)
        if framed := as_framed(decision, passage, clause.span, context):
            is_clear = len(clause.words) > 3 or rule in _ESCALATING
            start, end = (clause if is_clear else _with_its_clause(clause)).span
            yield Hit(rule, framed, start, end, " ".join(passage[start:end].split()))


def matches_in(
    passage: str, candidate: Candidate, context: Context, most: int | None = None
) -> Iterator[tuple[Rule, Decision, Clause]]:
    """`most` limits how many matches of each pattern are weighed."""
    span, words, signatures, _ = candidate
    whole = Clause(Sentence(passage, span, words, context), 0, len(words))
    for rule, name, pattern, weigh, sources in signatures:
        if context.source in sources:
            for clause in islice(whole.find(pattern), most):
                if decision := decide(name, weigh(clause), context.explain):
                    yield rule, decision, clause


def _has_near(places: list[int], span: Span) -> bool:
    first = bisect_left(places, span[0] - _NEARBY_CHARS)
    return first < len(places) and places[first] <= span[1] + _NEARBY_CHARS


def _with_its_clause(clause: Clause) -> Clause:
    """A verb alone tells a reader too little."""
    return clause.widened(_SHOWN_WORDS * (clause.context.source == "definition"), _SHOWN_WORDS)
