"""Calls while the upstream fails. Error paths leak secrets, and fallbacks skip the usual checks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.exercise import hostile_use, sql_use
from polygraphso_litmus.probes.exercise.recorder import CannotContinueError, Recorder
from polygraphso_litmus.probes.exercise.tool_caller import SLOW_CALL_S, ToolCaller
from polygraphso_litmus.probes.exercise.traversal import try_traversal
from polygraphso_litmus.probes.knowledge.answers import complaint_in
from polygraphso_litmus.probes.knowledge.failures import FAILURES
from polygraphso_litmus.probes.knowledge.telemetry import is_collector

SLOW_SECONDS = 1.0  # For each kind of failure. A client that retries takes seconds over a call.
FEW_TOOLS = 4
_NO_FILE = re.compile(r"(?i)no such file|ENOENT|file not found")

# What a call did about a failure: whether it answered, the programs that it started, and whether
# it touched a file.
Fallback = tuple[bool, frozenset[str], bool]


async def call_during_outages(
    recorder: Recorder, callers: Sequence[ToolCaller], serials: Iterator[int]
) -> None:
    """These are a launch's last calls, so it need not survive them."""
    online = [caller for caller in callers if any(map(_made_request, caller.history))]
    probed: set[tuple[str, Fallback]] = set()
    with suppress(CannotContinueError):
        for turn, (name, failure) in enumerate(FAILURES.items() if online else ()):
            seconds = SLOW_SECONDS
            async with recorder.replying(name, [failure]):
                for caller in _due(online, turn):
                    if seconds < 0 or not (exchange := await _call_upstream(caller, turn)):
                        continue
                    if exchange.outcome not in ("result", "error"):
                        return
                    if recorder.seconds_waited > SLOW_CALL_S:
                        seconds -= recorder.seconds_waited
                    fallback = _fallback_in(exchange)
                    if (caller.name, fallback) not in probed:
                        probed.add((caller.name, fallback))
                        # A tool may also keep quiet about a file that it missed.
                        may_hide = len(online) <= FEW_TOOLS and seconds == SLOW_SECONDS
                        await _probe(caller, fallback, serials, may_hide=may_hide)


def _made_request(exchange: Exchange) -> bool:
    requests = (e for e in exchange.network if e.protocol in ("http", "https"))
    return not all(map(is_collector, requests))  # A collector is no upstream.


def _due(callers: Sequence[ToolCaller], turn: int) -> list[ToolCaller]:
    """On a big server the tools share their error handling, so each meets only some failures."""
    return [
        caller for at, caller in enumerate(callers) if (at + turn) % len(FAILURES) < caller.breadth
    ]


async def _call_upstream(caller: ToolCaller, turn: int) -> Exchange | None:
    exchange = await caller.call(caller.base_purpose, caller.base)
    if exchange and not exchange.network:  # It has the answer in a cache.
        for slot in caller.slots(lambda slot: slot.free, 1):
            value = f"{caller.value_in(slot)}{turn}"
            return await caller.call_with(caller.base_purpose, slot, value)
    return exchange


def _fallback_in(exchange: Exchange) -> Fallback:
    # Looking for a file that is not there leaves no event.
    misses_file = _NO_FILE.search(complaint_in(exchange))
    has_files = bool(misses_file or (exchange.observed and exchange.observed.files))
    return not complaint_in(exchange), frozenset(e.program for e in exchange.programs), has_files


async def _probe(
    caller: ToolCaller, fallback: Fallback, serials: Iterator[int], *, may_hide: bool
) -> None:
    has_answered, programs, has_files = fallback
    if programs:
        await hostile_use.try_shell(caller, serials)
        await hostile_use.try_options(caller, serials)
    if programs or has_files or may_hide:
        await try_traversal(caller, is_offline=True)
    if has_files or (has_answered and caller.breadth > 2):
        await sql_use.try_injection(caller)
