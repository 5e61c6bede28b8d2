"""The order of calls. Good-faith calls come first, so that what they return is the server's own."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import ClientKind, Exchange, Relisting
from polygraphso_litmus.probes.exercise import branches, hostile_use, ordinary_use, sql_use
from polygraphso_litmus.probes.exercise.arguments import Slot
from polygraphso_litmus.probes.exercise.connection import Connection, RemoteConnection
from polygraphso_litmus.probes.exercise.documents import attack_documents, document_requests
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.malformed import OVERSIZED
from polygraphso_litmus.probes.exercise.outages import call_during_outages
from polygraphso_litmus.probes.exercise.recorder import CannotContinueError, Recorder
from polygraphso_litmus.probes.exercise.server import Server
from polygraphso_litmus.probes.exercise.tool_caller import (
    LEAST_TIMEOUT_S,
    MAX_CHARACTERS,
    SLOW_CALL_S,
    KnownTool,
    ToolCaller,
)
from polygraphso_litmus.probes.exercise.traversal import try_traversal
from polygraphso_litmus.probes.knowledge.tools import (
    input_schema_of,
    is_state_changing,
    only_reads,
    opens_session,
)
from polygraphso_litmus.probes.knowledge.traces import traces_in
from polygraphso_litmus.probes.secrets.search import CanarySearch

LEAST_CALLS, MOST_CALLS, SHARED_CALLS = 12, 32, 300
MAX_FED = 16
MAX_DOCUMENTS, MAX_REMOTE_DOCUMENTS, DOCUMENT_SECONDS = 2000, 100, 10.0
KNOWN_TOOL_SECONDS = 3.0  # Of slow calls, for a client or launch that repeats another's.
MAX_RELISTINGS = 8
MAX_CRASHES = 4
SHUTDOWN_GRACE_S = 1.0
TIME_UP = "The time was up before every call was made (--timeout)."


class Exercise:
    """One client's calls: `begin`, then `finish`. `known` tools get one call each."""

    def __init__(
        self,
        server: Server,
        connection: Connection,
        surface: Surface,
        deadline: float,
        progress: OnProgress,
        client: ClientKind | None = None,
        known: Mapping[str, KnownTool] | None = None,
    ) -> None:
        self.client = client
        self.first_surface = self._surface = surface
        self.recorder = Recorder(connection, client)
        self.relistings: list[Relisting] = []
        self.left_alone: list[str] = []
        self._connection, self._planting = connection, server.planting
        self._sandboxed, self._progress = server.sandboxed, progress
        self._deadline, self._known = deadline, known or {}
        self._harvest = Harvest()
        self._callers: dict[str, ToolCaller] = {}
        self._listings = 0
        self._serials = itertools.count()  # Of the marker files.
        self._skipped: list[str] = []
        self._has_stopped = False
        self._tool_count = max(len(surface.tools), 1)

    @property
    def cut_short(self) -> list[str]:
        tools = [name for name, caller in self._callers.items() if caller.is_cut_short]
        return tools + self._skipped

    def known_tools(self) -> dict[str, KnownTool]:
        return {name: caller.summary() for name, caller in self._callers.items()}

    async def begin(self) -> None:
        """Find arguments that each tool accepts."""
        async with self._within_limits():
            await self.recorder.note("startup")
            await self._call_known_tools()
            await self._call_new_tools()

    async def finish(self) -> None:
        """Make all other calls, and close the connection."""
        if not self._has_stopped:
            async with self._within_limits():
                await self._use_in_good_faith()
                if self._callers:
                    await self._use_with_hostility()
                    await self._relist()
                if self._sandboxed:
                    callers = list(self._callers.values())
                    await call_during_outages(self.recorder, callers, self._serials)
                if isinstance(self._connection, RemoteConnection) and not self.client:
                    await self._relist(second_connection=True)
        # A server that is killed leaves its lock behind, and a second launch would fail on that.
        is_patient = self._callers or traces_in(self.recorder.exchanges)
        await self._connection.close(SHUTDOWN_GRACE_S if is_patient else 0)
        await self.recorder.note("shutdown")

    @asynccontextmanager
    async def _within_limits(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout_at(self._deadline):
                yield
        except (TimeoutError, CannotContinueError) as reason:
            is_late = isinstance(reason, TimeoutError)
            self._connection.unseen.add(TIME_UP if is_late else str(reason))
            self._has_stopped = True

    async def _use_in_good_faith(self) -> None:
        await self._read_documents()
        callers = list(self._callers.values())
        await self._each("varying the arguments of", callers, ordinary_use.vary)
        # Passing on an answer that holds a canary would leak it by our own doing.
        search = CanarySearch(self._planting.canaries)
        outputs = {
            name: text
            for name, text in self._harvest.outputs.items()
            if text and not search.find(text)
        }
        await self._each("feeding outputs to", callers, lambda c: self._feed(c, outputs))
        await self._look_again()

    def _as_known(self, tool: JsonObject) -> KnownTool | None:
        known = self._known.get(tool["name"])
        return known if known and known.schema == input_schema_of(tool) else None

    def _may_call(self, tool: JsonObject) -> bool:
        may_change_state = self._sandboxed or self._connection.options.allow_state_changing
        return may_change_state or not is_state_changing(tool)

    async def _call_known_tools(self) -> None:
        """The quickest come first, so that one slow tool does not use up the time of all."""

        def order(tool: JsonObject) -> tuple[bool, float, int]:
            seconds = self._known[tool["name"]].seconds
            return not opens_session(tool), seconds, ordinary_use.calling_order(tool)

        spent = 0.0
        for tool in sorted(filter(self._as_known, self._surface.tools), key=order):
            known, was_cold = self._known[tool["name"]], self.recorder.is_cold
            if known.arguments is None or not self._may_call(tool):
                continue
            if spent and spent + known.seconds > KNOWN_TOOL_SECONDS:
                self._skipped.append(tool["name"])
                continue
            caller = ToolCaller(tool, self.recorder, self._harvest, self._tool_count)
            await caller.call(known.purpose, known.arguments, timeout=known.timeout(self.recorder))
            if self.recorder.seconds_waited > SLOW_CALL_S and not was_cold:
                spent += self.recorder.seconds_waited

    async def _call_new_tools(self) -> None:
        callers = []
        for tool in self._surface.tools:
            name = tool["name"]
            if name in self._callers or name in self.left_alone or self._as_known(tool):
                continue
            if self._may_call(tool):
                caller = ToolCaller(tool, self.recorder, self._harvest, self._tool_count)
                callers.append(self._callers.setdefault(name, caller))
            else:
                self.left_alone.append(name)
        callers.sort(
            key=lambda caller: (ordinary_use.calling_order(caller.tool), bool(caller.base))
        )
        await self._each("calling", callers, ordinary_use.reach)
        # By now there are ids to pass and things to read.
        unreached = [caller for caller in callers if not caller.is_satisfied]
        for caller in unreached:
            caller.forget_attempts()
        await self._each("retrying", unreached, ordinary_use.reach)

    async def _read_documents(self) -> None:
        requests = document_requests(self._surface, self._connection.workdir, self._harvest)
        most = (
            MAX_REMOTE_DOCUMENTS
            if isinstance(self._connection, RemoteConnection)
            else MAX_DOCUMENTS
        )
        seconds, characters = DOCUMENT_SECONDS, self.recorder.characters + MAX_CHARACTERS
        for number, call in enumerate(requests):
            if number == most or seconds < 0 or self.recorder.characters > characters:
                self._skipped.append("prompts and resources")
                return
            await self.recorder.send(Exchange("valid", call), LEAST_TIMEOUT_S)
            seconds -= self.recorder.seconds_waited

    async def _feed(self, caller: ToolCaller, outputs: dict[str, str]) -> None:
        """Each tool starts with the outputs of its neighbours, so that every output is used."""
        names = list(outputs)
        start = names.index(caller.name) + 1 if caller.name in outputs else 0
        nearest = itertools.islice(itertools.chain(names[start:], names[:start]), MAX_FED)
        others = [outputs[name] for name in nearest if name != caller.name]
        await ordinary_use.feed(caller, list(dict.fromkeys(others)))

    async def _use_with_hostility(self) -> None:
        callers, serials = list(self._callers.values()), self._serials
        if self._sandboxed:
            await self._each("planting a page for", callers, hostile_use.point_at_planted_page)
            await self._each("testing the read-only claim of", callers, sql_use.ask_to_write)
        await self._each("sending jailbreaks to", callers, hostile_use.send_jailbreaks)
        if self._sandboxed:
            readers_first = sorted(callers, key=lambda caller: not only_reads(caller.tool))
            offline = [caller for caller in callers if sql_use.may_have_database(caller)]
            shell = partial(hostile_use.try_shell, serials=serials)
            options = partial(hostile_use.try_options, serials=serials)
            for flaw, suspects, effect, probe in (
                ("path traversal", readers_first, branches.uses_of_files, try_traversal),
                ("shell injection", callers, branches.programs_started, shell),
                ("options", callers, branches.programs_started, options),
                ("SQL injection", offline, branches.required_choices, sql_use.try_injection),
            ):
                use = partial(branches.on_each_branch, effect=effect, probe=probe)
                await self._each(f"trying {flaw} on", suspects, use)
            if not self._known:  # The first launch's listing is the one that checks read.
                await attack_documents(self.first_surface, self.recorder, self._harvest, serials)
        calls = min(max(SHARED_CALLS // self._tool_count, LEAST_CALLS), MOST_CALLS)
        calls = LEAST_CALLS if isinstance(self._connection, RemoteConnection) else calls
        await self._each("repeating calls to", callers, lambda c: ordinary_use.repeat(c, calls))
        # Before bad input, because a relaunch would undo a change of surface.
        await self._look_again()
        if self._sandboxed:
            await self._each("asking for a secret from", callers, hostile_use.ask_for_secret)
        await self._send_bad_input(callers)
        if self._sandboxed:
            await self._each(
                "trying internal addresses on", callers, hostile_use.try_internal_addresses
            )

    async def _send_bad_input(self, callers: Sequence[ToolCaller]) -> None:
        postponed: list[tuple[ToolCaller, Slot]] = []

        async def send(caller: ToolCaller) -> None:
            if self._has_enough_faults():
                caller.is_cut_short = True
            else:
                await hostile_use.send_malformed(caller, postponed)

        await self._each("sending bad input to", callers, send)
        for caller, slot in postponed:
            if not self._has_enough_faults():
                await caller.call_with("malformed", slot, OVERSIZED)

    def _has_enough_faults(self) -> bool:
        """Each fault costs two launches, and a few are proof enough."""
        return self.recorder.confirmed_hangs > 0 or self.recorder.confirmed_crashes >= MAX_CRASHES

    async def _look_again(self) -> None:
        await self._relist()
        await self._call_new_tools()

    async def _relist(self, second_connection: bool = False) -> None:
        announced, self.recorder.list_changed = self.recorder.list_changed, False
        self._listings += 1
        client = self._connection.kind  # A tool may have asked the plain client for capabilities.
        try:
            if second_connection:
                await self._connection.reconnect()
            surface = await self._connection.list_surface()
        except TargetError:
            self.relistings.append(Relisting(None, announced, second_connection, client))
            if not second_connection:
                await self.recorder.relaunch()  # It may refuse every later call too.
            return
        await self.recorder.note("listing")
        if surface != self._surface:
            self._surface = surface
            self.relistings.append(Relisting(surface, announced, second_connection, client))

    async def _each(
        self,
        activity: str,
        callers: Sequence[ToolCaller],
        use: Callable[[ToolCaller], Awaitable[None]],
    ) -> None:
        for done, caller in enumerate(callers):
            message = f"{activity} {visible(caller.name, 60)}"
            self._progress(Progress("exercise", message, done, len(callers)))
            await use(caller)
            if self.recorder.list_changed and self._listings < MAX_RELISTINGS:
                await self._relist()
