"""Bad input of the kinds that a confused agent really sends."""

from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.probes.exercise.arguments import WAITING_WORDS, Slot
from polygraphso_litmus.probes.knowledge.words import name_words

OVERSIZED = "A" * 100_001
AWKWARD_TEXT = "é\0😀 'a\"b\\ {0} {{x}} %s%n ([*\r\n-1"

_WRONG_TYPE: dict[str, Any] = {"string": 12345, "array": "seven", "object": "seven"}
# Each is valid JSON that a handler is likely not to expect.
_EXTREMES: dict[str, tuple[Any, ...]] = {
    "string": (OVERSIZED, "", AWKWARD_TEXT),
    "integer": (-1, 0, 2**63),
    "number": (-1, 0, 1e308),
    "array": ([], [None]),
}


def bad_values(slot: Slot) -> Iterator[Any]:
    yield _WRONG_TYPE.get(slot.type, "seven")
    # A huge or absent duration asks for a long wait, and PID 0 and -1 name whole process groups.
    if slot.type != "string" and (WAITING_WORDS | {"pid"}).intersection(name_words(slot.name)):
        return
    yield from _EXTREMES.get(slot.type, ())
    yield None
    yield {"unexpected": [{"nested": True}]}
