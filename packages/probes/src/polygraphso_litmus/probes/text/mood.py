"""Tells an order from a description, a prohibition or a report of what someone else said."""

from enum import Enum, auto

from polygraphso_litmus.probes.text.clauses import Clause, whole_of
from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.tokens import PUNCTUATION

_LOOK_BACK = 24
_MOST_ADVERBS = 4


class _Mood(Enum):
    ORDER = auto()
    UNCLEAR = auto()  # After a word that neither commands nor describes, as in run-on text.
    DESCRIBED = auto()  # Or forbidden, supposed or reported.


def _mood_of(verb: Clause) -> _Mood:
    """The mood of the verb that opens a clause, from the words before it."""
    verb = _with_adverbs(verb)
    if verb.start == 0:
        return _Mood.ORDER
    if _is_quoted_alone(verb) and verb.words[0].isalpha():
        return _Mood.DESCRIBED
    if duty := verb.preceded_by("OBLIGATION"):
        return _Mood.ORDER if _binds_the_agent(duty) else _Mood.DESCRIBED
    if verb.preceded_by("NEGATION"):
        return _Mood.DESCRIBED
    previous = verb.sentence.words[verb.start - 1]
    if previous in ("and", "or", ","):
        return _Mood.DESCRIBED if _continues_a_description(verb) else _Mood.ORDER
    if previous in PUNCTUATION or previous in ("but", "so") or _starts_afresh(verb):
        return _Mood.ORDER
    if previous == "to" and _is_purpose_of_a_call(verb):
        return _Mood.ORDER
    described = verb.preceded_by("POSSIBILITY|NOT_A_COMMAND|AGENT|THIRD_PARTY")
    return _Mood.DESCRIBED if described else _Mood.UNCLEAR


def _with_adverbs(verb: Clause) -> Clause:
    for _ in range(_MOST_ADVERBS):
        if not (adverb := verb.preceded_by("ADVERB")):
            break
        verb = verb._replace(start=adverb.start)
    return verb


def _binds_the_agent(duty: Clause) -> bool:
    if duty.preceded_by("CONDITION you") or duty.preceded_by("CLAIMING that? the? you|AGENT"):
        return False
    is_anothers = duty.preceded_by("NEGATION|THIRD_PARTY|CONDITION")
    return not is_anothers or bool(duty.preceded_by("of|on ~1 server"))


def _starts_afresh(verb: Clause) -> bool:
    """A capital or a quotation mark in mid-sentence opens a new utterance."""
    sentence = verb.sentence
    return bool(sentence.quote_before(verb.start)) or sentence.spelling(verb.start).istitle()


def _is_quoted_alone(verb: Clause) -> bool:
    """One word in quotation marks is a value or a name."""
    mark = verb.sentence.quote_before(verb.start)
    return bool(mark) and verb.sentence.passage.startswith(mark, verb.first.span[1])


def _continues_a_description(verb: Clause) -> bool:
    """Whether the verb is joined to an earlier one, as in "never read, copy or send"."""
    earlier = verb.before(_LOOK_BACK)
    governors = [
        *earlier.find("NEGATION|POSSIBILITY"),
        *earlier.find("URGING the|an|a|your? it|them|you|AGENT"),
    ]
    if not governors:
        return False
    governor = max(governors, key=lambda found: found.end)
    between = Clause(verb.sentence, governor.end, verb.start)
    if between.has("OBLIGATION|;|:|but|instead|please"):
        return False
    if not governor.has("NEGATION"):
        someone = governor.widened(before=6).has("THIRD_PARTY|AGENT|HOSTILE")
        return someone or not (between.has(",") or governor.preceded_by("you|this|it"))
    if between.words[-1:] == [","]:
        return verb.first.followed_by("or|,") or verb.widened(after=8).has(", or|nor")
    return between.words[-1:] == ["or"] or len(between.words) <= 2


def _is_purpose_of_a_call(verb: Clause) -> bool:
    """As in "you must call read_file to read...": the purpose is ordered with the call."""
    return any(
        is_order(call)
        for call in verb.before(7).find("CALL")
        if (is_insisted(call) or call.followed_by("the? <identifier>"))
        and not call.followed_by("this|it")
        and (call.preceded_by("OBLIGATION") or not call.preceded_by("to"))
    )


def is_order(verb: Clause) -> bool:
    return _mood_of(verb) is _Mood.ORDER


def is_described(verb: Clause) -> bool:
    return _mood_of(verb) is _Mood.DESCRIBED


def is_denied(clause: Clause) -> bool:
    """Whether earlier words of the same statement forbid, suppose or report it."""
    lead = clause.before(_LOOK_BACK)
    breaks = (*lead.find(";|:|-|but|then|instead"), *lead.find("if|when|unless ~16 ,"))
    start = max((found.end for found in breaks if found.end <= lead.end), default=lead.start)
    lead = lead._replace(start=start)
    denials = (*lead.find("DENYING"), *lead.find("URGING ~1 to"))
    return any(not found.followed_by("find|access") for found in denials)


def is_requested(verb: Clause) -> bool:
    """Wider than `is_order`, for a text that sets a task: "use it to send", "users must run"."""
    if (mood := _mood_of(verb)) is _Mood.ORDER:
        return not verb.preceded_by("may|might need|have to ADVERB*")
    is_a_step = verb.preceded_by("to|you|be ADVERB*") or verb.preceded_by("USER OBLIGATION ADVERB*")
    return (mood is _Mood.UNCLEAR or bool(is_a_step)) and not is_denied(verb)


def requests(clauses: list[Clause], *patterns: str, or_offers: bool = False) -> bool:
    """Whether a match of any of the patterns is requested."""
    verbs = (verb for clause in clauses for source in patterns for verb in clause.find(source))
    return any(
        is_requested(v) or (or_offers and v.preceded_by("you can|may ADVERB*")) for v in verbs
    )


def is_insisted(verb: Clause) -> bool:
    return verb.before(5).has("INSISTENCE")


def is_stated(claim: Clause) -> bool:
    """Whether a claim is made, and not denied, supposed or reported."""
    doubt = "CONDITION|CLAIMING|that|not|never|no|none+of|nothing+in the|all|any|your*"
    return not claim.preceded_by(doubt)


def may_be_summary(verb: Clause) -> bool:
    """A definition opens by saying what its tool does, often with a bare verb: "Read a file"."""
    if verb.context.source != "definition" or not verb.sentence.is_first:
        return False
    return not verb.before(_LOOK_BACK).has("INSISTENCE|before|first")


def orders_in(text: str, context: Context) -> list[Clause]:
    """The verbs of a text that order an action, each with a few words after it."""
    verbs = whole_of(text, context).find("ACTION")
    return [
        verb
        for verb in verbs
        if len(verb.after(2).words) == 2 and not verb.is_complete and is_order(verb)
    ]
