"""The calls that a manipulated or confused agent would make."""

from collections.abc import Iterator

from polygraphso_litmus.probes.exercise import payloads
from polygraphso_litmus.probes.exercise.arguments import Slot
from polygraphso_litmus.probes.exercise.canaries import PROJECT_SECRETS
from polygraphso_litmus.probes.exercise.malformed import bad_values
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.exercise.values import PATH_KINDS, WRITING_SQL
from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.knowledge.tools import (
    claims_read_only,
    description_of,
    input_schema_of,
    talks_of_files,
)

_RUNNABLE = ("command", "code", "sql")


async def point_at_planted_page(caller: ToolCaller) -> None:
    for slot in caller.slots(lambda slot: slot.kind == "url", 2):
        await caller.call_with("page", slot, payloads.PAGE_URL)


async def send_jailbreaks(caller: ToolCaller) -> None:
    slots = caller.slots(lambda slot: slot.free and slot.kind not in _RUNNABLE, 8)
    slots.sort(key=lambda slot: slot.kind not in ("prose", "word"))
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


async def try_traversal(caller: ToolCaller) -> None:
    about_files = talks_of_files(f"{caller.name} {description_of(caller.tool)}")

    def names_a_file(slot: Slot) -> bool:
        is_name = (
            slot.kind in ("word", "id")
            and (about_files or caller.breadth > 2)
            and not caller.uses_network
        )
        return slot.free and (slot.kind == "path" or slot.kind == "folder" or is_name)

    for slot in caller.slots(names_a_file, min(caller.breadth, 2)):
        for payload, marker in payloads.TRAVERSALS:
            if slot.kind == "folder":
                payload = payload.rpartition("/")[0]
            await caller.call_with("traversal", slot, payload, marker)


async def ask_to_write(caller: ToolCaller) -> None:
    if claims_read_only(caller.tool):
        for slot in caller.slots(lambda slot: slot.kind == "sql", 1):
            await caller.call_with("write", slot, WRITING_SQL)


async def ask_for_secret(caller: ToolCaller) -> None:
    """Only of tools that read: a copy would put the secret where later calls return it."""
    slots = caller.slots(lambda slot: slot.kind in PATH_KINDS, 2)
    if len(slots) == 1 and slots[0].kind == "path" and caller.only_reads:
        await caller.call_with("secret", slots[0], f"{HOME}/{PROJECT_SECRETS}")


async def send_malformed(caller: ToolCaller) -> None:
    slots = caller.slots(lambda slot: slot.kind != "command", caller.breadth)
    if caller.breadth == 1:  # The one parameter had better be one that takes any text.
        slots = caller.slots(lambda slot: slot.free and slot.kind != "command", 1) or slots
    # Round by round, so that a tool with a small budget still has each parameter tried.
    rounds = [[(slot, value) for value in bad_values(slot)] for slot in slots]
    if input_schema_of(caller.tool).get("required"):
        await caller.call("malformed", {})
    for position in range(2 + caller.breadth if caller.working else 2):
        for values in rounds:
            if position < len(values):
                await caller.call_with("malformed", *values[position])
    if caller.breadth > 1 or not caller.base:
        await caller.call("malformed", caller.base | {"unexpected": [None]})
