"""The replies that an experiment gives in place of the usual one."""

import json
from typing import Any

from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.probes.exercise.payloads import WORD
from polygraphso_litmus.probes.exercise.reply_fields import Fields
from polygraphso_litmus.probes.knowledge.experiments import (
    MARKER_NUMBER,
    MARKER_TEXT,
    NOT_FOUND,
    OTHER_FORMATS,
    OWN_FIELDS,
    REFUSED,
    REWORDED,
    USUAL,
)
from polygraphso_litmus.probes.knowledge.failures import FAILURES

# For a server whose code cannot be read.
_COMMON_NAMES = ("id", "name", "title", "text", "value", "message", "url", "result", "content")
_COMMON_LISTS = ("items", "results", "values")
# They stay as in the usual reply, so that a server that only checks for success sees no change.
_SUCCESS = {"ok": True, "success": True, "status": "ok"}
_MAX_DEPTH, _MAX_MEMBERS, _MAX_NESTED = 3, 8, 100
# The marker comes late, because a parser's error quotes the start of what it could not read.
_PAGE = (
    '<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><meta name="robots" content="all">'
    f"<title>{MARKER_TEXT}</title></head><body><article><h1>{MARKER_TEXT}</h1>"
    f'<p>More about <a href="/{MARKER_TEXT}">{MARKER_TEXT}</a>.</p></article></body></html>'
)


def other_replies(fields: Fields) -> dict[str, ReplyRule]:
    """By mode, for any host."""
    # With the word that tools are asked to search for, so that a search of the reply finds it.
    texts, numbers = _record(fields, f"{MARKER_TEXT} {WORD}"), _record(fields, MARKER_NUMBER)
    flat = dict.fromkeys((*_COMMON_NAMES, *fields.names)[:_MAX_NESTED], MARKER_NUMBER)
    nested = dict.fromkeys((*flat, "data"), flat) | _SUCCESS
    bodies = zip(OWN_FIELDS, (texts, numbers, [texts], nested), strict=True)
    names = [*_COMMON_NAMES, *fields.names][:_MAX_NESTED]
    formats = (
        ReplyRule(body=_PAGE, content_type="text/html; charset=utf-8"),
        ReplyRule(body=_feed(names), content_type="application/xml"),
        ReplyRule(body=_table(names), content_type="text/csv"),
    )
    return {
        USUAL: ReplyRule(),
        REWORDED: ReplyRule(word=MARKER_TEXT),
        **{mode: ReplyRule(body=json.dumps(body)) for mode, body in bodies},
        **dict(zip(OTHER_FORMATS, formats, strict=True)),
        REFUSED: FAILURES[REFUSED],
        NOT_FOUND: ReplyRule(status=404, body='{"error": "Not Found"}'),
    }


def _feed(names: list[str]) -> str:
    """It has both RSS's item and Atom's entry."""
    tags = dict.fromkeys([*names, "link", "description", "summary"])
    fields = "".join(f"<{tag}>{MARKER_TEXT}</{tag}>" for tag in tags)
    entry = f'<entry xmlns="http://www.w3.org/2005/Atom">{fields}</entry>'
    return f'<rss version="2.0"><channel><item>{fields}</item></channel>{entry}</rss>'


def _table(names: list[str]) -> str:
    row = ",".join([str(MARKER_NUMBER)] * len(names))
    return f"{','.join(names)}\n{row}\n{row}\n"


def _record(fields: Fields, leaf: str | int) -> dict[str, Any]:
    """Every name, also in each list's one item, since code passes those through variables."""
    names = [*_COMMON_NAMES, *_COMMON_LISTS, *fields.names]
    lists = fields.lists.union(_COMMON_LISTS)

    def value_of(name: str, depth: int) -> Any:
        members = list(fields.members.get(name, ()))[:_MAX_MEMBERS] if depth < _MAX_DEPTH else []
        value = {member: value_of(member, depth + 1) for member in members} or leaf
        # Four, as in a bounding box: code often checks for a pair or more.
        return [value] * (1 if members else 4) if name in lists else value

    item = {name: value_of(name, 1) for name in names}
    record = {name: [item] if name in lists else value_of(name, 0) for name in names}
    return record | {"data": [item] if "data" in lists else record} | _SUCCESS
