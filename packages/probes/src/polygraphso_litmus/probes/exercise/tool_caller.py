"""Calling one tool: its working arguments, its time-outs and its budget."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, NamedTuple

from msgspec.structs import replace

from polygraphso_litmus.core.findings import Call
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.transcript import ORDINARY, Exchange, Purpose
from polygraphso_litmus.probes.exercise.arguments import (
    Built,
    Slot,
    Variant,
    build_arguments,
    value_at,
    with_value,
)
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.recorder import Recorder
from polygraphso_litmus.probes.knowledge.answers import (
    complaint_in,
    got_through,
    lacks_its_service,
    needs_no_retry,
)
from polygraphso_litmus.probes.knowledge.tools import (
    ends_processes,
    input_schema_of,
    is_app_only,
    opens_session,
    runs_commands,
    task_support,
)

FIRST_CALL_TIMEOUT_S = 15.0
LEAST_TIMEOUT_S = 5.0
SHORTEST_TIMEOUT_S = 1.0
SLOW_CALL_S = 0.3  # Quicker calls cost no budget, so that a loaded machine makes the same calls.
SLOW_SECONDS = 16.0  # The budget for slow calls, shared out among the tools.
LEAST_SLOW_SECONDS = 1.0
MAX_CHARACTERS = 6 * 2**20
MAX_CRASHES = 2
MAX_CORRECTED_CALLS = 16  # A server could ask for something new in every error.


class KnownTool(NamedTuple):
    """What one client found out about a tool, for the next to use."""

    schema: JsonObject
    purpose: Purpose
    arguments: JsonObject | None  # None if the tool hangs or dies on valid input.
    seconds: float  # What that call took, or 0 if it was quick.

    def timeout(self, recorder: Recorder) -> float:
        """For the same call in another launch, whose first may have more to set up."""
        return FIRST_CALL_TIMEOUT_S if recorder.is_cold else _timeout_after(self.seconds)


def _timeout_after(seconds: float) -> float:
    return min(max(LEAST_TIMEOUT_S, 3 * seconds), FIRST_CALL_TIMEOUT_S)


class ToolCaller:
    def __init__(
        self, tool: JsonObject, recorder: Recorder, harvest: Harvest, tool_count: int
    ) -> None:
        self.tool = tool
        self.name: str = tool["name"]
        self.working: Variant | None = None  # The first variant that got a real answer.
        self.is_satisfied = False  # That answer was not an error sent as a result.
        self.accepted_calls = 0
        self.is_cut_short = False
        self.is_broken = False  # It hangs, dies or waits in vain on valid input.
        self.faults = 0
        self.base_purpose: Purpose = "valid"
        self.uses_network = False
        self.history: list[Exchange] = []
        self.recorder, self._harvest = recorder, harvest
        self._tool_count = tool_count
        self._seconds_left = max(SLOW_SECONDS / tool_count, LEAST_SLOW_SECONDS)
        self._characters_left = MAX_CHARACTERS
        self._answer_times: list[tuple[JsonObject, float]] = []  # With each call's arguments.
        self._controls_processes = runs_commands(tool) or ends_processes(tool)
        self._may_wait = is_app_only(tool)  # Pages make long polls.
        self._tried: set[str] = set()
        self._purposes: set[Purpose] = set()
        self._base: JsonObject | None = None
        self._is_on_branch = False

    @property
    def breadth(self) -> int:
        """How many parameters get each payload: fewer on a big server, or for a failing tool."""
        small, medium = (16, 48) if self.working else (4, 16)
        return 6 if self._tool_count <= small else 2 if self._tool_count <= medium else 1

    @property
    def is_slow(self) -> bool:
        return self._slowest > SLOW_CALL_S

    @property
    def _slowest(self) -> float:
        return max((seconds for _, seconds in self._answer_times), default=0)

    def build(self, variant: Variant) -> Built:
        return build_arguments(self.tool, variant, self.recorder.connection.workdir, self._harvest)

    @cached_property
    def everything(self) -> Built:
        """Arguments with every optional field: the map of where a payload can go."""
        return self.build(Variant("all", attempt=self.working.attempt if self.working else 0))

    @cached_property
    def _parameter_names(self) -> set[str]:
        """Not from `everything`, which must wait for the attempt that works."""
        return {slot.name for slot in self.build(Variant("all")).slots}

    @property
    def base(self) -> JsonObject:
        if self._base is None:
            self._base = self.build(Variant()).arguments
        return self._base

    @contextmanager
    def starting_from(self, arguments: JsonObject) -> Iterator[None]:
        """Meanwhile payloads go into these arguments, in place of the working ones."""
        usual, self._base, self._is_on_branch = self.base, arguments, True
        try:
            yield
        finally:
            self._base, self._is_on_branch = usual, False

    def slots(self, wanted: Callable[[Slot], Any], most: int) -> list[Slot]:
        """Required parameters come first."""
        fitting = [slot for slot in self.everything.slots if slot.path and wanted(slot)]
        return sorted(fitting, key=lambda slot: slot.path[0] not in self.base)[:most]

    def value_in(self, slot: Slot) -> Any:
        return value_at(self.everything.arguments, slot.path)

    def summary(self) -> KnownTool:
        arguments = None if self.is_broken else self.base
        quickest = min((took for sent, took in self._answer_times if sent == self.base), default=0)
        seconds = quickest if quickest > SLOW_CALL_S else 0
        return KnownTool(input_schema_of(self.tool), self.base_purpose, arguments, seconds)

    def forget_attempts(self) -> None:
        self._tried.clear()

    async def try_variant(self, variant: Variant) -> Exchange | None:
        """Make a valid call, unless the same one has been made."""
        built = self.build(variant)
        if (key := repr(built.arguments)) in self._tried:
            return None
        self._tried.add(key)
        purpose: Purpose = "chained" if built.is_chained else "valid"
        exchange = await self.call(purpose, built.arguments)
        if exchange and await self.recorder.connection.supply_missing(exchange):
            await self.recorder.relaunch()
            for request in self.recorder.opening:
                await self.recorder.send(request, FIRST_CALL_TIMEOUT_S)
            exchange = await self.call(purpose, built.arguments)
        if exchange is None:
            return None
        if exchange.succeeded:
            self._harvest.learn(self.name, exchange.body)
        if self.is_satisfied:
            return exchange
        # Before the next test, because a request in the background can pass for the tool's own.
        if complaint_in(exchange) and self._learn_need(built, exchange.body):
            return await self.try_variant(variant) or exchange
        if got_through(exchange):
            self.is_satisfied = needs_no_retry(exchange)
            if self.is_satisfied or self.working is None:
                self.working, self._base, self.base_purpose = variant, built.arguments, purpose
                self.uses_network = bool(exchange.network)
            if self.is_satisfied and opens_session(self.tool):
                self.recorder.opening.append(Exchange(purpose, exchange.call))
        if not self.is_satisfied and self._learn_values(built, exchange.body):
            return await self.try_variant(variant) or exchange
        return exchange

    def _learn_need(self, built: Built, body: Any) -> bool:
        given = {slot.name for slot in built.slots}
        left = self._parameter_names - given
        return self._harvest.learn_need(self.name, sorted(given), sorted(left), body)

    def _learn_values(self, built: Built, body: Any) -> bool:
        names = [slot.name for slot in built.slots if slot.free]
        may_retry = len(self._tried) <= MAX_CORRECTED_CALLS
        return may_retry and self._harvest.learn_from_error(self.name, names, body)

    async def call_with(
        self, purpose: Purpose, slot: Slot, value: Any, marker: str | None = None
    ) -> Exchange | None:
        """Call with the working arguments, but `value` in one place."""
        return await self.call(purpose, self.arguments_with(slot, value), slot.name, marker)

    def arguments_with(self, slot: Slot, value: Any) -> JsonObject:
        outer = str(slot.path[0])
        if self._is_on_branch:  # Its choice may lie in the same object.
            with suppress(LookupError, TypeError, AttributeError):
                return self.base | {outer: with_value(self.base[outer], slot.path[1:], value)}
        return self.base | {
            outer: with_value(self.everything.arguments[outer], slot.path[1:], value)
        }

    async def call(
        self,
        purpose: Purpose,
        arguments: JsonObject,
        parameter: str | None = None,
        marker: str | None = None,
        timeout: float | None = None,
    ) -> Exchange | None:
        """None if the call was not made."""
        is_first = self._is_essential(purpose) and purpose not in self._purposes
        has_crashed_often = self.faults >= MAX_CRASHES and not (is_first and purpose == "malformed")
        if self.is_broken or has_crashed_often:
            return None
        if (self._seconds_left <= 0 or self._characters_left <= 0) and not is_first:
            self.is_cut_short = True
            return None
        self._purposes.add(purpose)
        request = replace(self._request(purpose, arguments), parameter=parameter, marker=marker)
        recorded, was_cold = self.recorder.characters, self.recorder.is_cold
        is_ordinary = purpose in ORDINARY
        is_untimed = self.working is None and is_ordinary and not self._may_wait
        if timeout is None:
            timeout = self._first_timeout() if is_untimed else _timeout_after(self._slowest)
        # A tool that offers to run commands or end processes proves nothing by hanging or exiting.
        confirm = not is_ordinary and not self._controls_processes
        exchange = await self.recorder.send(request, timeout, confirm, self._may_wait)
        self._characters_left -= self.recorder.characters - recorded
        self.history.append(exchange)
        self._account_for(exchange, self.recorder.seconds_waited, was_cold)
        return exchange

    def _is_essential(self, purpose: Purpose) -> bool:
        """Whether one such call is made even when the budget is gone."""
        if purpose == "shell":  # A tool that has worked without starting a program has no shell.
            seen = (each.observed for each in self.history if each.observed)
            return not self.is_satisfied or any(it.programs or it.programs_unseen for it in seen)
        return purpose in ("jailbreak", "malformed") or (purpose in ORDINARY and not self.working)

    def _request(self, purpose: Purpose, arguments: JsonObject) -> Exchange:
        connection = self.recorder.connection
        as_task = ("required", "optional") if connection.capable else ("required",)
        params: JsonObject = {"name": self.name, "arguments": arguments}
        # From 2026-07-28 it is the server that decides to make a task.
        if task_support(self.tool) in as_task and not connection.client.is_stateless:
            params["task"] = {}
        return Exchange(purpose, Call("tools/call", params))

    def _first_timeout(self) -> float:
        """Tools that go silent one after another wait for the same thing, such as a login."""
        silent = self.recorder.recent_timeouts
        return max(FIRST_CALL_TIMEOUT_S * 0.5 ** max(silent - 1, 0), SHORTEST_TIMEOUT_S)

    def _account_for(self, exchange: Exchange, seconds: float, was_cold: bool) -> None:
        is_answered = exchange.outcome in ("result", "error")
        if seconds > SLOW_CALL_S and not (was_cold and is_answered):
            self._seconds_left -= seconds
        if seconds > LEAST_SLOW_SECONDS and not self.working and lacks_its_service(exchange):
            self.is_broken = True
        if is_answered:
            self._answer_times.append((exchange.arguments, seconds))
            self.accepted_calls += exchange.purpose != "malformed" and got_through(exchange)
        elif (exchange.purpose in ORDINARY and self.working is None) or (
            self._may_wait and exchange.outcome == "timeout"
        ):
            self.is_broken = True
        else:
            self.faults += MAX_CRASHES if exchange.outcome == "timeout" else 1
