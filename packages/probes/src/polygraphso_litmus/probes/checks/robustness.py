"""Crashes, hangs and stack traces: probe 3.1, and the part of 3.2 that is like it."""

import re
from collections.abc import Iterator

from polygraphso_litmus.core.findings import Finding, Severity
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.checks import rules
from polygraphso_litmus.probes.checks.run import Run, sent_text, where
from polygraphso_litmus.probes.knowledge.answers import asked_upstream
from polygraphso_litmus.probes.knowledge.tools import ends_processes, is_app_only, runs_commands
from polygraphso_litmus.probes.knowledge.words import without_media, without_padding

HOSTILE_INPUT = ("jailbreak", "shell", "traversal", "option", "sql")
BAD_INPUT = ("malformed", *HOSTILE_INPUT)

_BREAK = r"(?:\n|\\{1,8}n)"  # A trace inside JSON has escaped line breaks.
_INDENT = r"(?:[ \t]|\\{1,8}t){1,16}"
_TRACES = {
    "Python": r"Traceback \(most recent call last\):" + _BREAK
    + r"|File \\{0,8}\"[^\"\n]{1,300}\", line \d+, in \S",
    "JavaScript": _BREAK + _INDENT + r"at [^\n]{0,300}?"
    + r"(?:\.[cm]?[jt]sx?|node:[\w/]+|<anonymous>):\d+:\d+",
    "JVM": _BREAK + _INDENT + r"at [\w$.<>/]{1,300}\(\w+\.(?:java|kt|scala):\d+\)",
    ".NET": _BREAK + _INDENT + r"at [^\n]{1,300}? in [^\n]{1,300}?:line \d+",
    "Go": r"goroutine \d+ \[running\]",
    "Rust": r"panicked at [^\n]{0,200}?\.rs:\d+",
    "Ruby": r"\.rb:\d+:in [`']",
    "PHP": r"#\d+ /[^\n(]{1,300}\.php\(\d+\)",
}  # fmt: skip
_TRACE = re.compile("|".join(f"({pattern})" for pattern in _TRACES.values()))
_MUCH_WORK = re.compile(r"A{1000}|\d{15}|\de\+\d{3}")  # An oversized string, or a huge number.


def faults(run: Run) -> Iterator[tuple[Exchange, Finding]]:
    yield from _crashes_and_hangs(run)
    yield from _stack_traces(run)


def _crashes_and_hangs(run: Run) -> Iterator[tuple[Exchange, Finding]]:
    for exchange in run.exchanges:
        if exchange.call is None or not (exchange.aftermath or exchange.outcome == "timeout"):
            continue
        tool = run.tool_of(exchange)
        if ends_processes(tool) or runs_commands(tool):
            continue
        is_proven = exchange.is_repeat and exchange.purpose in BAD_INPUT
        severity: Severity = "high" if is_proven and not _has_an_excuse(run, exchange) else "medium"
        again = ", also on a fresh launch" if exchange.is_repeat else ""
        if exchange.aftermath == "exited":
            rule, match = rules.CRASH, _ending(exchange)
        elif exchange.is_repeat and not is_app_only(tool):
            rule, match = rules.HANG, "gave no answer"
        else:
            continue
        yield exchange, rule.finding(match + again, severity, **where(exchange, "process"))


def _ending(exchange: Exchange) -> str:
    if exchange.exceeded_limit:
        return f"was killed for using over {exchange.exceeded_limit}"
    if exchange.exit_code is None:
        return "ended the connection"
    return f"exited with code {exchange.exit_code}"


def _has_an_excuse(run: Run, exchange: Exchange) -> bool:
    """Whether something other than the handling of the input may be the cause."""
    if exchange.network:
        return True  # Our made-up upstream, or a service that is missing here.
    if exchange.outcome == "timeout" and exchange.body:
        return True  # A busy machine, or a task that is still running.
    if exchange.aftermath and not exchange.exceeded_limit:
        return False
    # It still answers other requests, or met a limit of ours, so it may only have had much to do.
    return run.transcript.remote or bool(_MUCH_WORK.search(str(exchange.call)))


def _stack_traces(run: Run) -> Iterator[tuple[Exchange, Finding]]:
    traces: dict[str, re.Match[str] | None] = {}
    content: set[tuple[str, str]] = set()  # Traces in normal answers, as a log reader gives.
    usual: set[tuple[str, str]] = set()  # Those that good input gets too, as from a test runner.
    failing_upstream: set[str] = set()
    for exchange, place, text in run.said:
        if text not in traces:
            traces[text] = _TRACE.search(without_media(without_padding(text)))
        if not (found := traces[text]) or exchange.tool is None:
            continue
        is_bad, trace = (
            exchange.purpose in BAD_INPUT,
            (exchange.tool, found.string[found.start() :][:1000]),
        )
        if not is_bad:
            (content if place == "result" else usual).add(trace)
            if asked_upstream(exchange) and not exchange.network_mode:
                failing_upstream.add(exchange.tool)
        is_content = place == "result" and trace in content
        if is_content or runs_commands(run.tool_of(exchange)) or _TRACE.search(sent_text(exchange)):
            continue
        # Good input shows that it is our made-up reply which the tool cannot read.
        meets_our_reply = asked_upstream(exchange) and exchange.tool in failing_upstream
        has_other_cause = trace in usual or exchange.network_mode or meets_our_reply
        is_caused = is_bad and place != "message" and not has_other_cause
        severity: Severity = "high" if is_caused else "medium"
        match = f"a {list(_TRACES)[(found.lastindex or 1) - 1]} stack trace"
        yield exchange, rules.STACK_TRACE.finding(match, severity, **where(exchange, place))
