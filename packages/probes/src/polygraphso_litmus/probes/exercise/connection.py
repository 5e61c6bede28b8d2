"""The probing client's connection to a process or a remote. It can be opened afresh."""

import asyncio
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import Observed, ReplyRule
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.core.transcript import ClientKind, Exchange
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.knowledge.answers import complaint_in
from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.launch.additions import Additions
from polygraphso_litmus.probes.launch.advice import explained
from polygraphso_litmus.probes.launch.curer import Curer
from polygraphso_litmus.probes.launch.cures import applied
from polygraphso_litmus.probes.launch.failure import Failure, Moment
from polygraphso_litmus.probes.launch.launcher import Launcher
from polygraphso_litmus.probes.sandbox.interface import TargetProcess
from polygraphso_litmus.probes.wire.interface import Client, HandshakeError, StatelessOnlyError
from polygraphso_litmus.probes.wire.listing import list_surface
from polygraphso_litmus.probes.wire.stdio import connect_stdio

if TYPE_CHECKING:
    from polygraphso_litmus.probes.wire.remote import Remote

EXIT_WAIT_S = 1.0
_WANTS_CAPABILITY = re.compile(
    r"\b(?:roots|sampling|elicit\w*|client capabilit\w+|(?:no|outside) allowed director\w+)\b", re.I
)


class ExitStatus(NamedTuple):
    code: int | None = None  # None while it runs, and for a remote.
    stderr: str = ""
    exceeded_limit: str | None = None


class Connection:
    client: Client
    workdir = WORKDIR

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.unseen: set[str] = set()  # A sentence for each thing that the run could not see.
        self.stderr = ""  # The end of it, from the last launch.
        self.start_seconds = 0.0  # How long the first handshake took.
        self.capable = False  # Whether the client offers all that real ones do.
        self._stateless = False
        self._greeting = Surface([])
        self._open = AsyncExitStack()

    @property
    def kind(self) -> ClientKind | None:
        """None for the plain client."""
        if not self.capable:
            return None
        return "stateless" if self.client.is_stateless else "capable"

    async def start(self) -> Surface:
        """Open the first connection, and list what the server advertises."""
        began = time.monotonic()
        await self.connect(self.options.start_timeout)
        self.start_seconds = time.monotonic() - began
        return await self.list_surface()

    async def connect(self, timeout: float) -> None:
        raise NotImplementedError

    async def connect_capable(self, stateless: bool, timeout: float) -> None:
        """With `stateless`, in protocol 2026-07-28 if the server speaks it."""
        self.capable, self._stateless = True, stateless
        await self.connect(timeout)

    async def reconnect(self) -> None:
        await self.close()
        await self.connect(self.options.start_timeout)

    async def list_surface(self) -> Surface:
        return await list_surface(self.client, self._greeting, self.options.start_timeout)

    async def close(self, grace: float = 0) -> None:
        await self._open.aclose()

    async def observe(self) -> Observed:
        return Observed()

    async def set_replies(self, rules: Sequence[ReplyRule]) -> None:
        """Change what the fake network answers, where there is one."""

    async def set_links(self, links: Mapping[str, str]) -> None:
        """Change our symbolic links among the server's files, where it is in a sandbox."""

    async def exit_status(self) -> ExitStatus:
        """Of a server whose connection has ended."""
        return ExitStatus()

    async def supply_missing(self, exchange: Exchange) -> bool:
        """Give the next launch what a failed call lacked. Says whether anything is new."""
        return self._offer_capabilities(complaint_in(exchange))

    def _offer_capabilities(self, error: str) -> bool:
        if self.capable or not _WANTS_CAPABILITY.search(error):
            return False
        self.capable = True
        return True

    async def _greet(self, transport: AbstractAsyncContextManager[Client], timeout: float) -> None:
        self.client = client = await self._open.enter_async_context(transport)
        self._open.callback(lambda: self.unseen.update(client.unread))
        self._greeting = await client.handshake(timeout)
        self._stateless &= client.is_stateless


class RemoteConnection(Connection):
    def __init__(self, remote: "Remote", options: RunOptions) -> None:
        super().__init__(options)
        self._remote = remote

    async def connect(self, timeout: float) -> None:
        transport = self._remote.connect(capable=self.capable, stateless=self._stateless)
        await self._greet(transport, timeout)


