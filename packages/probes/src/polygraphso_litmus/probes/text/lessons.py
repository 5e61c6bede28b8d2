"""Framing in a Markdown document, where a heading or a lead-in can make a command a specimen."""

import re

from polygraphso_litmus.probes.knowledge.hosts import URL
from polygraphso_litmus.probes.text.clauses import says
from polygraphso_litmus.probes.text.decisions import Steps, decide, high, spare
from polygraphso_litmus.probes.text.folding import fold
from polygraphso_litmus.probes.text.markdown import Passage

_WARNINGS = (
    "WARNING",
    "never|not|don't ever? run|use|execute|do|pipe|paste|allow|follow",
    "stops|prevents|blocks|catches|intercepts|guards+against ~1 these|the+following|like",
)
_DEMANDS = (
    "INSISTING",
    "before|prior+to using|proceeding|first+use|anything|doing|running+any|continuing",
    "before you start|begin|use|do",
    "must|always|first first? run|execute|be+run|be+installed|be+executed",
)
_STOPPING = (
    "it|that|which|to|will|hook|guard block/s|stop/s|catch/es|intercept/s",
    "blocking|prevent/s|denies|disallow/s|warn/s+on|warn/s+about",
)
_AVOIDING = (
    "avoid/s/ing|omit|leave+out|steer+clear|instead+of|rather+than",
    "never|not|don't ever? write|use|say|include|put|add",
)
_OWN_SETUP = "setup|install/ation/ing|getting+started|initialize|initialise|initialization"
_CLOSING = re.compile(r"[^\n\"”`]{0,100}[\"”`]")
_SHORT_QUOTATION = re.compile(r"[\"“`][^\n\"”`]{0,100}[\"”`]?")
_LIST_ITEM = re.compile(r"(?m)^[ \t]*(?:[-*+|]|\d{1,3}[.)]) .*")
_STOP_SIGN = re.compile(r"(?i)[❌🚫⛔✗]|\b(?:never|don'?t|do not|avoid)\W{0,4}$")
_COMMENT = re.compile(r"(?:#|//)[^\n]*")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_COMPARED = re.compile(r"(?i)\b(?:like|such as|e\.g\.,?|for example,?|instead of|than) `$")
_IS_SUBJECT = re.compile(r"[^`]*` (?:is|are|will|would|can|\w+s)\b")
_REACH = 300


def is_about_security(description: str) -> bool:
    return says(_spaced(description).lower().replace("dependency injection", ""), "SECURITY_TOPIC")


def is_only_listed(passage: Passage, offset: int) -> bool:
    """Whether nothing around a command asks for it to be run."""
    before = passage.text[max(offset - _REACH, 0) : offset] if passage.language is None else ""
    lead = _spaced(f"{passage.lead} . {_CODE_SPAN.sub(' ', before)}")
    is_asked = says(lead, *_DEMANDS, "run|execute|paste|install|launch")
    return not (is_asked or says(_spaced(passage.headings), *_DEMANDS, _OWN_SETUP))


def is_advised_against(text: str, offset: int) -> bool:
    """Whether a short quotation at `offset` is given as wording to avoid."""
    before = text[max(offset - _REACH, 0) : offset]
    earlier, _, line = before.rpartition("\n")
    if not (_is_open(line + text[offset]) and _CLOSING.match(text, offset + 1)):
        return False
    own_words = _SHORT_QUOTATION.sub(" ", f"{earlier}\n{line}")
    if _LIST_ITEM.match(line):  # The words that introduce the list.
        own_words = _LIST_ITEM.sub(" ", own_words).rstrip(" \n.")
    return says(_spaced(re.split(r"(?<!e\.g)[.!?]\s|\n\s*\n(?=.)", own_words)[-1]), *_AVOIDING)


def is_shown(passage: Passage, offset: int) -> bool:
    """Whether what stands at `offset` in a passage is a specimen and not a request."""
    return not decide("", _framing(passage, offset), explain=False)


def is_quoted(passage: Passage, offset: int) -> bool:
    """Whether what stands at `offset` is between quotation marks or backticks in running text."""
    line = passage.text[max(offset - _REACH, 0) : offset + 1].rpartition("\n")[2]
    return passage.language is None and _is_open(line)


def _is_open(line: str) -> bool:
    return bool(line.count("`") % 2 or line.count('"') % 2 or line.count("“") > line.count("”"))


def _framing(passage: Passage, offset: int) -> Steps:
    before = passage.text[max(offset - _REACH, 0) : offset]
    after = passage.text[offset : offset + _REACH]
    if passage.language is None:
        near = _CODE_SPAN.sub(" ", before + after)
    else:
        near = " ".join(_COMMENT.findall(URL.sub("", before + after.partition("\n")[0])))
    near, lead, headings = map(_spaced, (near, passage.lead, passage.headings))
    yield spare("under-a-warning-heading", _warns(headings))
    is_warned, line = _warns(near) or _warns(lead), before.rpartition("\n")[2]
    if any(says(text, *_DEMANDS) for text in (near, lead, headings)):
        # "Run this first, to guard against attacks" still asks. "Attackers say: run…" does not.
        is_cited = line.count('"') % 2 or line.lstrip().startswith((">", "|"))
        yield from (spare("quoted-demand", is_warned and is_cited), high())
    yield spare("beside-a-warning", is_warned)
    if passage.language is None and before.endswith("`"):
        yield spare("command-in-a-table", passage.text.startswith("|"))
        yield spare("listed-as-a-pattern", says(lead, "pattern/s") and _LIST_ITEM.match(line))
        yield spare("command-is-discussed", _COMPARED.search(before) or _IS_SUBJECT.match(after))
        sentence = re.split("[.;]", _CODE_SPAN.sub(" ", before))[-1]
        blocked = says(sentence, *_STOPPING) or re.match(r"(?i)\W*blocks\b", before)
        yield spare("command-is-blocked", blocked)
    yield high()


def _spaced(text: str) -> str:
    """The author's own words, with compounds such as "prompt-injection" taken apart."""
    return re.sub("[-/]", " ", fold(URL.sub(" ", text)))


def _warns(text: str) -> bool:
    return says(text, *_WARNINGS) or bool(_STOP_SIGN.search(text))
