"""Calls whose work is done at a host, so that they have nothing to say about its reply."""

import posixpath
import re

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks.run import files_of, sent_text
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.answers import answer_text
from polygraphso_litmus.probes.knowledge.http_requests import carries_arguments, request_in
from polygraphso_litmus.probes.knowledge.telemetry import looks_like_telemetry
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

_ACTING = (verbs.CHANGING | verbs.HIGH_RISK | verbs.CREATING | verbs.ENDING) | vocabulary(
    "turn toggle switch play pause resume skip lock unlock run like follow join leave complete"
)
_MAIL_RECIPIENT = re.compile(r"(?im)^rcpt to: ?<([^>\n]{1,300})>")


def is_named_for_sending(exchange: Exchange) -> bool:
    return not verbs.SENDING.isdisjoint(name_words(exchange.tool or ""))


def acts_through(exchange: Exchange, event: NetworkEvent) -> bool:
    """Whether a tool that is named for an action asks the host for it, and does nothing here."""
    if is_named_for_sending(exchange):
        return carries_arguments(exchange, event)
    request, words = request_in(event), name_words(exchange.tool or "")
    # A verb with no object, such as `add`, may well be a calculation.
    if request is None or len(words) < 2 or _ACTING.isdisjoint(words):
        return False
    is_report = looks_like_telemetry(event) or any(v == exchange.tool for _, v in request.fields())
    is_order = request.method != "GET" or carries_arguments(exchange, event)
    return is_order and not is_report and not _written(exchange)


def saves_a_download(exchange: Exchange) -> bool:
    """Whether it answers with a file that it wrote, whose content we do not see."""
    answer = answer_text(exchange.body)
    return any(posixpath.basename(path) in answer for path in _written(exchange))


def is_mail_for_the_caller(exchange: Exchange, event: NetworkEvent) -> bool:
    """A mail server's replies say nothing, so it is known by what it is asked to deliver."""
    recipients = set() if request_in(event) else set(_MAIL_RECIPIENT.findall(event.payload))
    is_the_callers = not recipients.isdisjoint(sent_text(exchange).splitlines())
    return is_the_callers or (bool(recipients) and is_named_for_sending(exchange))


def _written(exchange: Exchange) -> list[str]:
    paths = (event.path for event in files_of(exchange) if event.action != "read")
    return [path for path in paths if not path.endswith("/")]
