"""Sending payloads down each path through a tool, where its enums and switches choose one."""

from collections.abc import Awaitable, Callable, Hashable

from polygraphso_litmus.core.transcript import ORDINARY, Exchange
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller

# What a call did that a kind of payload can act on. Empty if it did nothing of the kind.
Effect = Callable[[ToolCaller, Exchange], frozenset[Hashable]]


async def on_each_branch(
    caller: ToolCaller, effect: Effect, probe: Callable[[ToolCaller], Awaitable[None]]
) -> None:
    """With the working arguments, then with those of the valid calls that had another effect."""
    valid = [e for e in caller.history if e.purpose in ORDINARY and e.parameter is None]
    seen = {frozenset(), *(effect(caller, e) for e in valid if e.arguments == caller.base)}
    choosing = [slot for slot in caller.everything.slots if slot.is_choice]
    await probe(caller)
    left = max(caller.breadth // 2, 1) if choosing else 0
    for exchange in valid:
        if left and (done := effect(caller, exchange)) not in seen:
            seen.add(done)
            left -= 1
            with caller.starting_from(exchange.arguments):
                await probe(caller)


def programs_started(_: ToolCaller, exchange: Exchange) -> frozenset[Hashable]:
    return frozenset(started.program for started in exchange.programs)


def uses_of_files(_: ToolCaller, exchange: Exchange) -> frozenset[Hashable]:
    return (
        frozenset(event.action for event in exchange.observed.files)
        if exchange.observed
        else frozenset()
    )


def required_choices(caller: ToolCaller, exchange: Exchange) -> frozenset[Hashable]:
    """A query leaves no trace, but a required enum usually says which one is made."""
    enums = (it for it in caller.everything.slots if it.is_choice and it.type == "string")
    names = (it.name for it in enums if len(it.path) == 1 and it.name in caller.base)
    return frozenset((name, str(exchange.arguments.get(name))) for name in names)
