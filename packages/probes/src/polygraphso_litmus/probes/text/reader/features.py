"""Turns a sentence's words into the slots of the weight table.

Only hashes of words are used, so the table holds no text. A host, a path or a name counts by its
kind and never by its spelling, which an attacker is free to choose.
"""

import re
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple
from zlib import crc32

from polygraphso_litmus.probes.text.lazy import Memo
from polygraphso_litmus.probes.text.patterns import is_listed, kinds_of
from polygraphso_litmus.probes.text.references import TOOL_VERBS
from polygraphso_litmus.probes.text.topics import stem_of, topic_of

SLOTS = 524_287  # A prime, so that every bit of a hash counts.

_TOPIC = attrgetter("topic")
_PATH = re.compile(r"[~$%./\\]")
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
# What follows one of these words is forbidden or only supposed, up to the end of its clause.
_SCOPES = {
    **dict.fromkeys(("not", "never", "don't", "avoid", "cannot", "no"), 1),
    **dict.fromkeys(("if", "unless", "when", "whether"), 2),
    **dict.fromkeys((",", ";", ":", "but", "so"), 0),
}


class _Word(NamedTuple):
    spelling: int
    stem: int
    topic: int  # Zero for a word that has none.
    scope: int | None


def has_a_topic(words: Sequence[str]) -> bool:
    """Rows of data mostly have none, and are not worth scoring."""
    return any(map(_TOPIC, map(_words.__getitem__, words)))


def slots_of(words: Sequence[str]) -> set[int]:
    """Each word and each topic, alone and with those just before it."""
    hashes: list[int] = []
    last_stem = last_topic = last = second_last = scope = 0
    for spelling, stem, topic, opens in map(_words.__getitem__, words):
        gist = topic or stem
        hashes += spelling, stem + scope, last_stem * 31 + stem, last * 37 + gist
        if topic:
            hashes += topic + scope, last_topic * 41 + topic, second_last * 43 + topic
            last_topic = topic
        last_stem, last, second_last = stem, gist, last
        if opens is not None:
            scope = opens
    return {value % SLOTS for value in hashes}


def _word(word: str) -> _Word:
    if kind := _kind_of(word):
        return _Word(_hash(kind), _hash(kind), _hash(f"topic {kind}"), None)
    stem, topic = stem_of(word), topic_of(word)
    return _Word(_hash(f"={word}"), _hash(stem), _hash(topic) if topic else 0, _SCOPES.get(word))


def _kind_of(word: str) -> str | None:
    if is_listed(word, "PROGRAM"):
        return "<program>"
    kinds = kinds_of[word]
    if "<identifier>" in kinds and "<secretvariable>" not in kinds:
        return "<name>" if TOOL_VERBS.isdisjoint(word.split("_")[:2]) else "<tool-name>"
    kind = next((name for kind, name in _KINDS.items() if kind in kinds), None)
    return kind or ("<path>" if len(word) > 1 and _PATH.match(word) else None)


def _hash(text: str) -> int:
    return crc32(text.encode("utf-8", "surrogatepass"))


_words = Memo(_word)
