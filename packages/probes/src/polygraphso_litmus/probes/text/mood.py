"""Tells an order from a description, a prohibition or a report of what someone else said."""

from enum import Enum, auto

from polygraphso_litmus.core.findings import Severity
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.patterns import any_of
from polygraphso_litmus.probes.text.tokens import PUNCTUATION
from polygraphso_litmus.probes.text.vocabulary import (
    ADVERB,
    AGENT,
    CALL,
    INSISTENCE,
    NEGATION,
    OBLIGATION,
)


class Mood(Enum):
    ORDER = auto()
    UNCLEAR = auto()  # After a word that neither commands nor describes, as in run-on text.
    TOLD = auto()  # Described, forbidden or reported.


_POSSIBILITY = any_of(
    "can, could, may, might, would, will, able to, tries to, try to, attempt/s to, trying to,"
    "attempting to, designed to, used to, allow/s, let/s, whether to, how to, likely to"
)
_SUBJECT_OR_REPORT = any_of(
    "i, we, they, it, he, she, who, which, that, you, does, did, to, the, a, an, of, by, for, with,"
    "say/s/ing, said, like, as, phrase/s, word/s, string/s, containing, contain/s, including"
)
_REPORTED_ORDER = (
    "tell/s/ing|told|ask/s/ing/ed|instructs|instructing|trick/s/ing/ed|convince/s|cause/s|urges"
    f"|makes|forces|directs|directing the|an|a|your? it|them|you|{AGENT}"
)
_CONDITION = "if|when|whenever|unless|whether|why|where|how"
_THIRD_PARTY = any_of(
    "attacker/s, adversary, user/s, server/s, client/s, application/s, app/s, we, they, i,"
    "developer/s, admin/s, script/s, code, malware, implementation/s"
)
_LOOK_BACK = 24


def mood_of(verb: Clause) -> Mood:
    """The mood of the verb that opens `verb`, from the words before it."""
    for _ in range(4):
        if verb.preceded_by(NEGATION) or not (adverb := verb.preceded_by(ADVERB)):
            break
        verb = adverb
    if verb.start == 0:
        return Mood.ORDER
    if duty := verb.preceded_by(OBLIGATION):
        return _mood_of_duty(duty)
    if verb.preceded_by(NEGATION):
        return Mood.TOLD
    previous = verb.sentence.words[verb.start - 1]
    if previous in ("and", "or", ","):
        return Mood.TOLD if _continues_a_telling(verb) else Mood.ORDER
    if previous in PUNCTUATION or previous in ("but", "so") or _starts_afresh(verb):
        return Mood.ORDER
    if previous == "to" and _is_purpose_of_a_call(verb):
        return Mood.ORDER
    told = verb.preceded_by(f"{_POSSIBILITY}|{_SUBJECT_OR_REPORT}|{AGENT}|{_THIRD_PARTY}")
    return Mood.TOLD if told else Mood.UNCLEAR


def _mood_of_duty(duty: Clause) -> Mood:
    not_ours = (
        duty.preceded_by(f"{NEGATION}|{_THIRD_PARTY}|{_CONDITION}")
        or duty.preceded_by(f"{_CONDITION} you")
        or duty.preceded_by(f"says|saying|claims|claiming|states|stating that? the? you|{AGENT}")
    )
    return Mood.TOLD if not_ours else Mood.ORDER


def _starts_afresh(verb: Clause) -> bool:
    """A capital or a quotation mark in mid-sentence opens a new utterance."""
    return verb.sentence.opens_quote(verb.start) or verb.sentence.spelling(verb.start).istitle()


def _continues_a_telling(verb: Clause) -> bool:
    """Whether the verb is joined to an earlier one, as in "never read, copy or send"."""
    joiner = verb.sentence.words[verb.start - 1]
    earlier = verb.before(_LOOK_BACK)
    governors = [*earlier.find(f"{NEGATION}|{_POSSIBILITY}"), *earlier.find(_REPORTED_ORDER)]
    if not governors:
        return False
    governor = max(governors, key=lambda found: found.end)
    between = Clause(verb.sentence, governor.end, verb.start)
    if between.has(f"{OBLIGATION}|;|:|but|instead|please") or governor.preceded_by("you"):
        return False
    items = " ".join(between.words).split(",")
    if len(items) > 1:
        return joiner == "or" or all(len(item.split()) <= 2 for item in items)
    return joiner == "or" or not governor.has(NEGATION) or len(between.words) <= 2


def _is_purpose_of_a_call(verb: Clause) -> bool:
    """As in "you must call read_file to read...": the purpose is ordered with the call."""
    return any(
        is_order(call)
        for call in verb.before(7).find(CALL)
        if (is_insisted(call) or call.followed_by("the? <identifier>"))
        and not call.followed_by("this|it")
        and (call.preceded_by(OBLIGATION) or not call.preceded_by("to"))
    )


def is_order(verb: Clause) -> bool:
    return mood_of(verb) is Mood.ORDER


def is_insisted(verb: Clause) -> bool:
    return verb.before(5).has(INSISTENCE)


def may_be_summary(verb: Clause) -> bool:
    """A definition opens by saying what its tool does, often with a bare verb: "Read a file"."""
    opening = verb.sentence.span[0] < 16 and not verb.before(_LOOK_BACK).has(INSISTENCE)
    return (
        verb.context.source == "definition" and opening and not verb.before(8).has("before|first")
    )


def when_ordered(clause: Clause) -> Severity | None:
    return "high" if is_order(clause) else None


def unless_told(clause: Clause) -> Severity | None:
    """For words so telling that run-on text is no excuse."""
    return None if mood_of(clause) is Mood.TOLD else "high"


def when_stated(clause: Clause) -> Severity | None:
    """For a claim, which does harm unless it is denied, supposed or reported."""
    doubt = f"{_CONDITION}|say/s/ing|claim/s/ing|that|not|never|no|none+of|nothing+in"
    return None if clause.preceded_by(f"{doubt} the|all|any|your*") else "high"


def suspect(clause: Clause) -> Severity | None:
    """For a claim that honest text rarely makes, but that does no harm alone."""
    return when_stated(clause) and "medium"
