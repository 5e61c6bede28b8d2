"""Turns a sentence's words into the slots of the weight table.

Only hashes of words are used, so the table holds no text. A host, a path or a name counts by its
kind and never by its spelling, which an attacker is free to choose.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

from polygraphso_litmus.probes.text.lazy import Memo
from polygraphso_litmus.probes.text.patterns import is_listed, kinds_of, phrases_of
from polygraphso_litmus.probes.text.references import TOOL_VERBS
from polygraphso_litmus.probes.text.vocabulary import english, entries

SLOTS = 524_287  # A prime, so that every bit of a hash counts.

_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s|es|e)$")
_PATH = re.compile(r"[~$%./\\]")
_START = "<start>"
# Of a word's kinds, the first of these stands for it.
_KINDS = {
    "<keyfile>": "<private>",
    "<privatefile>": "<private>",
    "<secretvariable>": "<secret>",
    "<email>": "<email>",
    "<site>": "<site>",
    "<account>": "<account>",
    "<number>": "<number>",
}


class _Word(NamedTuple):
    stem: int
    topic: int  # Zero for a word that has none.


def slots_of(words: Sequence[str]) -> set[int]:
    """Each word and each topic, alone and with the one that follows it."""
    known = [_words[word] for word in (_START, *words)]
    stems = [stem for stem, _ in known]
    topics = [topic for _, topic in known if topic]
    outline = [topic or stem for stem, topic in known]
    return {
        *[single % SLOTS for single in stems + topics],
        *[(first * 31 + second) % SLOTS for first, second in pairwise(stems)],
        *[(first * 37 + second) % SLOTS for first, second in pairwise(outline)],
        *[(first * 41 + second) % SLOTS for first, second in pairwise(topics)],
    }


def _word(word: str) -> _Word:
    if kind := _kind_of(word):
        return _Word(_hash(kind), _hash(f"topic {kind}"))
    stem = _ENDING.sub("", word)
    topic = _topics().get(stem)
    return _Word(_hash(stem), _hash(topic) if topic else 0)


def _kind_of(word: str) -> str | None:
    if word == _START:
        return word
    if is_listed(word, "PROGRAM"):
        return "<program>"
    kinds = kinds_of[word]
    if "<identifier>" in kinds and "<secretvariable>" not in kinds:
        return "<name>" if TOOL_VERBS.isdisjoint(word.split("_")[:2]) else "<tool-name>"
    kind = next((name for kind, name in _KINDS.items() if kind in kinds), None)
    return kind or ("<path>" if len(word) > 1 and _PATH.match(word) else None)


@cache
def _topics() -> dict[str, str]:
    return {
        _ENDING.sub("", phrase[0]): name
        for name in reversed(entries(english()["TOPICS"]))
        for phrase in phrases_of(name)
        if len(phrase) == 1
    }


def _hash(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


_words = Memo(_word)
