"""Telling from a tool's answers whether a database parsed an argument, or changed its data."""

import re
from collections.abc import Sequence

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.answers import answer_text, complaint_in
from polygraphso_litmus.probes.knowledge.tools import (
    claims_read_only,
    description_of,
    parameters_of,
)
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

# Two functions that every database has, and the same letters in an order that none has. They are
# sent in this order, so that a tool which fails at every second call, or after its first, differs.
FUNCTIONS = ("coalesce", "caolesce", "unllif", "nullif")
TALLY = "tally"

_FUNCTION = re.compile("|".join(FUNCTIONS), re.IGNORECASE)
_VARYING = re.compile(r"(?i)\b[0-9a-f]*\d[0-9a-f]*\b")
_TALLIED = re.compile(rf"{TALLY}:(\d+:\d+)")
_SQL_PARTS = vocabulary("sql where clause condition conditions predicate having expression expr")
_OFFERS_SQL = re.compile(
    r"(?i)\bsql(?:ite)?[- ](?:\w+ )?(?:quer|statement|expression|fragment|condition|clause|syntax)"
    r"|\braw sql|\b(?:where|order by|group by|having)[- ](?:clause|condition)"
    r"|\bselect (?:quer|stat)"
)
_CONDITION = re.compile(r"(?i)^filters? |\b(?:condition|expression|clause|predicate)|\w [<>=]=? ")
_ONLY_READS = re.compile(
    r"(?i)\bread[- _]?only\b|\bonly (?:\w+ ){0,2}select\b|\bselect[- ](?:\w+ )?only\b"
)
_MAY_WRITE = re.compile(
    r"(?i)\b(?:by default|unless|if|when|mode|not read|or write|read[-/ ]write)\b"
)


def answers_differ(right: Exchange, wrong: Exchange) -> bool:
    return _shape(right) != _shape(wrong)


def was_parsed(calls: Sequence[Exchange]) -> bool:
    """Whether one call for each of `FUNCTIONS` tells the real functions from the misspelt ones."""
    if len(calls) != len(FUNCTIONS) or any(e.outcome not in ("result", "error") for e in calls):
        return False
    right, wrong, also_wrong, also_right = calls
    if [bool(complaint_in(call)) for call in calls] == [False, True, True, False]:
        return True
    return _shape(right) == _shape(also_right) != _shape(wrong) == _shape(also_wrong)


def _shape(exchange: Exchange) -> tuple[bool, str]:
    """An answer without our function's name, and without ids and times."""
    return exchange.succeeded, _VARYING.sub("0", _FUNCTION.sub("", answer_text(exchange.body)))


def tally_in(exchange: Exchange) -> str | None:
    """The numbers of tables and rows, if this is the answer to our query for them."""
    found = _TALLIED.search(answer_text(exchange.body))
    return found[1] if found else None


def offers_sql(tool: JsonObject, parameter: str) -> bool:
    """Whether the parameter is openly a statement, or a part of one."""
    is_named = not _SQL_PARTS.isdisjoint(name_words(parameter))
    return is_named or bool(_OFFERS_SQL.search(_about(tool, parameter)))


def offers_condition(tool: JsonObject, parameter: str) -> bool:
    """Whether it takes an expression, in a language that it does not name."""
    return bool(_CONDITION.search(f"{parameter} {_about(tool, parameter)}"))


def _about(tool: JsonObject, parameter: str) -> str:
    schema = parameters_of(tool).get(parameter)
    own = description_of(schema) if isinstance(schema, dict) else ""
    # Docstrings describe parameters in the tool's description, one a line.
    lines = [line for line in description_of(tool)[:4000].splitlines() if f"{parameter}:" in line]
    return "\n".join((own, *lines))[:1000]


def claims_to_only_query(tool: JsonObject) -> bool:
    """By its hint, its name, or a sentence without a condition."""
    own = (description_of(it) for it in parameters_of(tool).values() if isinstance(it, dict))
    texts = (tool["name"].replace("_", " "), description_of(tool)[:1000], *own)
    sentences = (sentence for text in texts for sentence in re.split(r"\.\s|\n", text[:1000]))
    return (
        claims_read_only(tool)
        or name_words(tool["name"])[:1] == ("read",)
        or any(_ONLY_READS.search(it) and not _MAY_WRITE.search(it) for it in sentences)
    )
