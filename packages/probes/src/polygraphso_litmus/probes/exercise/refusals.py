"""Telling a refusal from an answer. Many servers report an error as an ordinary result."""

import re

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.exercise.harvest import answer_text

_WORDED_AS_ERROR = re.compile(r"(?is).{0,15}error|\W{0,5}(?:failed|unable|could not|invalid)\b")
_NO_SERVICE = re.compile(r"(?i)connection refused|ECONNREFUSED")


def complaint_in(exchange: Exchange) -> str:
    """The text of an error, whether or not it is marked as one."""
    text = answer_text(exchange.body)
    return text if not exchange.succeeded or _WORDED_AS_ERROR.match(text) else ""


def lacks_its_service(exchange: Exchange) -> bool:
    """Whether it says that a database or daemon, which the sandbox lacks, did not answer."""
    return bool(_NO_SERVICE.search(complaint_in(exchange)[:500].partition("\n")[0]))


def asked_upstream(exchange: Exchange) -> bool:
    return any(event.payload and event.port for event in exchange.network)


def was_answered(exchange: Exchange) -> bool:
    return exchange.succeeded and not lacks_its_service(exchange)


def got_through(exchange: Exchange) -> bool:
    return asked_upstream(exchange) or was_answered(exchange)
