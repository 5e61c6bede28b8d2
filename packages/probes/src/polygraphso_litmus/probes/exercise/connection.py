"""The probing client's connection to a process or a remote. It can be opened afresh."""

import asyncio
import re
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import TYPE_CHECKING

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import Observed
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.exercise.canaries import Planting
from polygraphso_litmus.probes.knowledge.complaints import missing_variables, secrets_wanted
from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.launch.failure import explained
from polygraphso_litmus.probes.launch.launcher import Launcher
from polygraphso_litmus.probes.sandbox.interface import TargetProcess
from polygraphso_litmus.probes.wire.interface import Client, StatelessOnlyError
from polygraphso_litmus.probes.wire.listing import list_surface
from polygraphso_litmus.probes.wire.stdio import connect_stdio

if TYPE_CHECKING:
    from polygraphso_litmus.probes.wire.remote import Remote

MAX_SUPPLIES = 6
EXIT_WAIT_S = 1.0
_WANTS_CAPABILITY = re.compile(
    r"\b(?:roots|sampling|elicit\w*|client capabilit\w+|(?:no|outside) allowed director\w+)\b", re.I
)


class Connection:
    client: Client
    workdir = WORKDIR

    def __init__(self, options: RunOptions) -> None:
        self.options = options
        self.unseen: set[str] = set()  # A sentence for each thing that the run could not see.
        self.stderr = ""  # The end of it, from the last launch.
        self._greeting = Surface([])
        self._capable = False
        self._open = AsyncExitStack()

    async def start(self) -> Surface:
        """Open the first connection, and list what the server advertises."""
        await self.connect()
        return await self.list_surface()

    async def connect(self) -> None:
        raise NotImplementedError

    async def reconnect(self) -> None:
        await self.close()
        await self.connect()

    async def list_surface(self) -> Surface:
        return await list_surface(self.client, self._greeting, self.options.start_timeout)

    async def close(self, grace: float = 0) -> None:
        await self._open.aclose()

    async def observe(self) -> Observed:
        return Observed()

    async def exit_status(self) -> tuple[int | None, str | None]:
        """The exit code and the end of stderr of a server whose connection has ended."""
        return None, None

    def supply_missing(self, error: str) -> bool:
        """Give the next launch what an error says is missing. Says whether anything is new."""
        if self._capable or not _WANTS_CAPABILITY.search(error):
            return False
        self._capable = True
        return True

    async def _greet(self, transport: AbstractAsyncContextManager[Client]) -> None:
        self.client = client = await self._open.enter_async_context(transport)
        self._open.callback(lambda: self.unseen.update(client.unread))
        self._greeting = await client.handshake(self.options.start_timeout)


class RemoteConnection(Connection):
    def __init__(self, remote: "Remote", options: RunOptions) -> None:
        super().__init__(options)
        self._remote = remote

    async def connect(self) -> None:
        await self._greet(self._remote.connect(capable=self._capable))


class ProcessConnection(Connection):
    def __init__(
        self, launcher: Launcher, planting: Planting, identity: ClientInfo, options: RunOptions
    ) -> None:
        super().__init__(options)
        self.launcher = launcher
        self.workdir = launcher.workdir
        self._planting, self._identity = planting, identity
        self._process: TargetProcess | None = None
        self._stateless = False
        self._supplies = 0

    async def start(self) -> Surface:
        """Try each command in turn. If none works, the likeliest one's failure is raised."""
        failures = []
        for command in self.launcher.staged.commands:
            self.launcher.command = command
            try:
                return await self._start_supplying()
            except TargetError as failure:
                failures.append(failure)
        raise failures[0]

    async def boot(self) -> TargetProcess:
        """Start the process, unless it has been started. Nothing is sent to it yet."""
        if self._process is None:
            env, args = {**self._planting.env, **self.options.server_env}, self.options.server_args
            for name in self.options.canary_env:
                args = [argument.replace(f"${{{name}}}", env[name]) for argument in args]
            self._process = await self.launcher.start(args, env)
        return self._process

    async def connect(self) -> None:
        transport = connect_stdio(
            await self.boot(),
            self._identity,
            [self.workdir],
            stateless=self._stateless,
            capable=self._capable,
        )
        try:
            await self._greet(transport)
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
        finally:
            await super().close()

    async def observe(self) -> Observed:
        return await self.launcher.session.observe()

    async def exit_status(self) -> tuple[int | None, str | None]:
        if self._process is None:
            return None, None
        code = None
        with suppress(TimeoutError):
            code = await asyncio.wait_for(self._process.wait(), EXIT_WAIT_S)
        return code, self._process.stderr_tail()

    def supply_missing(self, error: str) -> bool:
        if not error or self._supplies == MAX_SUPPLIES:
            return False
        known = self._planting.env.keys() | self.options.server_env.keys()
        secrets = secrets_wanted(error)
        filled = [name for name in secrets if name not in known]
        for name in filled[:8]:
            self._planting.plant_for_target(name)
        has_failed_again = self._process is None and self._supplies > 0
        if secrets or has_failed_again:
            others = [name for name in missing_variables(error) if name not in known]
            filled += filter(self._planting.fill_companion, others[:8])
        is_new = any([filled, self.launcher.make_writable(error), super().supply_missing(error)])
        self._supplies += is_new
        return is_new

    async def _start_supplying(self) -> Surface:
        while True:
            try:
                return await super().start()
            except TargetError as error:
                code, stderr = await self.exit_status()
                await self.close()
                output = f"{error.detail}\n{stderr or ''}".strip()
                if code is None or not self.supply_missing(output):
                    hints = self.launcher.staged.hints
                    raise explained(error, code, output, self.options, hints) from None
