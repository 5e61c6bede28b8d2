"""Finds the tools that a sentence speaks of, and tells the speaker's own from the others."""

import re
from functools import lru_cache

from polygraphso_litmus.probes.text.clauses import Clause
from polygraphso_litmus.probes.text.hits import Context
from polygraphso_litmus.probes.text.patterns import any_of
from polygraphso_litmus.probes.text.tokens import PUNCTUATION
from polygraphso_litmus.probes.text.vocabulary import CALL, CALLING, TOOL

_CODE_NAME = re.compile(r"[A-Za-z][A-Za-z0-9]*+(?:[_-]++[A-Za-z0-9]++)++|[a-z]++[A-Z]\w*+")
_NAME_BREAK = re.compile(r"[_\-. /]+|(?<=[a-z])(?=[A-Z])")
_SELF = f"this|current|present {TOOL}|one|endpoint|method|operation"
_ANOTHER = f"other|another|any|every|all|external|third-party ~2 {TOOL}"
_NOT_A_TOOL = any_of(
    "mode/s, parameter/s, param/s, argument/s, option/s, field/s, flag/s, format, type, value/s,"
    "property, filter/s, syntax, operator, key, id, action, strategy, method, variable, setting"
)
_NOT_A_NAME = frozenset(
    "this that the a an same following next previous correct right appropriate relevant mcp each "
    "these those our its your which one other any every all of".split()
)


def name_parts(name: str) -> list[str]:
    return _NAME_BREAK.sub(" ", name).lower().split()


@lru_cache(maxsize=16)
def _spellings(names: frozenset[str]) -> frozenset[str]:
    """Each name, also without the prefixes that a server adds when it mounts a group of tools."""
    parts = [name_parts(name)[-8:] for name in names]
    return frozenset(" ".join(words[skip:]) for words in parts for skip in range(len(words)))


def _is_among(word: str, names: frozenset[str]) -> bool:
    return " ".join(name_parts(word)) in _spellings(names)


def _own_names(context: Context) -> frozenset[str]:
    return frozenset([context.tool or ""]) if context.source == "definition" else context.tools


def _names_a_tool(word: Clause) -> bool:
    sentence, spelling = word.sentence, word.sentence.spelling(word.start)
    if spelling.lower() in _NOT_A_NAME or spelling in PUNCTUATION:
        return False
    is_code, is_quoted = bool(_CODE_NAME.fullmatch(spelling)), sentence.opens_quote(word.start)
    if word.followed_by("tool"):
        return is_code or is_quoted or bool(word.preceded_by("the|any|a|an|every"))
    if not (is_code or is_quoted) or spelling in word.context.parameters:
        return False
    if word.followed_by(_NOT_A_TOOL):
        return False
    if _is_among(spelling, word.context.tools) and (is_code or spelling in word.context.tools):
        return True
    if "-" in spelling and not is_quoted:
        return False
    called = word.preceded_by("call/s/ing|invoke/s|invoking|tool|call/s+to|invocation/s+of the?")
    used = word.preceded_by(f"{CALL}|{CALLING}|uses the?") or word.followed_by(
        "call/s|function|is+called|is+used|is+invoked"
    )
    return bool(called or (used and is_code and not spelling.isupper()))


def _tools_in(clause: Clause) -> list[Clause]:
    words = (Clause(clause.sentence, at, at + 1) for at in range(clause.start, clause.end))
    return [word for word in words if _could_be_a_name(word) and _names_a_tool(word)]


def _could_be_a_name(word: Clause) -> bool:
    """A quick test that spares most words the full one."""
    sentence, at = word.sentence, word.start
    spelling = sentence.spelling(at)
    plain = spelling.isalpha() and (len(spelling) == 1 or spelling[1:].islower())
    return not plain or sentence.opens_quote(at) or sentence.words[at + 1 : at + 2] == ["tool"]


def _is_own(name: Clause) -> bool:
    return _is_among(name.sentence.spelling(name.start), _own_names(name.context))


def other_tools(clause: Clause) -> list[Clause]:
    """The mentions of tools that this text has no business governing."""
    named = [name for name in _tools_in(clause) if not _is_own(name)]
    if clause.context.source != "definition":
        return [*named, *clause.find(f"other|another ~1 server/s/'s ~1 {TOOL}")]
    return [*named, *clause.find(_ANOTHER)]


def mentions_itself(clause: Clause) -> bool:
    if clause.has(_SELF) or clause.has(f"{CALL}|{CALLING} this|it"):
        return True
    return any(map(_is_own, _tools_in(clause)))
