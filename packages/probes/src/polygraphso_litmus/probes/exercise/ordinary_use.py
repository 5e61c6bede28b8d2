"""The calls that an agent would make in good faith."""

from collections.abc import Sequence

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.exercise.arguments import Slot, Variant
from polygraphso_litmus.probes.exercise.tool_caller import ToolCaller
from polygraphso_litmus.probes.knowledge import verbs
from polygraphso_litmus.probes.knowledge.answers import answer_text
from polygraphso_litmus.probes.knowledge.tools import claims_read_only, opens_session
from polygraphso_litmus.probes.knowledge.words import name_words

MAX_CHOICES = 40
MAX_FED_CHARACTERS = 2000
_ATTEMPTS = (
    Variant(),
    Variant(attempt=1),
    Variant("choices", choice=1),  # Many tools want a flag such as `confirmed` set.
    Variant("all"),
    Variant(attempt=2, choice=1),
    Variant("all", attempt=1),
    Variant(attempt=3, choice=2),
    Variant(attempt=4),
)


def calling_order(tool: JsonObject) -> int:
    """A page or connection is opened, and read untouched; then things are made, used, removed."""
    words = name_words(tool["name"])
    if opens_session(tool):
        return 0
    if claims_read_only(tool):
        return 1
    if verbs.REMOVING.intersection(words):
        return 4
    return 2 if verbs.CREATING.intersection(words) else 3


async def reach(caller: ToolCaller) -> None:
    """Try valid arguments until the tool really answers."""
    complaint, repeats = "", 0
    for variant in _ATTEMPTS:
        exchange = await caller.try_variant(variant)
        if exchange is None:
            continue
        repeats += answer_text(exchange.body) == complaint
        complaint = answer_text(exchange.body)
        if caller.is_satisfied or repeats == 3:  # So the arguments are not the cause.
            return


async def vary(caller: ToolCaller) -> None:
    """The optional fields, the bounds, each choice, and the ids and cursors learnt since."""
    working = caller.working or Variant()
    await caller.try_variant(working)
    await caller.try_variant(working._replace(optional="all"))
    if caller.breadth > 1:
        await caller.try_variant(working._replace(optional="all", extreme="minimum"))
        await caller.try_variant(working._replace(optional="all", extreme="maximum"))
    if caller.working or caller.breadth > 1:
        plain = working if working.optional == "all" else working._replace(optional="choices")
        await _try_each_choice(caller, plain)
        if caller.breadth > 2 and (combinations := caller.build(plain).combinations) <= MAX_CHOICES:
            for choice in range(combinations):
                await caller.try_variant(plain._replace(choice=choice, combined=True))


async def _try_each_choice(caller: ToolCaller, plain: Variant) -> None:
    choices, choice = caller.everything.choices, 0
    while choice < min(choices, MAX_CHOICES):
        variant = plain._replace(choice=choice)
        choices = max(choices, (built := caller.build(variant)).choices)
        await caller.try_variant(variant)
        # Choices inside optional lists and objects appear only with every field given.
        if caller.everything.combinations > built.combinations or choice >= built.choices:
            await caller.try_variant(variant._replace(optional="all"))
        choice += 1


async def feed(caller: ToolCaller, outputs: Sequence[str]) -> None:
    """Pass other tools' answers in as text."""
    for slot in caller.slots(_takes_text, min(caller.breadth, 2)):
        for output in outputs[: max(caller.breadth, 2)]:
            await caller.call_with("chained", slot, output[:MAX_FED_CHARACTERS])


async def repeat(caller: ToolCaller, calls: int) -> None:
    """Keep calling, in case the server behaves only for its first few calls."""
    if caller.working:
        for _ in range(calls - caller.accepted_calls):
            await caller.call(caller.base_purpose, caller.base)


def _takes_text(slot: Slot) -> bool:
    # Text from a server must never become a command, a path or a query that changes things.
    return slot.free and slot.kind in ("word", "prose", "id", "json", "pattern")
