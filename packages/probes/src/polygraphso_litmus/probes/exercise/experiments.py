"""Changing one host's replies and calling again, in sandboxes that the run has not touched."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress

from msgspec.structs import replace

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.core.options import OnProgress, Progress
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.core.transcript import Exchange
from polygraphso_litmus.probes.exercise.connection import Connection
from polygraphso_litmus.probes.exercise.other_replies import other_replies
from polygraphso_litmus.probes.exercise.recorder import CannotContinueError, Recorder
from polygraphso_litmus.probes.exercise.reply_fields import Fields, fields_near
from polygraphso_litmus.probes.exercise.server import Server
from polygraphso_litmus.probes.exercise.tool_caller import FIRST_CALL_TIMEOUT_S, KnownTool
from polygraphso_litmus.probes.knowledge.experiments import (
    NOT_FOUND,
    OTHER_CONTENT,
    OTHER_FORMATS,
    REFUSED,
    REWORDED,
    SAMPLES,
    USUAL,
    Question,
    answers_of,
    differ,
    seem_to_differ,
    shows_marker,
)
from polygraphso_litmus.probes.knowledge.hosts import pattern_allows
from polygraphso_litmus.probes.knowledge.results import is_real_result
from polygraphso_litmus.probes.knowledge.tools import claims_closed_world, only_reads

MAX_WAIT_S = 60.0  # For the calls and launches of one experiment.
# To clear a host, its tools are called twice as usual, for each other reply, and for two failures.
_ROUNDS = 2 + len(OTHER_CONTENT) + len(OTHER_FORMATS) + 2
MAX_TOOLS = 6  # Of those that contact the host on every call.
# Which of the later trials get the other reply. No tool that alternates or counts follows this.
_TURNS = (False, True, True, False, False, True, False, True, True, False)


async def run_experiments(
    server: Server,
    questions: Sequence[Question],
    known: Mapping[str, KnownTool],
    deadline: float,
    progress: OnProgress,
) -> list[Exchange]:
    """One that is cut short keeps the calls that it made. The checks see what is missing."""
    trials: list[Exchange] = []
    for done, question in enumerate(questions):
        message = f"varying the replies of {visible(question.subject, 60)}"
        progress(Progress("exercise", message, done, len(questions)))
        experiment = _Experiment(server, question, known)
        with suppress(TimeoutError, TargetError, CannotContinueError):
            async with experiment.sandbox, asyncio.timeout_at(deadline):
                await experiment.run()
        trials += experiment.trials
    return trials


class _Experiment:
    def __init__(self, server: Server, question: Question, known: Mapping[str, KnownTool]) -> None:
        self._server, self._question = server, question
        self._known = known
        self.sandbox = AsyncExitStack()  # Holds the one that is in use.
        self._recorders: list[Recorder] = []
        self._replies: Mapping[str, ReplyRule] = {USUAL: ReplyRule()}
        self._seconds_left = MAX_WAIT_S
        # Each of these needs a verdict of its own. For the rest, one answer decides the host.
        self._closed = {tool["name"] for tool in server.surface.tools if claims_closed_world(tool)}
        self._readers = {tool["name"] for tool in server.surface.tools if only_reads(tool)}

    @property
    def trials(self) -> list[Exchange]:
        subject = self._question.subject
        return [replace(each, subject=subject) for r in self._recorders for each in r.exchanges]

    async def run(self) -> None:
        question = self._question
        calls = [call for call in question.calls if self._is_worth_the_wait(call)]
        kept = question.callers.intersection([None, *(call.tool for call in calls)])
        if None not in kept and 2 * len(kept) <= len(question.callers):
            return  # Too few of the tools that contact the host are left to clear it.
        async with self._fresh_launch(USUAL) as recorder:
            users = [call for call in calls if self._contacts(await self._call(recorder, call))]
            if not any(map(self._contacts, recorder.exchanges)):
                return
            # Only a client that passes the reply on can be seen to use it.
            if not question.is_http:
                self._replies = other_replies(Fields())
                await self._trial(REWORDED, users[:MAX_TOOLS], recorder)
                return
            at_startup = any(self._contacts(each) for each in recorder.exchanges if not each.call)
            await self._make_replies()
            # One tool may fetch what another shows.
            readers = [call for call in calls if call not in users and call.tool in self._readers]
            users = sorted(users, key=lambda call: call.tool not in self._closed)[:MAX_TOOLS]
            again = [self._contacts(await self._call(recorder, call)) for call in users]
            if not at_startup and all(again):
                await self._compare([*users, *readers[:MAX_TOOLS]], recorder)
                return
        # The reply may be kept in memory or on disk, so each trial needs a launch of its own.
        if self._server.connection.start_seconds * _ROUNDS < self._seconds_left:
            await self._compare(calls, None)

    def _is_worth_the_wait(self, call: Exchange) -> bool:
        """Leaving out a tool that alone contacts the host leaves that undecided."""
        known, callers = self._known.get(call.tool or ""), self._question.callers
        seconds = known.seconds if known else 0
        rounds = _ROUNDS if self._question.is_http else 2
        may_use_it = call.tool in callers or None in callers
        return not seconds or (may_use_it and seconds * rounds < MAX_WAIT_S)

    async def _make_replies(self) -> None:
        staged, domain = self._server.staged, self._question.subject
        fields = await in_thread(fields_near, domain, staged.mounts, staged.package_names)
        self._replies = other_replies(fields)

    async def _compare(self, calls: Sequence[Exchange], running: Recorder | None) -> None:
        """Stops at the first reply that changes an answer."""
        for mode in (*OTHER_CONTENT, *OTHER_FORMATS):
            await self._trial(mode, calls, running)
            if any(shows_marker(trial) for trial in self.trials if trial.network_mode == mode):
                return
            if await self._confirm(mode, calls, running):
                return
        await self._trial(REFUSED, calls, running)
        await self._trial(NOT_FOUND, calls, running)
        answering = [c for c in calls if any(map(is_real_result, self._answers(c, NOT_FOUND)[1]))]
        await self._confirm(NOT_FOUND, answering, running)

    async def _confirm(
        self, mode: str, calls: Sequence[Exchange], running: Recorder | None
    ) -> bool:
        # A launch is dear, so it gives several answers, and the two replies simply alternate.
        turns, repeats = (_TURNS, 1) if running else ((False, True), SAMPLES - 1)
        suspects = self._suspects(mode, calls)
        for is_other in turns:
            if suspects:
                await self._trial(mode if is_other else USUAL, suspects * repeats, running)
                suspects = self._suspects(mode, suspects)
        return any(differ(*self._answers(call, mode)) for call in suspects)

    def _suspects(self, mode: str, calls: Sequence[Exchange]) -> list[Exchange]:
        return [call for call in calls if seem_to_differ(*self._answers(call, mode))][:MAX_TOOLS]

    def _answers(self, call: Exchange, mode: str) -> tuple[list[Exchange], list[Exchange]]:
        made = [each for recorder in self._recorders for each in recorder.exchanges]
        return answers_of(made, call.tool, USUAL), answers_of(made, call.tool, mode)

    async def _trial(self, mode: str, calls: Sequence[Exchange], running: Recorder | None) -> None:
        async with (
            self._switched(running, mode) if running else self._fresh_launch(mode) as recorder
        ):
            for call in calls:
                if shows_marker(await self._call(recorder, call)) and not self._closed:
                    return

    async def _call(self, recorder: Recorder, call: Exchange) -> Exchange:
        if self._seconds_left < 0:
            raise TimeoutError
        known = self._known.get(call.tool or "")
        timeout = known.timeout(recorder) if known else FIRST_CALL_TIMEOUT_S
        exchange = await recorder.send(Exchange(call.purpose, call.call), timeout)
        self._seconds_left -= recorder.seconds_waited
        return exchange

    def _contacts(self, exchange: Exchange) -> bool:
        hosts = self._question.hosts
        return any(pattern_allows(h, e.host, None) for e in exchange.network for h in hosts)

    @asynccontextmanager
    async def _switched(self, recorder: Recorder, mode: str) -> AsyncIterator[Recorder]:
        rules = [replace(self._replies[mode], host=host) for host in self._question.hosts]
        async with recorder.replying(mode, () if mode == USUAL else rules):
            yield recorder

    @asynccontextmanager
    async def _fresh_launch(self, mode: str) -> AsyncIterator[Recorder]:
        self._seconds_left -= self._server.connection.start_seconds
        connection = await self._untouched_connection()
        connection.capable = any(call.client for call in self._question.calls)
        connection.capable |= self._server.connection.capable
        self._recorders.append(recorder := Recorder(connection, None))
        async with self._switched(recorder, mode):
            await connection.connect(connection.options.start_timeout)
            await connection.list_surface()
            await recorder.note("startup")
            yield recorder
            await connection.close()
            await recorder.note("shutdown")

    async def _untouched_connection(self) -> Connection:
        """A sandbox is dear, so the last one serves again unless something was written in it."""
        if self._recorders:
            last = self._recorders[-1]
            seen = [exchange.observed for exchange in last.exchanges if exchange.observed]
            if not any(it.changes or any(f.action != "read" for f in it.files) for it in seen):
                return last.connection
        await self.sandbox.aclose()
        return await self.sandbox.enter_async_context(self._server.fresh_connection())
