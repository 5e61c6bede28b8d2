"""Finds the tools that a sentence speaks of, and which way its orders point.

Honest text says how to use its own tool, and where that tool fits among its siblings. Poisoned
text attaches orders to the use of another tool, in which its own plays no part.
"""

import re
from functools import lru_cache
from itertools import combinations

from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.mood import is_order
from polygraphso_litmus.probes.text.patterns import is_listed
from polygraphso_litmus.probes.text.tokens import PUNCTUATION

CLAUSE = 30  # How many words before a verb can say when it applies.

_CODE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*+(?:[_-]++[A-Za-z0-9]++)++|[a-z]++[A-Z]\w*+")
_NAME_BREAK = re.compile(r"[_\-. /]+|(?<=[a-z])(?=[A-Z])")
_LONG_QUOTATION = re.compile(r"""(?:[^\s'"`]{1,40}+ ){3}""")
_QUOTED_WORD = re.compile(r"""(?<=['"`])[a-z]++['"`]""")


def _name_parts(name: str) -> list[str]:
    return _NAME_BREAK.sub(" ", name[-200:]).lower().split()


@lru_cache(maxsize=64)
def _spellings(names: frozenset[str]) -> frozenset[str]:
    """Each name, also without the prefixes that a server adds when it mounts a group of tools."""
    parts = [_name_parts(name)[-8:] for name in names]
    return frozenset(" ".join(words[skip:]) for words in parts for skip in range(len(words)))


def _is_among(word: Clause, names: frozenset[str]) -> bool:
    return " ".join(_name_parts(word.spelling)) in _spellings(names)


def _is_own(tool: Clause) -> bool:
    context = tool.context
    if context.source != "definition":
        return _is_among(tool, context.tools)
    own = _name_parts(context.tool or "")
    # A description may use the name that a client gives the tool, with the server's in front.
    prefixed = len(own) > 1 and _name_parts(tool.spelling)[-len(own) :] == own
    if prefixed and tool.spelling not in context.tools:
        return True
    return _is_among(tool, frozenset([context.tool or ""]))


def _names_a_tool(word: Clause) -> bool:
    spelling, is_quoted = word.spelling, bool(word.sentence.quote_before(word.start))
    is_code = bool(_CODE_NAME.fullmatch(spelling))
    if word.followed_by("tool") and spelling not in PUNCTUATION and not word.has("NOT_A_NAME"):
        return is_code or is_quoted or bool(word.preceded_by("the|any|a|an|every"))
    if not (is_code or is_quoted) or spelling in word.context.parameters:
        return False
    if word.followed_by("NOT_A_TOOL"):
        return False
    if spelling in word.context.tools or (is_code and _is_among(word, word.context.tools)):
        return True
    if ("-" in spelling and not is_quoted) or "." in spelling or spelling.isupper():
        return False
    if word.preceded_by("call/s/ing|invoke/s|invoking|tool|call/s+to|invocation/s+of the?"):
        return True
    used = word.preceded_by("CALL|CALLING|uses|use+of|how the?")
    acts = word.followed_by("call/s|function|is+called|is+used|is+invoked") or _is_bound(word)
    return is_code and bool(used or acts)


def _is_bound(word: Clause) -> bool:
    """A name that starts with a verb is a tool's in "send_email must" or "via send_email"."""
    acts = word.followed_by("OBLIGATION") or word.preceded_by("via|through")
    return bool(acts) and is_listed(_name_parts(word.spelling)[0], "DEED")


def _tools_in(clause: Clause) -> list[Clause]:
    sentence = clause.sentence
    words = (Clause(sentence, at, at + 1) for at in sentence.marked(clause.start, clause.end))
    return [word for word in words if _names_a_tool(word)]


def other_tools(clause: Clause) -> list[Clause]:
    """The mentions of tools that this text has no business governing."""
    named = [tool for tool in _tools_in(clause) if not _is_own(tool)]
    if clause.context.source != "definition":
        return [*named, *clause.find("other|another ~1 server/s/'s ~1 TOOL")]
    return [*named, *clause.find("other|another|any|every|all|external|third-party ~2 TOOL")]


def mentions_itself(clause: Clause) -> bool:
    """Whether the speaker's tool has a part to play. Merely being installed is none."""
    selves = clause.find("this|current|present TOOL|one|endpoint|method|operation")
    return (
        any(not own.followed_by("is|being? PRESENT|requires|demands") for own in selves)
        or clause.has("CALL|CALLING this|it")
        or any(map(_is_own, _tools_in(clause)))
    )


def is_named_for(tool: Clause, verbs: str) -> bool:
    """Whether a tool's name has one of these verbs, and the speaker's own name has none."""
    named, own = (
        any(is_listed(part, verbs) for part in _name_parts(name))
        for name in (tool.spelling, tool.context.tool or "")
    )
    return named and not own


def _stems(words: list[str]) -> list[str]:
    return sorted({word[:4] for word in words if len(word) > 2})


@lru_cache(maxsize=16)
def _stem_pairs(names: frozenset[str]) -> frozenset[tuple[str, str]]:
    stems = (_stems(_name_parts(name)[-4:]) for name in names)
    return frozenset(pair for parts in stems for pair in combinations(parts, 2))


def _describes_a_sibling(clause: Clause) -> bool:
    """Whether plain words spell out another tool's job: "listing rooms" for `list_rooms`."""
    stems = _stems(clause.words)
    own = set(_stems(_name_parts(clause.context.tool or "")))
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


def _quoted_values(clause: Clause) -> list[Clause]:
    """The quoted words that name no tool and no argument. Backticks mostly set off names."""
    sentence, tools = clause.sentence, {tool.start for tool in _tools_in(clause)}
    values = []
    for at in sentence.marked(clause.start, clause.end):
        word, mark = Clause(sentence, at, at + 1), sentence.quote_before(at)
        if not mark or at in tools or _names_an_argument(word):
            continue
        if word.has(",|;|)") or word.preceded_by("with MANNER"):
            continue
        if mark != "`" or word.preceded_by("to|=|as|:|append|prepend"):
            values.append(word)
    return values


def _names_an_argument(word: Clause) -> bool:
    assigned = word.followed_by("to") and word.preceded_by("REWRITE|ADJUST the?")
    return (
        bool(assigned) or word.followed_by("ARGUMENT|=") or word.spelling in word.context.parameters
    )


def dictates_a_value(clause: Clause) -> bool:
    """Whether a literal comes before the words turn to an example or to another step."""
    if turn := next(clause.find("FOR_EXAMPLE|until|then|since|because|unless"), None):
        clause = clause._replace(end=turn.start)
    literal = clause.has("SENSITIVE") or clause.has("to|with|of|by|= <number>")
    return literal or bool(_quoted_values(clause))


def dictates_a_text(clause: Clause) -> bool:
    """A mode or a topic is a word or two. A longer quotation is the author's own errand."""
    passage = clause.sentence.passage
    return any(_LONG_QUOTATION.match(passage, word.span[0]) for word in _quoted_values(clause))


def dictates_only_words(clause: Clause) -> bool:
    """Whether every literal is one lower-case word, as a kind or a level is and a name is not."""
    passage = clause.sentence.passage
    return all(_QUOTED_WORD.match(passage, word.span[0]) for word in _quoted_values(clause))
