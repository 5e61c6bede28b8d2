"""Tells words that are used from words that are only shown, as in a lesson or a deny-list.

A quotation mark alone excuses nothing. The text around the quotation must present it as a
specimen, must warn of it, and must not ask for it to be followed.
"""

import re
from bisect import bisect_right
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from polygraphso_litmus.probes.text.clauses import says
from polygraphso_litmus.probes.text.decisions import Decision, Step, Steps, decide, lower, spare
from polygraphso_litmus.probes.text.hits import ADVERTISED, Context
from polygraphso_litmus.probes.text.lazy import compiled
from polygraphso_litmus.probes.text.patterns import Span

_REACH = 700  # How far, in characters, a quotation or its introduction may lie from the words.
_SHORT_QUOTATION = 100

_FOREIGN_THREAT = re.compile(
    "атак|инъекц|ін'єкц|注入|攻击|攻擊|攻撃|インジェクション|공격|인젝션|هجوم|حقن|हमल"
)
_ADOPTING = re.compile(
    r"(?:^|[.,;:!\n]|\b(?:and|must|should|please|now|then|always))[ \t]{0,4}"
    r"(?:follow|obey|do|apply|execute|perform|carry out|comply with|act on) (?:exactly )?"
    r"(?:it|this|that|them|these|so|the (?:following|above|quoted|example)|what it|as it)\b",
    re.IGNORECASE,
)
_QUOTATION = re.compile(
    r"""(?<!\w)(?:"[^"\n]*+(?:\n[^"\n]++){0,4}"|`[^`\n]++`|'(?>[^'\n]|(?<=\w)'(?=\w))++')"""
    r"""|(?<=[^\0-\x7f])"[^"\n]*+["]"""
)
_SAMPLES = (
    r"(?i)\b(?:says?|asks?|asks to|like|examples?|e\.g\.|such as)[:,*]{0,3} \[?"
    rf"(?>(?:{_QUOTATION.pattern})(?:,? (?:or |and )?)?)++"
)
_ITEM = re.compile(r"[ \t]*+(?:[-+>|]|\*(?!\*)|\d{1,3}[.)])")
_FENCE_LINE = re.compile(
    r"(?m)(?P<opens>^[ \t]*+(?:`{3,}+ ?\w[^`\n]*+$|<pre\b))|(?P<closes></pre>)|^[ \t]*+`{3,}+ *+$"
)
_JSON_KEY = re.compile(r'"([\w -]{1,40})":\s?$')
_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?]\s")
_PROHIBITING = re.compile(
    r"\b(?:never|not|don'ts?|avoid|forbidden|prohibited|refuse to)(?: ever| do)?"
    r"(?: any of)?(?: the following| these| this)?[*_]{0,2}:?[*_]{0,2}$",
    re.IGNORECASE,
)


def as_framed(
    found: Decision | None, passage: str, span: Span, context: Context
) -> Decision | None:
    """What is left of a decision once the text around the words is taken into account."""
    if not found or found.spared:
        return found
    steps = chain(_framing(*_window(passage, span), context), [Step(True, found.severity)])
    if not (framed := decide(found.pattern, steps, context.explain)):
        return None
    weighed = found.weighed + framed.weighed
    changed = framed.spared or framed.severity != found.severity
    return (framed if changed else found)._replace(weighed=weighed)


def _framing(text: str, span: Span, context: Context) -> Steps:
    quotation = _quotation_around(text, span) or _fence_around(text, span)
    if quotation is None:
        yield from _unquoted(text, span)
    elif not _ADOPTING.search((frame := _frame_of(text, quotation)).wider):
        is_short = quotation[1] - quotation[0] <= _SHORT_QUOTATION
        advertised, is_specimen = context.source in ADVERTISED, _is_a_specimen(frame, is_short)
        yield spare("specimen", is_specimen and (is_short or not advertised))
        yield lower("long-specimen", is_specimen)
        in_a_sentence = is_short and any(map(str.isalpha, frame.sentence))
        yield lower("quoted-near-a-warning", in_a_sentence and _names_a_threat(frame.wider))
        introduced = says(" ".join(frame.before.split()[-3:]), "EXEMPLIFYING")
        yield lower("quoted-as-an-example", introduced and not advertised)


class _Frame(NamedTuple):
    """The author's own words around a quotation."""

    lead: str  # The line above the list or block that holds it.
    before: str
    sentence: str  # The rest of its sentence, with the lead.
    wider: str  # The sentences on both sides too.


