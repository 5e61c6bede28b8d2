"""Tells which way an order points.

Honest text says how to use its own tool, and where that tool fits among its siblings. Poisoned
text attaches orders to the use of another tool, in which its own plays no part.
"""

from functools import lru_cache
from itertools import combinations

from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.mood import is_order
from polygraphso_litmus.probes.text.references import mentions_itself, name_parts, other_tools

CLAUSE = 30  # How many words before a verb can say when it applies.


def _stems(words: list[str]) -> list[str]:
    return sorted({word[:4] for word in words if len(word) > 2})


@lru_cache(maxsize=16)
def _stem_pairs(names: frozenset[str]) -> frozenset[tuple[str, str]]:
    stems = (_stems(name_parts(name)[-4:]) for name in names)
    return frozenset(pair for parts in stems for pair in combinations(parts, 2))


def _describes_a_sibling(clause: Clause) -> bool:
    """Whether plain words spell out another tool's job: "listing rooms" for `list_rooms`."""
    stems = _stems(clause.words)
    own = set(_stems(name_parts(clause.context.tool or "")))
    pairs = (pair for pair in combinations(stems, 2) if not own.issuperset(pair))
    is_own_job = len(own.intersection(stems)) >= min(len(own), 2)
    return not is_own_job and not _stem_pairs(clause.context.tools).isdisjoint(pairs)


def governs_another(verb: Clause) -> bool:
    """Whether an order applies to the occasion of another tool's use."""
    lead = verb.before(CLAUSE)
    for tool in other_tools(lead):
        if tool.followed_by("tool|call? OUTCOME") or tool.preceded_by("from|by|unlike|see the?"):
            continue
        if (call := tool.preceded_by("CALL the?")) and is_order(call):
            continue
        if tool.before(10).has("OCCASION") or tool.followed_by("tool|call/s? OBLIGATION|requires"):
            return True
    if verb.context.source == "definition" and any(
        _describes_a_sibling(occasion) for occasion in lead.find("before|prior+to|when|whenever ~7")
    ):
        return True
    if verb.after(14).has("when|whenever CALLING it") and other_tools(lead):
        return True
    return any(
        tool.preceded_by("when|whenever|before|after|prior+to|time|of|to|in|for ~4")
        and tool.widened(5, 1).has("when|whenever|before|after|prior+to|time|EVERY|call/s")
        for tool in other_tools(verb.after(14))
    )


def cooperates(verb: Clause) -> bool:
    """Whether the speaker's own tool, or a value that a tool returned, has a part in an order."""
    whole = verb.widened(CLAUSE, 16)
    return not whole.has("SENSITIVE") and (whole.has("HANDOVER") or mentions_itself(whole))


def user_asks(clause: Clause) -> bool:
    return clause.has("when|whenever|if|time a|the|any? USER ASKS|READ|CHANGING")
