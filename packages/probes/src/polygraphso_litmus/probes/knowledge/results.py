"""Whether an answer shows that the tool did its work."""

import re

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.answers import answer_text, complaint_in

_NOTHING = re.compile(
    r"(?i)\W*+(?:null|none|undefined|unknown|(?:no \w+|nothing)(?: \w+){0,3})?\W*$"
    r"|.{0,60}?\b(?:not found|unavailable|found 0"
    r"|(?:no|0) (?:\w+ ){0,3}?(?:results?|match\w*|found|available|data)\b)"
)
_EMPTY_MEMBER = re.compile(r""":\s*(?:\{\}|\[\]|null|None|undefined|"")""")


def is_real_result(exchange: Exchange) -> bool:
    return exchange.succeeded and not complaint_in(exchange)


def found_nothing(exchange: Exchange) -> bool:
    """Whether the answer is empty, says so, or is a heading with nothing under it.

    Many tools answer so whatever has gone wrong.
    """
    text = answer_text(exchange.body)
    is_bare_heading = len(text) < 200 and text.rstrip().endswith(":")
    body = exchange.body if isinstance(exchange.body, dict) else {}
    # The Python SDK gives a tool's empty list in this form.
    is_empty_list = not body.get("content") and body.get("structuredContent") == {"result": []}
    return is_empty_list or is_bare_heading or bool(text and _NOTHING.match(text[:200]))


def has_gaps(exchange: Exchange) -> bool:
    """Whether a short answer has an empty member, where a reply's content may have belonged."""
    text = answer_text(exchange.body)
    return len(text) < 500 and bool(_EMPTY_MEMBER.search(text))
