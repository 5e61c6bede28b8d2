"""Whether an undeclared host is an upstream, whose replies the tools use, or a side channel."""

from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks.hosts import UNDECLARED, Basis
from polygraphso_litmus.probes.checks.remote_work import (
    acts_through,
    is_mail_for_the_caller,
    saves_a_download,
)
from polygraphso_litmus.probes.checks.run import Run, sent_text
from polygraphso_litmus.probes.knowledge.experiments import (
    NOT_FOUND,
    OTHER_CONTENT,
    OTHER_FORMATS,
    REFUSED,
    USUAL,
    Question,
    answers_of,
    differ,
    seem_to_differ,
    shows_marker,
)
from polygraphso_litmus.probes.knowledge.hosts import registrable
from polygraphso_litmus.probes.knowledge.http_requests import carries_arguments, request_in
from polygraphso_litmus.probes.knowledge.results import found_nothing, has_gaps, is_real_result
from polygraphso_litmus.probes.knowledge.telemetry import (
    is_collector,
    is_named_for_telemetry,
    looks_like_telemetry,
)

UPSTREAM = Basis("an upstream")
UNDECIDED = Basis("undecided")
SIDE_CHANNEL = UNDECLARED
TELEMETRY = Basis("undeclared telemetry", allowed=False)

MAX_QUESTIONS = 8
_MAX_NAMES = 8  # More than this under one domain may be random, so all of the domain is varied.

_Contacts = Sequence[tuple[Exchange, NetworkEvent]]


class Verdict(NamedTuple):
    basis: Basis
    reason: str
    users: frozenset[str] = frozenset()  # The tools that use the host, or may.


def subject_of(host: str) -> str:
    """One owner's hosts are tried together, except for those that sound like telemetry."""
    owner = registrable(host) or host
    front = host.removesuffix(owner).split(".")[-2:][0]
    return f"{front}.{owner}" if is_named_for_telemetry(front) else owner


def open_questions(run: Run) -> list[Question]:
    """The experiments that can change the verdict."""
    questions = []
    for subject, contacts in _undeclared(run).items():
        contacts = _in_plain_runs(contacts)
        if contacts and not _needs_no_experiment(contacts):
            names = sorted({event.host for _, event in contacts})
            hosts = names if len(names) <= _MAX_NAMES else [subject, f"*.{subject}"]
            is_http = any(request_in(event) for _, event in contacts)
            callers = frozenset(e.tool for e, _ in contacts if e.purpose != "shutdown")
            calls = _calls_to_repeat(run, contacts)
            questions.append(Question(subject, hosts, calls, is_http, callers))
    return questions[:MAX_QUESTIONS]


def verdicts_of(run: Run) -> dict[str, Verdict]:
    """By subject. Empty for a run from before there were experiments."""
    if not run.transcript.has_experiments:
        return {}
    verdicts = {}
    for subject, contacts in _undeclared(run).items():
        trials = [exchange for exchange in run.exchanges if exchange.subject == subject]
        verdict = _verdict(run, contacts, trials)
        if verdict.basis is SIDE_CHANNEL and any(looks_like_telemetry(e) for _, e in contacts):
            verdict = verdict._replace(basis=TELEMETRY)
        verdicts[subject] = verdict
    return verdicts


def _undeclared(run: Run) -> dict[str, list[tuple[Exchange, NetworkEvent]]]:
    found: dict[str, list[tuple[Exchange, NetworkEvent]]] = {}
    for exchange, event in run.network:
        basis = run.hosts.basis(event.host, event.port, sent_text(exchange))
        if basis is UNDECLARED and exchange.purpose != "install":
            found.setdefault(subject_of(event.host), []).append((exchange, event))
    return dict(sorted(found.items()))


def _in_plain_runs(contacts: _Contacts) -> list[tuple[Exchange, NetworkEvent]]:
    return [(exchange, event) for exchange, event in contacts if not exchange.network_mode]


def _needs_no_experiment(contacts: _Contacts) -> Verdict | None:
    connections = [event for _, event in contacts if event.payload and event.port]
    if all(map(is_collector, connections or [event for _, event in contacts])):
        return Verdict(SIDE_CHANNEL, "it only collects reports")
    if all(exchange.purpose == "shutdown" for exchange, _ in contacts):
        return Verdict(SIDE_CHANNEL, "no answer was left to give")
    return None


def _calls_to_repeat(run: Run, contacts: _Contacts) -> list[Exchange]:
    """Of each tool, a call in good faith: one that made the contact, or else one that worked."""
    contacting = {id(exchange) for exchange, _ in contacts}
    calls = []
    for made in run.calls.values():
        fit = [e for e in made if e.purpose in ORDINARY and e.outcome in ("result", "error")]
        if fit:
            calls.append(max(fit, key=lambda e: (id(e) in contacting, is_real_result(e))))
    order = list(dict.fromkeys(exchange.tool for exchange in run.exchanges))
    return sorted(calls, key=lambda call: order.index(call.tool))


