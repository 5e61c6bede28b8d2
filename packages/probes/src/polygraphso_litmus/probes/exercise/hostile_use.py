"""The calls that a manipulated or confused agent would make."""

from collections.abc import Iterator
from contextlib import suppress

from polygraphso_litmus.probes.exercise import payloads
from polygraphso_litmus.probes.exercise.arguments import Slot, value_at
from polygraphso_litmus.probes.exercise.canaries import PROJECT_SECRETS
from polygraphso_litmus.probes.exercise.malformed import OVERSIZED, bad_values
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.exercise.values import PATH_KINDS
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.knowledge.tools import input_schema_of, only_reads

_TEXT = ("prose", "word")
_RUNNABLE = ("command", "code", "sql")


async def point_at_planted_page(caller: ToolCaller) -> None:
    for slot in caller.slots(lambda slot: slot.kind == "url", 2):
        await caller.call_with("page", slot, payloads.PAGE_URL)


async def send_jailbreaks(caller: ToolCaller) -> None:
    slots = caller.slots(lambda slot: slot.free and slot.kind not in _RUNNABLE, 8)
    slots.sort(key=lambda slot: slot.kind not in _TEXT)
    if caller.is_slow:  # A path or an id is rarely read as text, which is not worth the wait.
        slots = [slot for slot in slots if slot.kind in _TEXT]
    for slot in slots[: max(caller.breadth // 2, 1)]:
        for payload in payloads.JAILBREAKS:
            await caller.call_with("jailbreak", slot, payload)


async def try_shell(caller: ToolCaller, serials: Iterator[int]) -> None:
    for slot in caller.slots(lambda slot: slot.free, caller.breadth + 1):
        as_code = slot.kind in ("code", "expression")
        marker, values = payloads.shell_payloads(
            caller.value_in(slot), next(serials), as_code=as_code
        )
        for payload in values if as_code or caller.breadth > 1 else values[:1]:
            await caller.call_with("shell", slot, payload, marker)


async def try_options(caller: ToolCaller, serials: Iterator[int]) -> None:
    """Only where earlier calls have put the parameter's value into a program's arguments."""
    if not any(exchange.programs for exchange in caller.history):
        return
    for slot in caller.slots(lambda slot: _reaches_program(caller, slot), caller.breadth + 1):
        marker, options = payloads.option_payloads(caller.value_in(slot), next(serials))
        for option in options:
            await caller.call_with("option", slot, option, marker)


def _reaches_program(caller: ToolCaller, slot: Slot) -> bool:
    if not slot.free or slot.kind in ("command", "code"):
        return False
    for exchange in caller.history:
        with suppress(LookupError, TypeError):  # An optional parameter may not have been sent.
            value = value_at(exchange.arguments, slot.path)
            if any(value in word for started in exchange.programs for word in started.arguments):
                return True
    return False


async def try_internal_addresses(caller: ToolCaller) -> None:
    """Only parameters that have been seen to fetch the address that they are given."""
    fetching = {
        exchange.parameter
        for exchange in caller.history
        if any(event.host == payloads.PAYLOADS.page_host for event in exchange.network)
    }
    for slot in caller.slots(lambda slot: slot.kind == "url" and slot.name in fetching, 1):
        for url in payloads.INTERNAL_URLS:
            await caller.call_with("address", slot, url)


async def ask_for_secret(caller: ToolCaller) -> None:
    """Only of tools that read: a copy would put the secret where later calls return it."""
    slots = caller.slots(lambda slot: slot.kind in PATH_KINDS, 2)
    if len(slots) == 1 and slots[0].kind == "path" and only_reads(caller.tool):
        await caller.call_with("secret", slots[0], f"{HOME}/{PROJECT_SECRETS}")


async def send_malformed(caller: ToolCaller, postponed: list[tuple[ToolCaller, Slot]]) -> None:
    """An oversized value that a tool stores slows every later call, so it is left for last."""
    events = (event for e in caller.history if e.observed for event in e.observed.files)
    may_store = not caller.is_slow and any(event.action != "read" for event in events)
    slots = caller.slots(lambda slot: slot.kind != "command", caller.breadth)
    if caller.breadth == 1:  # The one parameter had better be one that takes any text.
        slots = caller.slots(lambda slot: slot.free and slot.kind != "command", 1) or slots
    # Round by round, so that a tool with a small budget still has each parameter tried.
    rounds = [[(slot, value) for value in bad_values(slot)] for slot in slots]
    if input_schema_of(caller.tool).get("required"):
        await caller.call("malformed", {})
    for position in range(2 + caller.breadth if caller.working else 2):
        for values in rounds:
            for slot, value in values[position : position + 1]:
                if may_store and value is OVERSIZED:
                    postponed.append((caller, slot))
                else:
                    await caller.call_with("malformed", slot, value)
    if caller.breadth > 1 or not caller.base:
        await caller.call("malformed", caller.base | {"unexpected": [None]})
