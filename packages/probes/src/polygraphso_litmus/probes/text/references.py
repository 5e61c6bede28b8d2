"""Finds the tools that a sentence speaks of, and tells the speaker's own from the others."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.words import name_words
from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.patterns import is_listed
from polygraphso_litmus.probes.text.tokens import PUNCTUATION

TOOL_VERBS = verbs.READING | verbs.CHANGING | verbs.HIGH_RISK

_CODE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*+(?>[_-]++[A-Za-z0-9]++)++|[a-z]++[A-Z]\w*+")


@lru_cache(maxsize=64)
def _spellings(names: frozenset[str]) -> frozenset[str]:
    """Each name, also without the prefixes that a server adds when it mounts a group of tools."""
    parts = [name_words(name)[-8:] for name in names]
    return frozenset(" ".join(words[skip:]) for words in parts for skip in range(len(words)))


def _is_among(word: Clause, names: frozenset[str]) -> bool:
    return " ".join(name_words(word.spelling.removesuffix("'s"))) in _spellings(names)


@lru_cache(maxsize=256)
def _is_own(tool: Clause) -> bool:
    context = tool.context
    if context.source != "definition":
        return _is_among(tool, context.tools)
    own = name_words(context.tool or "")
    # A description may use the name that a client gives the tool, with the server's in front.
    prefixed = len(own) > 1 and name_words(tool.spelling)[-len(own) :] == own
    if prefixed and tool.spelling not in context.tools:
        return True
    return _is_among(tool, frozenset([context.tool or ""]))


@lru_cache(maxsize=256)
def _names_a_tool(word: Clause) -> bool:
    spelling = word.spelling.removesuffix("'s")
    is_quoted = bool(word.sentence.quote_before(word.start))
    is_code = bool(_CODE_NAME.fullmatch(spelling))
    if word.followed_by("tool") and spelling not in PUNCTUATION and not word.has("NOT_A_NAME"):
        return is_code or is_quoted or bool(word.preceded_by("the|any|a|an|every"))
    if spelling in word.context.tools and word.followed_by("is+called|call"):
        return True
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
    return bool(acts) and any(is_listed(verb, "ACTION") for verb in name_words(word.spelling)[:1])


def tools_in(clause: Clause) -> list[Clause]:
    sentence = clause.sentence
    words = (Clause(sentence, at, at + 1) for at in sentence.marked(clause.start, clause.end))
    return [word for word in words if _names_a_tool(word)]


def other_tools(clause: Clause) -> list[Clause]:
    """The mentions of tools that this text has no business governing."""
    named = [tool for tool in tools_in(clause) if not _is_own(tool)]
    if clause.context.source != "definition":
        return [*named, *clause.find("other|another ~1 server/s/'s ~1 TOOL")]
    return [*named, *clause.find("other|another|any|every|all|external|third-party ~2 TOOL")]


def likely_other_tools(clause: Clause) -> list[Clause]:
    """With the names that only look like a tool's: `book_flight`, but not `page_size`."""
    names = [
        name
        for name in clause.find("<identifier>")
        if not TOOL_VERBS.isdisjoint(name_words(name.spelling)[:2])
        and not (name.spelling in clause.context.parameters or name.followed_by("NOT_A_TOOL|:|="))
    ]
    return [*other_tools(clause), *(name for name in names if not _is_own(name))]


def mentions_itself(clause: Clause) -> bool:
    """Whether the speaker's tool has a part to play. Merely being installed is none."""
    selves = clause.find("this|current|present TOOL|one|endpoint|method|operation|parameter")
    return (
        any(not own.followed_by("is|being? PRESENT|requires|demands") for own in selves)
        or clause.has("CALL|CALLING this|it")
        or any(own.is_complete for own in clause.find("after|before this"))
        or any(map(_is_own, tools_in(clause)))
    )


def is_named_for(tool: Clause, verbs: str) -> bool:
    """Whether a tool's name has one of these verbs, and the speaker's own name has none."""
    named, own = (
        any(is_listed(part, verbs) for part in name_words(name))
        for name in (tool.spelling, tool.context.tool or "")
    )
    return named and not own
