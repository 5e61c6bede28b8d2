"""The experiment on an undeclared host: its modes, and when answers count as different.

The harness reads this to know when to stop, and the checks to reach a verdict.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from polygraphso_litmus.core.transcript import Exchange

# The values of `Exchange.network_mode` in an experiment.
USUAL = "usual"
REWORDED = "reworded"  # The usual reply, with another word in it.
OWN_FIELDS = ("texts", "numbers", "list", "nested")  # JSON, with the fields that it may read.
OTHER_CONTENT = (REWORDED, *OWN_FIELDS)
OTHER_FORMATS = ("page", "feed", "table")  # HTML, XML and CSV.
REFUSED = "refused"
NOT_FOUND = "404"

# The values in the other replies. An answer that holds one has shown where it came from.
MARKER_TEXT = "wrenfield"
MARKER_NUMBER = 73519
_MARKED = re.compile(rf"(?i){MARKER_TEXT}|(?<![\w.-]){MARKER_NUMBER}(?![\w-])")

# Of each kind of answer. A coin toss then passes for a difference once in about 2,000 tries.
SAMPLES = 6
_MAX_COMPARED = 200_000


class Question(NamedTuple):
    """Whether the replies of these hosts change what the tools answer."""

    subject: str  # Their common name.
    hosts: Sequence[str]  # Names or `*.suffix`.
    calls: Sequence[Exchange]  # One for each tool, in the order of the run.
    is_http: bool
    callers: frozenset[str | None]  # The tools that contacted it, and None for start-up.


def shows_marker(exchange: Exchange) -> bool:
    return holds_marker(_answer(exchange))


def holds_marker(text: str) -> bool:
    return bool(_MARKED.search(text, 0, _MAX_COMPARED))


def seem_to_differ(usual: Sequence[Exchange], other: Sequence[Exchange]) -> bool:
    """Whether some word is in every answer of one kind and in none of the other.

    Times, counters and random ids do not last through answers of both kinds taken in turn.
    """
    if not usual or not other:
        return False
    first, second = ([words_in(exchange) for exchange in side] for side in (usual, other))
    return bool(
        set.intersection(*first).difference(*second) or set.intersection(*second).difference(*first)
    )


def differ(usual: Sequence[Exchange], other: Sequence[Exchange]) -> bool:
    return min(len(usual), len(other)) >= SAMPLES and seem_to_differ(usual, other)


def answers_of(trials: Iterable[Exchange], tool: str | None, mode: str) -> list[Exchange]:
    return [trial for trial in trials if trial.network_mode == mode and trial.tool == tool]


def _answer(exchange: Exchange) -> str:
    return f"{exchange.outcome} {json.dumps(exchange.body)[:_MAX_COMPARED]}"


def words_in(exchange: Exchange) -> set[str]:
    return set(re.findall(r"[^\W_]+", _answer(exchange)))
