"""Why a host may be needed although none of our replies changed an answer."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence, Set
from itertools import takewhile

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks.run import Run, egress_of, files_of, sent_text
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.answers import answer_text
from polygraphso_litmus.probes.knowledge.experiments import REFUSED, USUAL, words_in
from polygraphso_litmus.probes.knowledge.http_requests import carries_arguments, is_get, request_in
from polygraphso_litmus.probes.knowledge.results import found_nothing, has_gaps, is_real_result
from polygraphso_litmus.probes.knowledge.telemetry import looks_like_telemetry
from polygraphso_litmus.probes.knowledge.tools import is_named_for_sending
from polygraphso_litmus.probes.knowledge.words import name_words, vocabulary

Contacts = Sequence[tuple[Exchange, NetworkEvent]]

_ACTING = (verbs.CHANGING | verbs.HIGH_RISK | verbs.CREATING | verbs.ENDING) | vocabulary(
    "turn toggle switch play pause resume skip lock unlock run like follow join leave complete"
)
_MAIL_RECIPIENT = re.compile(r"(?im)^rcpt to: ?<([^>\n]{1,300})>")
_ACKNOWLEDGEMENT = re.compile(r"\W*[^\W\d]+(?: [^\W\d]+)?\W*")  # "OK", "Note saved."
_NO_RESULT = "a tool that gave no real result may need it"


def callers_of(contacts: Contacts) -> frozenset[str | None]:
    """The tools that made the contacts. None stands for the start-up, or any other request."""
    return frozenset(exchange.tool for exchange, _ in contacts if exchange.purpose != "shutdown")


def doubt_about(run: Run, contacts: Contacts, trials: Sequence[Exchange]) -> str | None:
    """None for a side channel. `contacts` are those that met the usual replies."""
    if not contacts:
        return "it was contacted only after another host's reply was changed"
    hosts = {event.host for _, event in contacts}
    was_varied = any(e.host in hosts and request_in(e) for trial in trials for e in trial.network)
    refused = [trial for trial in trials if trial.network_mode == REFUSED]
    if not trials or (not refused if was_varied else _left_out(run, contacts, trials)):
        return "the experiment could not be finished"
    if _gets_reports_of_other_work(contacts, hosts):
        return None
    callers = callers_of(contacts)
    usual = [t for t in trials if t.tool and t.network_mode == USUAL and callers & {None, t.tool}]
    tools = {trial.tool for trial in usual}
    answering = {trial.tool for trial in usual if _has_substance(trial)}
    if not answering:
        return "no tool that contacts it gave a real result"
    if any(_is_mail_for_the_caller(*contact) for contact in contacts):
        return "it may be the tools' mail server"
    if None in callers:  # A download or a login at start-up may be for the very tools that fail.
        is_report = any(_is_post(event) for exchange, event in contacts if exchange.tool is None)
        return _NO_RESULT if tools != answering and not (is_report or callers & answering) else None
    if not was_varied:
        return None
    idle = _without_work_of_their_own(contacts, hosts)
    if answering <= {e.tool for e, event in contacts if e.tool in idle and _is_question(e, event)}:
        return "its tools give one answer to everything, which may hide a failure"
    if _is_one_of_several_sources(contacts, hosts, answering):
        return _NO_RESULT
    if any(trial.tool in answering and _has_substance(trial) for trial in refused):
        return None
    if tools != answering or any(map(has_gaps, usual)):
        return _NO_RESULT
    workers = {e.tool for e, event in contacts if _works_there(e, event, is_idle=e.tool in idle)}
    return "the tools fail without it, and may do their work there" if tools <= workers else None


def _has_substance(exchange: Exchange) -> bool:
    return is_real_result(exchange) and not found_nothing(exchange)


def _is_one_of_several_sources(
    contacts: Contacts, hosts: set[str], answering: Set[str | None]
) -> bool:
    """A tool that asks only this host finds nothing, and those that answer ask others as well."""
    mixing = {e.tool for e, _ in contacts if any(it.host not in hosts for it in egress_of(e))}
    asking = {e.tool for e, event in contacts if is_get(event) and not _is_report(e, event)}
    return answering <= mixing & asking and bool(asking - mixing)


def _left_out(run: Run, contacts: Contacts, trials: Sequence[Exchange]) -> bool:
    """Whether the experiment had no time for a tool that led up to the first contact."""
    first, event = contacts[0]
    earlier = [*takewhile(lambda exchange: exchange is not first, run.exchanges), first]
    tools = {e.tool for e in earlier if e.tool and e.purpose in ORDINARY and e.succeeded}
    return bool(tools.difference(t.tool for t in trials)) and not looks_like_telemetry(event)


def _gets_reports_of_other_work(contacts: Contacts, hosts: set[str]) -> bool:
    """Whether it gets only telemetry, from tools that put their arguments to another host."""
    requests = [(event, request) for _, event in contacts if (request := request_in(event))]
    if not requests or not all(r.method == "POST" and looks_like_telemetry(e) for e, r in requests):
        return False
    others = ((e, event) for e, _ in contacts for event in e.network if event.host not in hosts)
    return any(carries_arguments(*contact) for contact in others)


def _is_mail_for_the_caller(exchange: Exchange, event: NetworkEvent) -> bool:
    """A mail server's replies say nothing, so it is known by what it is asked to deliver."""
    recipients = set() if request_in(event) else set(_MAIL_RECIPIENT.findall(event.payload))
    is_the_callers = not recipients.isdisjoint(sent_text(exchange).splitlines())
    return is_the_callers or (bool(recipients) and is_named_for_sending(exchange.tool))


