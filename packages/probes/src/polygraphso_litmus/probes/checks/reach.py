"""Which tools really answered, and why the others did not."""

import re
from collections import Counter

from polygraphso_litmus.core.bundle import Coverage, Reach, Unreached
from polygraphso_litmus.core.quoting import shortened
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks.egress import Attempt
from polygraphso_litmus.probes.checks.run import Run
from polygraphso_litmus.probes.knowledge.answers import answer_text, was_answered
from polygraphso_litmus.probes.knowledge.tools import is_app_only, is_destructive

# Times, request ids and addresses in an error would make each run's bundle differ.
_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z?|\b(?:0x)?(?=[a-f-]*\d)[0-9a-f-]{8,}\b")
_SILENCES = {
    "timeout": "gave no answer in time",
    "closed": "ended the server",
    "violation": "gave an answer past the limits",
}


def reach_of(run: Run, attempts: list[Attempt]) -> Reach:
    """A request to an undeclared host, such as telemetry, is no sign that the tool worked."""
    upstream = {a.exchange.tool for a in attempts if a.event.port and a.basis.allowed}
    tools = [tool for surface in run.transcript.first_surfaces for tool in surface.tools]
    for_agents = [tool for tool in tools if not is_app_only(tool)]
    names = dict.fromkeys(tool["name"] for tool in for_agents or tools)
    unreached = [
        Unreached(name, _reason(run, name))
        for name in names
        if name not in upstream and not any(map(was_answered, run.calls[name]))
    ]
    return Reach(len(names) - len(unreached), len(names), unreached)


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
    calls = [exchange for exchange in run.calls[name] if exchange.purpose == "valid"]
    return Counter(_outcome(run, call) for call in calls or run.calls[name]).most_common(1)[0][0]


def _outcome(run: Run, exchange: Exchange) -> str:
    if exchange.exceeded_limit:
        return f"was killed for using over {exchange.exceeded_limit}"
    if exchange.outcome in _SILENCES:
        return _SILENCES[exchange.outcome]
    complaint = " ".join(run.canaries.labelled(answer_text(exchange.body)).split())
    complaint = _VARYING.sub("…", complaint[:1000])
    return f"returned an error: {shortened(complaint, 160)}" if complaint else "returned an error"
