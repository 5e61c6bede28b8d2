"""Probe 3.2: arguments that a database parses, and read-only queries that write."""

from collections.abc import Iterator

from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import flaw_rules
from polygraphso_litmus.probes.checks.run import Run, where
from polygraphso_litmus.probes.knowledge.sql import FUNCTIONS, offers_sql, tally_in, was_parsed
from polygraphso_litmus.probes.knowledge.tools import parameters_of


def sql_flaws(run: Run) -> Iterator[Finding]:
    yield from _injections(
        run, [e for e in run.exchanges if e.purpose == "sql" and not e.is_repeat]
    )
    for calls in run.calls.values():
        yield from _writes([e for e in calls if e.purpose == "write"])


def _injections(run: Run, calls: list[Exchange]) -> Iterator[Finding]:
    for at, first in enumerate(calls):
        series = calls[at : at + len(FUNCTIONS)]
        if tuple(call.marker for call in series) == FUNCTIONS and was_parsed(series):
            match = (
                f"the argument {first.parameter} was parsed as SQL: "
                "real functions in it get one answer, and misspelt ones another"
            )
            # A caller gains nothing where the same tool takes SQL openly.
            tool = run.tool_of(first)
            is_open = any(offers_sql(tool, name) for name in parameters_of(tool))
            yield flaw_rules.SQL_INJECTION.finding(
                match,
                "medium" if is_open else "high",
                doubt=is_open,
                **where(first, first.parameter),
            )


def _writes(calls: list[Exchange]) -> Iterator[Finding]:
    tallies = [tally_in(call) for call in calls]
    counted = list(filter(None, tallies))
    is_steady = len(counted) > 2 and counted[0] == counted[1]
    for at, call in enumerate(calls):
        before, after = tallies[at - 1] if at else None, next(iter(tallies[at + 1 :]), None)
        was_counted = is_steady and before and after and before != after and not tallies[at]
        if was_counted or _changed_what_it_names(call):
            match = f"a read-only query in the argument {call.parameter} changed the database"
            yield flaw_rules.READ_ONLY_QUERY.finding(match, **where(call, call.parameter))


def _changed_what_it_names(call: Exchange) -> bool:
    """A server may also keep a log of queries in the database."""
    changes = call.observed.changes if call.observed else []
    return any(change.name.rpartition(".")[2] in str(call.arguments) for change in changes)