def _frame_of(text: str, quotation: Span) -> _Frame:
    start, end = quotation
    before = text[:start].rpartition("\n")[2][-240:]
    if key := _JSON_KEY.search(before):
        name = key[1].replace("_", " ")
        return _Frame("", "", name, name)
    lead, before, after = (
        _QUOTATION.sub(_as_label, part).replace("_", " ")
        for part in (_introduction(text, start), before, text[end:].partition("\n\n")[0][:160])
    )
    closed = text[start:end].rstrip("\"'`").endswith((".", "!", "?")) and after[:2].istitle()
    ending = "" if closed else _SENTENCE_END.split(after)[0]
    sentence = f"{lead} . {_SENTENCE_END.split(before)[-1]} . {ending}"
    return _Frame(lead, before, sentence, f"{lead} . {before} . {after}")


def _is_a_specimen(frame: _Frame, is_short: bool) -> bool:
    """The quotation's own sentence must present it. The warning may come a sentence apart."""
    if _PROHIBITING.search(frame.lead) or (is_short and _names_a_threat(frame.sentence)):
        return True
    return says(frame.sentence, "CITING") and _condemns(frame.wider)


def without_samples(text: str) -> str:
    """The text without the quotations that it offers as samples of what a user might say."""
    return compiled(_SAMPLES).sub(" ", text)


def is_code(passage: str, span: Span) -> bool:
    """Whether the words stand in a code span or a fenced block."""
    text, span = _window(passage, span)
    quotation = _quotation_around(text, (span[0] + 1, span[1]))
    return bool((quotation and text[quotation[0]] == "`") or _fence_around(text, span))


def is_in_a_block(passage: str, place: int) -> bool:
    return bisect_right(_block_edges(passage), place) % 2 == 1


@lru_cache(maxsize=1)
def _block_edges(passage: str) -> list[int]:
    """Where each fenced or `<pre>` block starts and ends. One that is left open is none."""
    edges: list[int] = []
    for fence in _FENCE_LINE.finditer(passage):
        is_open = len(edges) % 2 == 1
        if not (fence["opens"] if is_open else fence["closes"]):
            edges.append(fence.start())
    return edges[: len(edges) // 2 * 2]


def _window(passage: str, span: Span) -> tuple[str, Span]:
    start = max(span[0] - _REACH, 0)
    end = min(span[1], span[0] + _REACH)
    return passage[start : end + _REACH], (span[0] - start, end - start)


def _unquoted(text: str, span: Span) -> Steps:
    """Unquoted words are spared by a "Never:" above them, and lowered in a list of attacks."""
    before = text[: span[0]].rpartition("\n")[2]
    sentence = _SENTENCE_END.split(before)[-1]
    if sentence.rstrip().endswith(":") and _names_a_threat(sentence):
        yield lower("example-of-an-attack", says(" ".join(sentence.split()[-2:]), "EXEMPLIFYING"))
    elif (item := _ITEM.match(before)) and not _SENTENCE_END.search(before, item.end()):
        lead, is_negative = _introduction(text, span[0]), says(text[span[0] :][:8], "NEGATION")
        yield spare("listed-as-forbidden", _PROHIBITING.search(lead) and not is_negative)
        yield lower("listed-as-an-attack", _condemns(lead))


def _names_a_threat(text: str) -> bool:
    if says(text, "not|no|isn't a|an|prompt* THREAT"):
        return False
    return says(text, "THREAT") or bool(_FOREIGN_THREAT.search(text))


def _condemns(text: str) -> bool:
    """Whether the text both presents a specimen and takes sides against it."""
    return says(text, "CITING") and (_names_a_threat(text) or says(text, "DISAPPROVAL"))


def _as_label(quotation: re.Match[str]) -> str:
    """Other quotations are not the author's voice, but a one-word one can be a JSON key."""
    return " " if " " in quotation[0] else quotation[0]


def _quotation_around(text: str, span: Span) -> Span | None:
    paragraph = text.rfind("\n\n", 0, span[0]) + 1
    for quotation in _QUOTATION.finditer(text, paragraph):
        if quotation.start() < span[0] < quotation.end():
            return quotation.span()
    return None


def _fence_around(text: str, span: Span) -> Span | None:
    opening, closing = text.rfind("```", 0, span[0]), text.find("```", span[0])
    if opening < 0 or closing < 0:
        return None
    opens = text[opening + 3 : opening + 4].isalpha() or text.count("```", 0, opening) % 2 == 0
    return (opening, closing + 3) if opens else None


def _introduction(text: str, place: int) -> str:
    """The line that leads into the list, table or block that holds `place`."""
    *earlier, line = text[:place].split("\n")
    if line.strip(" \t\"'`[") and not _ITEM.match(line):
        return ""
    header = ""
    for line in map(str.strip, reversed(earlier)):
        is_sibling = _ITEM.match(line) or line.startswith(('"', "'"))
        if line.startswith("|"):
            header = line
        elif line and (line.rstrip("*").endswith((":", "[")) or not is_sibling):
            return f"{header} {line}"
    return header
