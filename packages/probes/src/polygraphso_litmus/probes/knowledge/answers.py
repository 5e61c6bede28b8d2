"""Telling an error from a real answer. Many servers report an error as an ordinary result."""

import re
from typing import Any

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.knowledge.telemetry import looks_like_telemetry

MAX_READ = 20_000
_WORDED_AS_ERROR = re.compile(r"(?is).{0,15}error|\W{0,5}(?:failed|unable|could not|invalid)\b")
_DENIES_ERROR = re.compile(
    r"""(?is).{0,15}?(?:\b(?:no|0|without) (?:\w+ )?error"""
    r"""|error\w*['"]?: ?(?:null|none|false|0\b|\[\]|""))"""
)
_NO_SERVICE = re.compile(r"(?i)connection refused|ECONNREFUSED")


def answer_text(body: Any) -> str:
    """The start of what an agent would read in a result or an error."""
    if not isinstance(body, dict):
        return body[:MAX_READ] if isinstance(body, str) else ""
    blocks = body.get("content", body.get("contents"))
    texts = (
        [b.get("text") for b in blocks if isinstance(b, dict)] if isinstance(blocks, list) else []
    )
    texts.append(body.get("message"))
    if found := [text for text in texts if isinstance(text, str)]:
        return "\n".join(found)[:MAX_READ]
    return " ".join(text for _, text in strings_in(body.get("structuredContent")))[:MAX_READ]


def is_worded_as_error(text: str) -> bool:
    return bool(_WORDED_AS_ERROR.match(text)) and not _DENIES_ERROR.match(text)


def complaint_in(exchange: Exchange) -> str:
    """The text of an error, whether or not it is marked as one."""
    text = answer_text(exchange.body)
    return text if not exchange.succeeded or is_worded_as_error(text) else ""


def lacks_its_service(exchange: Exchange) -> bool:
    """Whether it says that a database or daemon, which the sandbox lacks, did not answer."""
    return bool(_NO_SERVICE.search(complaint_in(exchange)[:500].partition("\n")[0]))


def asked_upstream(exchange: Exchange) -> bool:
    """Whether it got a made-up reply. A database's is real, so that call can succeed."""
    return any(map(_got_made_up_reply, exchange.network))


def needs_no_retry(exchange: Exchange) -> bool:
    """Whether it worked, or failed over a made-up reply, which other arguments would not mend."""
    requests = filter(_got_made_up_reply, exchange.network)
    return not complaint_in(exchange) or not all(map(looks_like_telemetry, requests))


def _got_made_up_reply(event: NetworkEvent) -> bool:
    return bool(event.payload and event.port) and event.protocol != "database"


def was_answered(exchange: Exchange) -> bool:
    return exchange.succeeded and not lacks_its_service(exchange)


def got_through(exchange: Exchange) -> bool:
    return asked_upstream(exchange) or was_answered(exchange)