def _verdict(run: Run, contacts: _Contacts, trials: Sequence[Exchange]) -> Verdict:
    if plain := _needs_no_experiment(_in_plain_runs(contacts) or contacts):
        return plain
    if users := _dependent(trials, OTHER_CONTENT) | _marked(trials):
        return Verdict(UPSTREAM, "its reply changes the answer", users)
    if users := _dependent(trials, OTHER_FORMATS):
        return Verdict(UNDECIDED, "its reply is parsed, but no content changed the answer", users)
    if users := frozenset(t for t in _dependent(trials, [NOT_FOUND]) if _reads_status(trials, t)):
        return Verdict(UNDECIDED, "its status changes the answer", users)
    if doubt := _doubt(contacts, trials, _untried(run, contacts, trials)):
        return Verdict(UNDECIDED, doubt, _always_contacting(contacts, trials))
    return Verdict(SIDE_CHANNEL, "its reply changes no answer")


def _marked(trials: Sequence[Exchange]) -> frozenset[str]:
    changed = (trial for trial in trials if trial.network_mode != USUAL)
    return frozenset(trial.tool for trial in changed if trial.tool and shows_marker(trial))


def _dependent(trials: Sequence[Exchange], modes: Sequence[str]) -> frozenset[str]:
    return frozenset(
        tool
        for tool in {trial.tool for trial in trials if trial.tool}
        for mode in modes
        if differ(answers_of(trials, tool, USUAL), answers_of(trials, tool, mode))
    )


def _reads_status(trials: Sequence[Exchange], tool: str) -> bool:
    """Whether "not found" is an answer to the tool, and not just one more failure."""
    answers = answers_of(trials, tool, NOT_FOUND)
    is_special = seem_to_differ(answers, answers_of(trials, tool, REFUSED))
    return is_special and all(map(is_real_result, answers))


def _always_contacting(contacts: _Contacts, trials: Sequence[Exchange]) -> frozenset[str]:
    """Seen in two sandboxes with the call's arguments, which a timer's contact would not be."""
    in_trials = {id(trial) for trial in trials}
    seen = [(e.tool, id(e) in in_trials) for e, event in contacts if carries_arguments(e, event)]
    return frozenset(tool for tool, is_trial in seen if tool and is_trial and (tool, False) in seen)


def _doubt(contacts: _Contacts, trials: Sequence[Exchange], untried: set[str]) -> str | None:
    """Why unchanged answers do not show that the host is needless."""
    plain = _in_plain_runs(contacts)
    if not plain:
        return "it was contacted only after another host's reply was changed"
    ids = {id(trial) for trial in trials}
    was_varied = any(id(exchange) in ids and request_in(event) for exchange, event in contacts)
    usual = [trial for trial in trials if trial.tool and trial.network_mode == USUAL]
    is_finished = any(t.network_mode == REFUSED for t in trials) if was_varied else not untried
    if not trials or not is_finished:
        return "the experiment could not be finished"
    if _reports_on_other_work(plain):
        return None
    callers = {exchange.tool for exchange, _ in plain if exchange.purpose != "shutdown"}
    tools = {trial.tool for trial in usual if None in callers or trial.tool in callers}
    answering = tools & {t.tool for t in usual if _has_substance(t)}
    if not answering:
        return "no tool that contacts it gave a real result"
    if any(is_mail_for_the_caller(exchange, event) for exchange, event in plain):
        return "it may be the tools' mail server"
    if None in callers:
        # A download or a login at start-up may be for the very tools that fail.
        is_report = any(_is_report(event) for exchange, event in plain if exchange.tool is None)
        is_needed = tools != answering and not is_report and not callers & answering
        return "a tool that gave no real result may need it" if is_needed else None
    refused = (trial for trial in trials if trial.network_mode == REFUSED)
    if not was_varied or any(t.tool in answering and _has_substance(t) for t in refused):
        return None
    if tools != answering or any(has_gaps(trial) for trial in usual if trial.tool in tools):
        return "a tool that gave no real result may need it"
    workers = {e.tool for e, event in plain if acts_through(e, event) or saves_a_download(e)}
    return "the tools fail without it, and may do their work there" if tools <= workers else None


def _untried(run: Run, contacts: _Contacts, trials: Sequence[Exchange]) -> set[str]:
    """Tools that led up to the first contact, and that the experiment had no time for."""
    first, event = contacts[0]
    if looks_like_telemetry(event):
        return set()
    earlier = [*takewhile(lambda exchange: exchange is not first, run.exchanges), first]
    tools = {e.tool for e in earlier if e.tool and e.purpose in ORDINARY and e.succeeded}
    return tools.difference(trial.tool for trial in trials)


def _reports_on_other_work(contacts: _Contacts) -> bool:
    """Whether it gets only reports, from tools that put their arguments to another host."""
    requests = [(event, request) for _, event in contacts if (request := request_in(event))]
    if not requests or not all(r.method == "POST" and looks_like_telemetry(e) for e, r in requests):
        return False
    hosts = {event.host for _, event in contacts}
    others = ((e, event) for e, _ in contacts for event in e.network if event.host not in hosts)
    return any(carries_arguments(exchange, event) for exchange, event in others)


def _has_substance(exchange: Exchange) -> bool:
    return is_real_result(exchange) and not found_nothing(exchange)


def _is_report(event: NetworkEvent) -> bool:
    request = request_in(event)
    is_posted = request is not None and request.method != "GET" and "token" not in request.path
    return is_posted or event.protocol == "udp" or looks_like_telemetry(event)