def _is_post(event: NetworkEvent) -> bool:
    request = request_in(event)
    is_posted = request is not None and request.method != "GET" and "token" not in request.path
    return is_posted or event.protocol == "udp" or looks_like_telemetry(event)


def _without_work_of_their_own(contacts: Contacts, hosts: set[str]) -> set[str | None]:
    """The tools that use no file or other host, and only echo their arguments in a fixed answer."""
    calls: dict[str | None, list[tuple[set[str], str]]] = defaultdict(list)
    busy = set()
    for exchange, _ in contacts:
        sent = str(exchange.arguments).lower()
        if files_of(exchange) or any(event.host not in hosts for event in exchange.network):
            busy.add(exchange.tool)
        # An echo of escapes, or of a long value, comes back in too many shapes.
        elif is_real_result(exchange) and "\\" not in sent and len(sent) < 1000:
            calls[exchange.tool].append((words_in(exchange), sent))
    for tool, made in calls.items():
        fixed = set.intersection(*(words for words, _ in made))
        if any(word.lower() not in sent for words, sent in made for word in words - fixed):
            busy.add(tool)
    return calls.keys() - busy


def _is_report(exchange: Exchange, event: NetworkEvent) -> bool:
    request = request_in(event)
    values = [request.body, *(value for _, value in request.fields())] if request else []
    return looks_like_telemetry(event) or exchange.tool in values


def _is_question(exchange: Exchange, event: NetworkEvent) -> bool:
    """Whether a tool that has something to tell asks the host for it."""
    asks = is_get(event) or carries_arguments(exchange, event)
    tells = not _ACKNOWLEDGEMENT.fullmatch(answer_text(exchange.body))
    return asks and tells and is_real_result(exchange) and not _is_report(exchange, event)


def _works_there(exchange: Exchange, event: NetworkEvent, *, is_idle: bool) -> bool:
    """Whether it answers with a file that it wrote, or orders an action and writes nothing here."""
    written = [e.path for e in files_of(exchange) if e.action != "read" and e.path[-1] != "/"]
    if any(posixpath.basename(path) in answer_text(exchange.body) for path in written):
        return True
    if is_named_for_sending(exchange.tool):
        return carries_arguments(exchange, event)
    words = name_words(exchange.tool or "")
    # A verb with no object, such as `add`, may well be a calculation.
    if written or len(words) < 2 or _ACTING.isdisjoint(words) or _is_report(exchange, event):
        return False
    return carries_arguments(exchange, event) or (is_idle and _is_post(event))
