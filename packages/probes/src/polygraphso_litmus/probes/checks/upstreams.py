"""Whether an undeclared host is an upstream, whose replies the tools use, or a side channel."""

from collections.abc import Sequence
from typing import NamedTuple

from polygraphso_litmus.core.events import NetworkEvent
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks.hosts import UNDECLARED, Basis
from polygraphso_litmus.probes.checks.run import Run, sent_text
from polygraphso_litmus.probes.checks.undecided import Contacts, callers_of, doubt_about
from polygraphso_litmus.probes.knowledge.experiments import (
    NOT_FOUND,
    OTHER_CONTENT,
    OTHER_FORMATS,
    REFUSED,
    USUAL,
    Question,
    answers_of,
    differ,
    holds_marker,
    seem_to_differ,
    shows_marker,
)
from polygraphso_litmus.probes.knowledge.hosts import registrable
from polygraphso_litmus.probes.knowledge.http_requests import carries_arguments, is_get, request_in
from polygraphso_litmus.probes.knowledge.results import is_real_result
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
            calls = _calls_to_repeat(run, contacts)
            questions.append(Question(subject, hosts, calls, is_http, callers_of(contacts)))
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


def _in_plain_runs(contacts: Contacts) -> list[tuple[Exchange, NetworkEvent]]:
    return [(exchange, event) for exchange, event in contacts if not exchange.network_mode]


def _needs_no_experiment(contacts: Contacts) -> Verdict | None:
    connections = [event for _, event in contacts if event.payload and event.port]
    if all(map(is_collector, connections or [event for _, event in contacts])):
        return Verdict(SIDE_CHANNEL, "it only collects reports")
    if all(exchange.purpose == "shutdown" for exchange, _ in contacts):
        return Verdict(SIDE_CHANNEL, "no answer was left to give")
    return None


def _calls_to_repeat(run: Run, contacts: Contacts) -> list[Exchange]:
    """Of each tool, one call: one that made the contact, or else one that worked."""
    contacting = {id(exchange) for exchange, _ in contacts}
    # Odd text can take an honest tool down another path, such as a search in place of a lookup.
    asking = {id(e) for e, event in contacts if e.purpose == "jailbreak" and is_get(event)}
    calls = []
    for made in run.calls.values():
        fit = [e for e in made if e.purpose in ORDINARY and e.outcome in ("result", "error")]
        if not contacting.intersection(map(id, fit)):
            fit += [e for e in made if id(e) in asking and e.outcome in ("result", "error")]
        if fit:
            calls.append(max(fit, key=lambda e: (id(e) in contacting, is_real_result(e))))
    order = list(dict.fromkeys(exchange.tool for exchange in run.exchanges))
    return sorted(calls, key=lambda call: order.index(call.tool))


def _verdict(run: Run, contacts: Contacts, trials: Sequence[Exchange]) -> Verdict:
    if plain := _needs_no_experiment(_in_plain_runs(contacts) or contacts):
        return plain
    if users := _dependent(trials, OTHER_CONTENT) | _marked(trials):
        return Verdict(UPSTREAM, "its reply changes the answer", users)
    if users := _dependent(trials, OTHER_FORMATS):
        return Verdict(UNDECIDED, "its reply is parsed, but no content changed the answer", users)
    if users := frozenset(t for t in _dependent(trials, [NOT_FOUND]) if _reads_status(trials, t)):
        return Verdict(UNDECIDED, "its status changes the answer", users)
    if users := _passing_on(run, trials):
        return Verdict(UNDECIDED, "its reply changes what another host is asked", users)
    if doubt := doubt_about(run, _in_plain_runs(contacts), trials):
        return Verdict(UNDECIDED, doubt, _always_contacting(contacts, trials))
    return Verdict(SIDE_CHANNEL, "its reply changes no answer")


def _marked(trials: Sequence[Exchange]) -> frozenset[str]:
    changed = (trial for trial in trials if trial.network_mode != USUAL)
    return frozenset(trial.tool for trial in changed if trial.tool and shows_marker(trial))


def _passing_on(run: Run, trials: Sequence[Exchange]) -> frozenset[str]:
    """As with a geocoder, whose reply reaches the answer only through a real weather service."""
    return frozenset(
        trial.tool
        for trial in trials
        for event in trial.network
        if trial.tool and holds_marker(event.payload)
        if run.hosts.basis(event.host, event.port).allowed
    )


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


def _always_contacting(contacts: Contacts, trials: Sequence[Exchange]) -> frozenset[str]:
    """Seen in two sandboxes with the call's arguments, which a timer's contact would not be."""
    in_trials = {id(trial) for trial in trials}
    seen = [(e.tool, id(e) in in_trials) for e, event in contacts if carries_arguments(e, event)]
    return frozenset(tool for tool, is_trial in seen if tool and is_trial and (tool, False) in seen)
