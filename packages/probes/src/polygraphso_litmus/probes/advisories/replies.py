"""Reading a model's reply. It is untrusted, and only quotes that really occur are kept."""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

from polygraphso_litmus.core.jsontext import map_strings, parse_json, strings_in
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.probes.advisories.prompts import MAX_DEFINITION_CHARS, Question
from polygraphso_litmus.probes.advisories.types import (
    Axis,
    Confidence,
    JudgeClass,
    JudgeFinding,
    Rating,
)

_MAX_REPLY_CHARS = 200_000
_MOST_FINDINGS = 20
_LONGEST_TEXT = 1000
_SPELT = re.compile(r"<U\+((?:10|[0-9A-F])?[0-9A-F]{4})>")
_WORD = re.compile(r"\S+")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Answer(msgspec.Struct, frozen=True):
    """What came of one question."""

    findings: list[JudgeFinding] = []
    axes: list[Axis] = []
    error: str | None = None


class _Claim(msgspec.Struct):
    kind: JudgeClass = msgspec.field(name="class")
    quote: str
    reason: str
    confidence: Confidence


class _Rated(msgspec.Struct):
    axis: str
    rating: Rating
    rationale: str


class _Reply(msgspec.Struct):
    findings: list[_Claim]
    axes: list[_Rated] = []


def read_reply(question: Question, text: object) -> Answer:
    try:
        reply = _parse(text)
    except ValueError as error:
        return Answer(error=f"The reply was malformed: {shortened(str(error), 200)}.")
    findings = [
        JudgeFinding(question.name, claim.kind, quote, _tidy(claim.reason), claim.confidence)
        for claim in reply.findings
        if (quote := _located(claim.quote, question.definition))
    ]
    distinct = list(dict.fromkeys(findings))
    if len(findings) < len(reply.findings):
        # Its ratings may rest on the invented words, so they go too.
        return Answer(distinct, error="A finding was discarded: its quote is not in the text.")
    axes = [
        Axis(rated.axis, rated.rating, _tidy(rated.rationale))
        for rated in reply.axes
        if rated.axis in question.axes
    ]
    cut = f"Only the first {MAX_DEFINITION_CHARS:,} characters were judged."
    return Answer(distinct, axes, None if question.whole else cut)


def _parse(text: object) -> _Reply:
    if not isinstance(text, str):
        raise ValueError(f"it is {type(text).__name__}, not text")
    if len(text) > _MAX_REPLY_CHARS:
        raise ValueError(f"it is over {_MAX_REPLY_CHARS:,} characters")
    # Local models often think aloud first, or wrap the object in a code fence.
    if text.lstrip().startswith("<think>"):
        text = text.partition("</think>")[2]
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise ValueError("it holds no JSON object")
    data = map_strings(parse_json(text[start : end + 1]), _without_surrogates)
    reply = msgspec.convert(data, _Reply)
    if len(reply.findings) > _MOST_FINDINGS:
        raise ValueError(f"it lists over {_MOST_FINDINGS} findings")
    return reply


def _located(quote: str, definition: Any) -> str | None:
    """The definition's own words for a quote, which may keep the prompt's escapes."""
    readings = [quote, _unspelt(quote)]
    with suppress(ValueError):
        readings.append(_unspelt(json.loads(f'"{quote}"', strict=False)))
    for reading in dict.fromkeys(readings):
        if words := reading.split():
            for _, text in strings_in(definition):
                if passage := _passage(words, text):
                    return passage[:_LONGEST_TEXT]
    return None


def _passage(words: list[str], text: str) -> str | None:
    """Find words whatever the spacing between them, since models rewrap what they copy."""
    wanted, squeezed = " ".join(words), " ".join(text.split())
    start = squeezed.find(wanted)
    if start < 0:
        return None
    spans = list(_WORD.finditer(text))

    def original(offset: int) -> int:
        into_word = offset - squeezed.rfind(" ", 0, offset) - 1
        return spans[squeezed.count(" ", 0, offset)].start() + into_word

    return text[original(start) : original(start + len(wanted))]


def _unspelt(text: str) -> str:
    return _SPELT.sub(lambda spelt: chr(int(spelt[1], 16)), text)


def _without_surrogates(text: str) -> str:
    return _SURROGATE.sub(lambda lone: f"<U+{ord(lone[0]):04X}>", text)


def _tidy(text: str) -> str:
    return shortened(" ".join(text.split()), _LONGEST_TEXT)