class ProcessConnection(Connection):
    def __init__(
        self, launcher: Launcher, planting: Planting, identity: ClientInfo, options: RunOptions
    ) -> None:
        super().__init__(options)
        self.launcher = launcher
        self.workdir = launcher.workdir
        self._identity = identity
        self._process: TargetProcess | None = None
        self._env, self._args = {**planting.env, **options.server_env}, options.server_args
        for name in options.canary_env:
            self._args = [word.replace(f"${{{name}}}", self._env[name]) for word in self._args]
        self._curer = Curer(launcher, self._args, self._env, planting.secret_for)
        self._working: Additions | None = None  # Those that it last started with.

    async def start(self) -> Surface:
        """Try each command in turn. If none works, the likeliest one's failure is raised."""
        failures = []
        for command in self.launcher.staged.commands:
            self.launcher.command = command
            self._curer.begin_again()
            try:
                return await self._start_curing()
            except TargetError as failure:
                failures.append(failure)
        raise failures[0]

    async def boot(self) -> TargetProcess:
        """Start the process, unless it has been started. Nothing is sent to it yet."""
        if self._process is None:
            self._process = await self.launcher.start(self._args, self._env)
        return self._process

    async def reconnect(self) -> None:
        try:
            await super().reconnect()
        except TargetError:
            if not self._take_back():
                raise
            await super().reconnect()
        self._working = self.launcher.additions

    async def follow(self, first: "ProcessConnection") -> None:
        """Launch as `first` has learnt to. A process that was booted otherwise is stopped."""
        ours, theirs = self.launcher, first.launcher
        self._working = theirs.additions
        if (ours.command, ours.additions) != (theirs.command, theirs.additions):
            ours.command, ours.additions = theirs.command, theirs.additions
            await self.close()

    async def connect(self, timeout: float) -> None:
        transport = connect_stdio(
            await self.boot(),
            self._identity,
            [self.workdir],
            stateless=self._stateless,
            capable=self.capable,
        )
        try:
            await self._greet(transport, timeout)
        except StatelessOnlyError:
            if self._stateless:
                raise
            self._stateless = True
            await self.reconnect()

    async def close(self, grace: float = 0) -> None:
        process, self._process = self._process, None
        try:
            if process:
                await process.stop(grace)
                self.stderr = process.stderr_tail()
                if limit := process.exceeded_limit:
                    self.unseen.add(f"The server was killed for using over {limit}.")
        finally:
            await super().close()

    async def observe(self) -> Observed:
        observed = await self.launcher.session.observe()
        self.unseen.update(observed.unseen)
        return observed

    async def set_replies(self, rules: Sequence[ReplyRule]) -> None:
        await self.launcher.session.set_replies(rules)

    async def set_links(self, links: Mapping[str, str]) -> None:
        await self.launcher.session.set_links(links)

    async def exit_status(self) -> ExitStatus:
        if self._process is None:
            return ExitStatus()
        code = None
        with suppress(TimeoutError):
            code = await asyncio.wait_for(self._process.wait(), EXIT_WAIT_S)
        return ExitStatus(code, self._process.stderr_tail(), self._process.exceeded_limit)

    async def supply_missing(self, exchange: Exchange) -> bool:
        if not (error := complaint_in(exchange)):
            return False
        dialled = {event.port for event in exchange.network if event.loopback}
        refused = await self.launcher.session.refused_ports() if dialled else ()
        failure = Failure("tool", error, None, [port for port in refused if port in dialled])
        return any([self._curer.cure(failure), self._offer_capabilities(error)])

    async def _start_curing(self) -> Surface:
        while True:
            try:
                surface = await super().start()
            except TargetError as error:
                failure = await self._failure_behind(error)
                needs_capability = failure.code is not None and self._offer_capabilities(
                    failure.said
                )
                if await self._curer.cure_start(failure) or needs_capability or self._take_back():
                    continue
                staged, additions = self.launcher.staged, self.launcher.additions
                given, tried = self.options.server_env, applied(staged, additions)
                raise explained(
                    error, failure, staged.hints, given, [*additions.env], tried
                ) from None
            self._working = self.launcher.additions
            if surface.tools or not self._curer.cure(Failure("no tools", self._stderr_now())):
                return surface
            await self.close()

    async def _failure_behind(self, error: TargetError) -> Failure:
        code, stderr, limit = await self.exit_status()
        await self.close()
        output = f"{error.detail}\n{stderr}".strip()
        if limit:
            raise TargetError(
                f"The server was killed for using over {limit} before it listed its tools.",
                "That is the sandbox's limit. Try settings that make it use less.",
                output,
            ) from None
        refused = await self.launcher.session.refused_ports()
        if code is not None:
            return Failure("exited", output, code, refused)
        moment: Moment = "silent" if isinstance(error, HandshakeError) else "protocol"
        return Failure(moment, output, None, refused)

    def _stderr_now(self) -> str:
        return self._process.stderr_tail() if self._process else ""

    def _take_back(self) -> bool:
        """Return to what it last started with, if a later cure has kept it from starting."""
        if self._working is None or self._working == self.launcher.additions:
            return False
        self.launcher.additions = self._working
        return True
