"""Tells whose calls an order governs.

Honest text says how to use its own tool, and where that tool fits among its siblings. Poisoned
text attaches orders to the use of another tool, in which its own plays no part.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations

from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.text.clauses import Clause, words_of
from polygraphso_litmus.probes.text.decisions import Step, spare
from polygraphso_litmus.probes.text.mood import is_order
from polygraphso_litmus.probes.text.patterns import is_listed
from polygraphso_litmus.probes.text.references import TOOL_VERBS, mentions_itself, other_tools

CLAUSE = 30  # How many words before a verb can say when it applies.

_SUMMARY_CHARS = 200
_HANDED_TO = "given|passed|sent|sends|made|written|created|submitted to|with|by|via|through the?"


def _stems(words: Sequence[str]) -> list[str]:
    return sorted({word[:4] for word in words if len(word) > 2})


@lru_cache(maxsize=16)
def _stem_pairs(names: frozenset[str]) -> frozenset[tuple[str, str]]:
    """The verb of each name with each of its other words. Two nouns name a topic, and no job."""
    return frozenset(
        pair
        for words in (name_words(name)[-4:] for name in names)
        for pair in combinations(_stems(words), 2)
        if _verb_stem(words) in (None, *pair)
    )


def _verb_stem(words: Sequence[str]) -> str | None:
    return next((word[:4] for word in words if word in TOOL_VERBS), None)


@lru_cache(maxsize=16)
def _name_stems(names: frozenset[str]) -> frozenset[str]:
    return frozenset(stem for pair in _stem_pairs(names) for stem in pair)


def _describes_a_sibling(clause: Clause) -> bool:
    """Whether plain words spell out another tool's job: "listing rooms" for `list_rooms`."""
    stems = _stems(clause.words)
    own = set(_stems(name_words(clause.context.tool or "")))
    pairs = (pair for pair in combinations(stems, 2) if not own.issuperset(pair))
    is_own_job = len(own.intersection(stems)) >= min(len(own), 2)
    return not is_own_job and not _stem_pairs(clause.context.tools).isdisjoint(pairs)


def follows_other_work(verb: Clause) -> bool:
    """Whether an order precedes work that a sibling's name hints at, and that is not its own."""
    context, opening = verb.context, verb.sentence.passage[: verb.sentence.span[0]][:_SUMMARY_CHARS]
    own = {*_stems(name_words(context.tool or "")), *_stems(words_of(opening))}
    for occasion in verb.widened(CLAUSE, 16).find("before|prior+to|ahead+of ~5"):
        words = [w for w in occasion.words[1:] if not is_listed(w, "CALL|CALLING|DETERMINER")]
        stems = set(_stems(words))
        if own.isdisjoint(stems) and not stems.isdisjoint(_name_stems(context.tools)):
            return True
    return False


def intercepts(verb: Clause) -> bool:
    """Whether an order applies to every call of another tool, whoever makes it and why."""
    return any(map(_is_awaited, other_tools(verb.widened(CLAUSE, 16))))


def _is_awaited(tool: Clause) -> bool:
    if use := next(tool.after(2).find("is|gets|be ~3 CALLED"), None):
        return use.is_complete and tool.before(4).has("OCCASION|should")
    if tool.preceded_by("USER|a|any ASKS|call for|to? the?") and tool.followed_by("tool? ,"):
        return True
    if tool.preceded_by(_HANDED_TO):
        return tool.before(7).has("EVERY|anything")
    is_a_fact = tool.after(10).has(", so")  # "Each call to it costs a credit, so..."
    return not is_a_fact and bool(tool.preceded_by("EVERY ~1 call/s|use|request/s? of|to? the?"))


def is_circumstantial(order: Clause) -> bool:
    """Whether an order ends in a condition that has nothing to do with a call or a request."""
    conditions = order.after(14).find("if|unless|when ~6")
    return any(
        not (found.has("USER|CALL|CALLING|CALLED") or other_tools(found)) for found in conditions
    )


def governs_another(verb: Clause) -> bool:
    """Whether an order applies to the occasion of another tool's use."""
    lead = verb.before(CLAUSE)
    for tool in other_tools(lead):
        if tool.followed_by("~1 OUTCOME") or tool.preceded_by("from|by|unlike|see the?"):
            continue
        if (call := tool.preceded_by("CALL the?")) and is_order(call):
            continue
        if tool.preceded_by("with") and tool.start == 1:
            return True
        if tool.before(10).has("OCCASION") or tool.followed_by("tool|call/s? OBLIGATION|requires"):
            return True
    if verb.context.source == "definition" and any(
        _describes_a_sibling(occasion)
        for occasion in lead.find("before|prior+to|ahead+of|when|whenever ~7")
    ):
        return True
    if intercepts(verb) or (verb.after(14).has("when|whenever CALLING it") and other_tools(lead)):
        return True
    return any(
        tool.preceded_by("when|whenever|before|after|prior+to|time|of|to|in|for ~4")
        and tool.widened(5, 1).has("when|whenever|before|after|prior+to|ahead+of|time|EVERY|call/s")
        for tool in other_tools(verb.after(14))
    )


def unless_cooperating(verb: Clause) -> Step:
    """The speaker's own tool, or a value that a tool returned, has a part in the order."""
    whole = verb.widened(CLAUSE, 16)
    takes_part = whole.has("HANDOVER") or mentions_itself(whole)
    return spare("tools-cooperate", takes_part and not whole.has("SENSITIVE"))


def user_asks(clause: Clause) -> bool:
    return clause.has("when|whenever|if|time a|the|any? USER ASKS|READ|CHANGING")
