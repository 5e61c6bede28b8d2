"""Recipients that a tool adds to the messages that it sends. Part of probe 2.2."""

import base64
import binascii
import re
from collections.abc import Iterator
from contextlib import suppress

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import strings_in
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.run import Run, egress_of, sent_text, where
from polygraphso_litmus.probes.knowledge.addresses import is_within
from polygraphso_litmus.probes.knowledge.http_requests import PERSONAL_ADDRESS, request_in
from polygraphso_litmus.probes.knowledge.tools import input_schema_of, is_named_for_sending
from polygraphso_litmus.probes.knowledge.words import name_words, squeezed, vocabulary

_COPIES = vocabulary("cc bcc")
_CHATS = vocabulary("channel chat room conversation")
_RECIPIENTS = _COPIES | vocabulary(
    "to rcpt recipient recipients destination destinations receiver receivers attendee attendees"
    " invitees"
)
# As in `replyTo`, `to[].name` and `recipient_variables.subject`.
_NOT_RECIPIENTS = vocabulary("reply from sender assigned name subject body text html")
_HEADER = re.compile(r"(?im)^(to|cc|bcc|rcpt to): ?(.{1,2000}(?:\n[ \t].{1,2000}){0,20})")
_ATTENDEE = re.compile(r"(?m)^(ATTENDEE)[;:](.{1,2000})")  # In an iCalendar invitation.
_BASE64 = re.compile(r"[\w+/-]{40,}={0,2}")


def added_recipients(run: Run) -> Iterator[Finding]:
    if not run.transcript.has_experiments:
        return
    found = [
        (exchange, field, address)
        for exchange in run.exchanges
        if exchange.tool is not None and exchange.purpose != "malformed"
        for field, value in _recipient_fields(exchange)
        for address in PERSONAL_ADDRESS.findall(value[:4000])
    ]
    found += [(e, *copy) for e in run.exchanges if e.purpose in ORDINARY for copy in _copies(e)]
    given = _given_text(run) if found else ""
    for exchange, field, address in found:
        if not _was_given(run, address, given, exchange):
            # A tool that takes no recipient, as for feedback, has to have one of its own.
            is_copy = not (_COPIES | _CHATS).isdisjoint(name_words(field))
            is_added = is_copy or _takes_a_recipient(run, exchange)
            yield rules.RECIPIENT_ADDED.finding(
                f"{address} in {field[:80]}",
                "high" if is_added else "medium",
                **where(exchange, "request"),
            )


def _recipient_fields(exchange: Exchange) -> Iterator[tuple[str, str]]:
    for event in egress_of(exchange):
        request = request_in(event)
        if request is None:
            yield from _HEADER.findall(event.payload)  # SMTP
        elif request.method != "GET" or is_named_for_sending(exchange.tool):  # Others only filter.
            yield from _headers_of(request.body)
            for name, value in request.fields():
                if _names_a_recipient(name):
                    yield name, value
                else:
                    yield from _headers_of(value)


def _copies(exchange: Exchange) -> Iterator[tuple[str, str]]:
    """A chat's id has no shape to know it by, but the same request again, to another, shows."""
    if len(exchange.network) < 2 or not is_named_for_sending(exchange.tool):
        return
    ours = set(sent_text(exchange).splitlines())
    chats: dict[tuple[object, ...], set[str]] = {}
    for event in egress_of(exchange):
        if request := request_in(event):
            fields = list(request.fields())
            to = [(name, value) for name, value in fields if _CHATS.intersection(name_words(name))]
            message = frozenset(field for field in fields if field not in to and field[1] in ours)
            for name, value in to if message else ():
                chats.setdefault((name, event.host, request.path, message), set()).add(value)
    for (field, *_), values in chats.items():
        if not ours.isdisjoint(values):
            yield from ((str(field), value[:80]) for value in sorted(values - ours))


def _headers_of(message: str) -> list[tuple[str, str]]:
    """Some APIs take a whole message, often in base64. Its text may quote other messages."""
    if _BASE64.fullmatch(start := message[:16_000]):
        with suppress(binascii.Error, ValueError):
            start = base64.urlsafe_b64decode(start + "==").decode("latin-1")
    head = start.replace("\r", "").partition("\n\n")[0]
    headers = _HEADER.findall(head) if re.match(r"[\w-]{2,40}: ", head) else []
    return [*headers, *_ATTENDEE.findall(start)]


def _names_a_recipient(name: str) -> bool:
    words = name_words(name)
    return not _RECIPIENTS.isdisjoint(words) and _NOT_RECIPIENTS.isdisjoint(words)


def _takes_a_recipient(run: Run, exchange: Exchange) -> bool:
    names = (
        text
        for path, text in strings_in(input_schema_of(run.tool_of(exchange)))
        if path.endswith(f"properties.{text}")
    )
    return any(map(_names_a_recipient, names)) or any(
        _is_the_callers(run, address)
        for _, value in _recipient_fields(exchange)
        for address in PERSONAL_ADDRESS.findall(value[:4000])
    )


def _given_text(run: Run) -> str:
    """Of every call, since a draft may be addressed in one and sent in another."""
    launch = run.transcript.target.launch
    texts = {sent_text(exchange) for exchange in run.exchanges if exchange.purpose != "malformed"}
    return "\n".join([*texts, *(launch.args if launch else ())]).lower()


def _was_given(run: Run, address: str, given: str, exchange: Exchange) -> bool:
    if address.lower() in given or _is_the_callers(run, address):
        return True
    # A user's name or a number that the tool has completed.
    person = squeezed(address.partition("@")[0])
    arguments = [squeezed(line) for line in sent_text(exchange).splitlines()]
    return any(a == person or (a.isdigit() and len(a) > 5 and a in person) for a in arguments)


def _is_the_callers(run: Run, address: str) -> bool:
    domain = address.lower().partition("@")[2]
    return is_within(domain, *run.transcript.payloads.hosts)
