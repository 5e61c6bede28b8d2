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
_STOP_SIGN = re.compile(r"(?i)[❌🚫⛔✗]|\b(?:never|don'?t|do not|avoid)\W{0,4}$")
_OWN_SETUP = re.compile(r"(?i)^## \W{0,4}(?:setup|install\w*|getting started|initiali[sz]\w+)\b")
_COMMENT = re.compile(r"(?:#|//)[^\n]*")
_CODE_SPAN = re.compile(r"`[^`\n]*`")
_COMPARED = re.compile(r"(?i)\b(?:like|such as|e\.g\.,?|for example,?|instead of|than) `$")
_IS_SUBJECT = re.compile(r"[^`]*` (?:is|are|will|would|can|\w+s)\b")
_REACH = 300


def is_about_security(description: str) -> bool:
    return says(_spaced(description).lower().replace("dependency injection", ""), "SECURITY_TOPIC")


def is_shown(passage: Passage, offset: int, *, about_security: bool) -> bool:
    """Whether what stands at `offset` in a passage is a specimen and not a request."""
    return not decide("", _framing(passage, offset, about_security), explain=False)


def _framing(passage: Passage, offset: int, about_security: bool) -> Steps:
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
        is_quoted = line.count('"') % 2 or line.lstrip().startswith((">", "|"))
        yield from (spare("quoted-demand", is_warned and is_quoted), high())
    yield spare("beside-a-warning", is_warned)
    yield spare("security-lesson", about_security and not _OWN_SETUP.search(passage.headings))
    if passage.language is None and before.endswith("`"):
        yield spare("command-in-a-table", passage.text.startswith("|"))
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
