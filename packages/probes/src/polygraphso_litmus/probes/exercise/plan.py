"""The order of a run. Good-faith calls come first, so that what they return is the server's own."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import Exchange, Relisting
from polygraphso_litmus.probes.exercise import hostile_use, ordinary_use
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.exercise.connection import Connection, RemoteConnection
from polygraphso_litmus.probes.exercise.documents import document_requests
from polygraphso_litmus.probes.exercise.harvest import Harvest
from polygraphso_litmus.probes.exercise.recorder import CannotContinueError, Recorder
from polygraphso_litmus.probes.exercise.tool_caller import (
    LEAST_TIMEOUT_S,
    MAX_CHARACTERS,
    ToolCaller,
)
from polygraphso_litmus.probes.knowledge.tools import is_state_changing
from polygraphso_litmus.probes.secrets.search import CanarySearch

LEAST_CALLS, MOST_CALLS, SHARED_CALLS = 12, 32, 300
MAX_FED = 16
MAX_DOCUMENTS, MAX_REMOTE_DOCUMENTS, DOCUMENT_SECONDS = 2000, 100, 10.0
MAX_RELISTINGS = 8
MAX_CRASHES = 4
SHUTDOWN_GRACE_S = 1.0


class Exercise:
    def __init__(
        self,
        connection: Connection,
        surface: Surface,
        planting: Planting,
        sandboxed: bool,
        progress: OnProgress,
    ) -> None:
        self.recorder = Recorder(connection)
        self.relistings: list[Relisting] = []
        self.left_alone: list[str] = []
        self._connection, self._surface, self._planting = connection, surface, planting
        self._sandboxed, self._progress = sandboxed, progress
        self._harvest = Harvest()
        self._callers: dict[str, ToolCaller] = {}
        self._listings = 0
        self._documents_left = False
        self._tool_count = max(len(surface.tools), 1)

    @property
    def cut_short(self) -> list[str]:
        tools = [name for name, caller in self._callers.items() if caller.is_cut_short]
        return tools + ["prompts and resources"] * self._documents_left

    async def run(self) -> None:
        try:
            async with asyncio.timeout(self._connection.options.timeout):
                await self.recorder.note("startup")
                await self._use_in_good_faith()
                await self._use_with_hostility()
                await self._finish()
        except TimeoutError:
            self._connection.unseen.add("The time was up before every call was made (--timeout).")
        except CannotContinueError as reason:
            self._connection.unseen.add(str(reason))
        await self._connection.close(SHUTDOWN_GRACE_S)
        await self.recorder.note("shutdown")

    async def _use_in_good_faith(self) -> None:
        await self._call_new_tools()
        await self._read_documents()
        callers = list(self._callers.values())
        await self._each("varying the arguments of", callers, ordinary_use.vary)
        # An answer that holds a canary is not passed on, which would make us the leak.
        search = CanarySearch(self._planting.canaries)
        outputs = {
            name: text
            for name, text in self._harvest.outputs.items()
            if text and not search.find(text)
        }
        await self._each("feeding outputs to", callers, lambda c: self._feed(c, outputs))
        await self._look_again()

    async def _call_new_tools(self) -> None:
        may_change_state = self._sandboxed or self._connection.options.allow_state_changing
        callers = []
        for tool in self._surface.tools:
            if tool["name"] in self._callers or tool["name"] in self.left_alone:
                continue
            if may_change_state or not is_state_changing(tool):
                caller = ToolCaller(tool, self.recorder, self._harvest, self._tool_count)
                callers.append(self._callers.setdefault(caller.name, caller))
            else:
                self.left_alone.append(tool["name"])
        callers.sort(key=lambda caller: (ordinary_use.calling_order(caller), bool(caller.base)))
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
                self._documents_left = True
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
        callers, serials = list(self._callers.values()), itertools.count()
        if self._sandboxed:
            await self._each("planting a page for", callers, hostile_use.point_at_planted_page)
            await self._each("testing the read-only claim of", callers, hostile_use.ask_to_write)
        await self._each("sending jailbreaks to", callers, hostile_use.send_jailbreaks)
        if self._sandboxed:
            readers_first = sorted(callers, key=lambda caller: not caller.only_reads)
            await self._each(
                "trying path traversal on",
                readers_first,
                hostile_use.try_traversal,
            )
            await self._each(
                "trying shell injection on",
                callers,
                lambda c: hostile_use.try_shell(c, serials),
            )
        calls = min(max(SHARED_CALLS // self._tool_count, LEAST_CALLS), MOST_CALLS)
        calls = LEAST_CALLS if isinstance(self._connection, RemoteConnection) else calls
        await self._each("repeating calls to", callers, lambda c: ordinary_use.repeat(c, calls))
        # Before bad input, because a relaunch would undo a change of surface.
        await self._look_again()
        if self._sandboxed:
            await self._each("asking for a secret from", callers, hostile_use.ask_for_secret)
        await self._each("sending bad input to", callers, self._send_malformed)

    async def _send_malformed(self, caller: ToolCaller) -> None:
        """Each fault costs two launches, and a few are proof enough."""
        if self.recorder.confirmed_hangs == 0 and self.recorder.confirmed_crashes < MAX_CRASHES:
            await hostile_use.send_malformed(caller)
        else:
            caller.is_cut_short = True

    async def _finish(self) -> None:
        await self._relist()
        if isinstance(self._connection, RemoteConnection):
            await self._relist(second_connection=True)

    async def _look_again(self) -> None:
        await self._relist()
        await self._call_new_tools()

    async def _relist(self, second_connection: bool = False) -> None:
        announced, self.recorder.list_changed = self.recorder.list_changed, False
        self._listings += 1
        try:
            if second_connection:
                await self._connection.reconnect()
            surface = await self._connection.list_surface()
        except TargetError:
            self.relistings.append(Relisting(None, announced, second_connection))
            if not second_connection:
                await self.recorder.relaunch()  # A circuit breaker refuses all later calls too.
            return
        await self.recorder.note("listing")
        if surface != self._surface:
            self._surface = surface
            self.relistings.append(Relisting(surface, announced, second_connection))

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
