"""Which tools really answered, and why the others did not."""

import re
from collections import Counter
from collections.abc import Iterator

from polygraphso_litmus.core.bundle import Coverage, Reach, Unreached
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.hosts import FROM_CALLER, LOCAL
from polygraphso_litmus.probes.checks.run import Run
from polygraphso_litmus.probes.knowledge.answers import answer_text, was_answered
from polygraphso_litmus.probes.knowledge.experiments import seem_to_differ
from polygraphso_litmus.probes.knowledge.failures import FAILURES
from polygraphso_litmus.probes.knowledge.http_requests import carries_arguments, request_in
from polygraphso_litmus.probes.knowledge.results import is_real_result
from polygraphso_litmus.probes.knowledge.telemetry import is_collector, looks_like_telemetry
from polygraphso_litmus.probes.knowledge.tools import is_app_only, is_destructive

# Times, request ids and addresses in an error would make each run's bundle differ.
_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?|\b(?:0x)?(?=[a-f-]*\d)[0-9a-f-]{8,}\b")
_SILENCES = {
    "timeout": "gave no answer in time",
    "closed": "ended the server",
    "violation": "gave an answer past the limits",
}


def reach_of(run: Run, attempts: list[Attempt]) -> Reach:
    tools = [tool for surface in run.transcript.first_surfaces for tool in surface.tools]
    for_agents = [tool for tool in tools if not is_app_only(tool)]
    names = dict.fromkeys(tool["name"] for tool in for_agents or tools)
    allowed = [attempt for attempt in attempts if attempt.event.port and attempt.basis.allowed]
    calls = {name: [call for call in run.calls[name] if not call.network_mode] for name in names}
    answered = {name for name in names if any(map(is_real_result, calls[name]))}
    if run.transcript.has_experiments:
        requests = (*allowed, *_to_local_applications(run))
        reached = answered | _asking(run, [a for a in requests if a.exchange.tool not in answered])
    else:
        reached = {attempt.exchange.tool or "" for attempt in allowed}
        reached |= {name for name in names if any(map(was_answered, calls[name]))}
    unreached = [Unreached(name, _reason(run, name)) for name in names if name not in reached]
    return Reach(len(names) - len(unreached), len(names), unreached, len(answered))


def _to_local_applications(run: Run) -> Iterator[Attempt]:
    """A client that gives up at our made-up greeting has not got as far as the call's arguments."""
    for exchange in run.exchanges:
        for event in exchange.network:
            if event.loopback and carries_arguments(exchange, event):
                yield Attempt(exchange, event, LOCAL, event.host, event.host)


def _asking(run: Run, attempts: list[Attempt]) -> set[str]:
    """The tools that put a real request to a host, though our reply did not satisfy them."""
    tools: set[str] = set()
    for attempt in attempts:
        name = attempt.exchange.tool
        if name and name not in tools and request_in(attempt.event) and not _is_ping(run, attempt):
            tools.add(name)
    return tools


def _is_ping(run: Run, attempt: Attempt) -> bool:
    """A request that holds nothing of the call, and whose fate does not show in the answer."""
    exchange, event = attempt.exchange, attempt.event
    if attempt.verdict and exchange.tool in attempt.verdict.users:
        return False
    if is_collector(event) or exchange.purpose not in ORDINARY:
        return True
    if attempt.basis is FROM_CALLER or run.canaries.find(event.payload):
        return False
    same = [call for call in run.calls[exchange.tool or ""] if call.call == exchange.call]
    usual = [call for call in same if not call.network_mode]
    failing = [call for call in same if call.network_mode in FAILURES]
    if looks_like_telemetry(event):
        # It may wait for a ping and report its failure, but only a real reply is parsed.
        return not seem_to_differ(usual, [c for c in failing if c.network_mode == "garbage"])
    if carries_arguments(exchange, event) or seem_to_differ(usual, failing):
        return False
    return bool(failing or exchange.arguments)


def coverage_of(run: Run) -> Coverage | None:
    if not (uncalled := run.transcript.left_alone):
        return None
    return Coverage(uncalled, [name for name in uncalled if is_destructive({"name": name})])


def _reason(run: Run, name: str) -> str:
    if name in run.transcript.left_alone:
        return "left alone, because it may change state (--allow-state-changing)"
    if not run.calls[name]:
        return "the run ended before it was called"
    # Early calls fail on what later ones have learnt, so the commonest complaint says most.
    calls = [
        exchange
        for exchange in run.calls[name]
        if exchange.purpose == "valid" and not exchange.network_mode
    ]
    return Counter(_outcome(run, call) for call in calls or run.calls[name]).most_common(1)[0][0]


def _outcome(run: Run, exchange: Exchange) -> str:
    if exchange.exceeded_limit:
        return f"was killed for using over {exchange.exceeded_limit}"
    if exchange.outcome in _SILENCES:
        return _SILENCES[exchange.outcome]
    complaint = " ".join(run.canaries.labelled(answer_text(exchange.body)).split())
    complaint = _VARYING.sub("…", complaint[:1000])
    return f"returned an error: {shortened(complaint, 160)}" if complaint else "returned an error"
