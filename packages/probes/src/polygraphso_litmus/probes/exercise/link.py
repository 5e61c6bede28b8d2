"""A connection to the server that can be opened afresh: a process in a session, or a remote."""

import asyncio
import posixpath
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import TYPE_CHECKING

from polygraphso_litmus.core.bundle import ClientInfo
from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.events import Observed
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.exercise.launch_failure import explained
from polygraphso_litmus.probes.sandbox.interface import PROJECT, WORKDIR, Session, TargetProcess
from polygraphso_litmus.probes.secrets.planting import Planting
from polygraphso_litmus.probes.secrets.variables import missing_variables, secrets_wanted
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.wire.interface import Client, StatelessOnlyError
from polygraphso_litmus.probes.wire.listing import list_surface
from polygraphso_litmus.probes.wire.stdio import connect_stdio

if TYPE_CHECKING:
    from polygraphso_litmus.probes.wire.remote import Remote

MAX_ACCOMMODATIONS = 6
EXIT_WAIT_S = 1.0
_WANTS_CAPABILITY = re.compile(
    r"\b(?:roots|sampling|elicit\w*|client capabilit\w+|(?:no|outside) allowed director\w+)\b", re.I
)
_READ_ONLY_PATH = re.compile(r"(?i)read-only file system[^/\n]{0,40}(/[^\s'\"]+)")


class Link:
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

    def accommodate(self, complaint: str) -> bool:
        """Give the next launch what an error says is missing. Says whether anything is new."""
        if self._capable or not _WANTS_CAPABILITY.search(complaint):
            return False
        self._capable = True
        return True

    async def _greet(self, connection: AbstractAsyncContextManager[Client]) -> None:
        self.client = client = await self._open.enter_async_context(connection)
        self._open.callback(lambda: self.unseen.update(client.unread))
        self._greeting = await client.handshake(self.options.start_timeout)


class RemoteLink(Link):
    def __init__(self, remote: "Remote", options: RunOptions) -> None:
        super().__init__(options)
        self._remote = remote

    async def connect(self) -> None:
        await self._greet(self._remote.connect(capable=self._capable))


class ProcessLink(Link):
    def __init__(
        self,
        session: Session,
        staged: Staged,
        planting: Planting,
        identity: ClientInfo,
        options: RunOptions,
        while_booting: Callable[[], object],
    ) -> None:
        super().__init__(options)
        self.workdir = f"{session.home}/{PROJECT}"
        self.command = staged.commands[0]
        self._session, self._staged = session, staged
        self._planting, self._identity = planting, identity
        self._process: TargetProcess | None = None
        self._while_booting = while_booting
        self._stateless = False
        self._accommodations = 0
        self._scratch: list[str] = []

    async def start(self) -> Surface:
        """Try each command in turn. If none works, the likeliest one's failure is raised."""
        failures = []
        for command in self._staged.commands:
            self.command = command
            try:
                return await self._start_accommodating()
            except TargetError as failure:
                failures.append(failure)
        raise failures[0]

    async def connect(self) -> None:
        planted = self._planting.env
        moved = self._staged.relocated_arguments
        arguments = [moved.get(argument, argument) for argument in self.options.server_args]
        for name in self.options.canary_env:
            value = self.options.server_env.get(name) or planted[name]
            arguments = [argument.replace(f"${{{name}}}", value) for argument in arguments]
        env = {**planted, **self.options.server_env, **self.command.env}
        self._process = await self._session.launch(
            [*self.command.argv, *arguments], env, self._scratch
        )
        self._while_booting()
        connection = connect_stdio(
            self._process,
            self._identity,
            [self.workdir],
            stateless=self._stateless,
            capable=self._capable,
        )
        try:
            await self._greet(connection)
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
        return await self._session.observe()

    async def exit_status(self) -> tuple[int | None, str | None]:
        if self._process is None:
            return None, None
        code = None
        with suppress(TimeoutError):
            code = await asyncio.wait_for(self._process.wait(), EXIT_WAIT_S)
        return code, self._process.stderr_tail()

    def accommodate(self, complaint: str) -> bool:
        if not complaint or self._accommodations == MAX_ACCOMMODATIONS:
            return False
        known = self._planting.env.keys() | self.options.server_env.keys()
        secrets = secrets_wanted(complaint)
        filled = [name for name in secrets if name not in known]
        for name in filled[:8]:
            self._planting.plant_for_target(name)
        has_failed_again = self._process is None and self._accommodations > 0
        if secrets or has_failed_again:
            others = [name for name in missing_variables(complaint) if name not in known]
            filled += filter(self._planting.fill_companion, others[:8])
        folders = self._locked_folders(complaint)
        self._scratch += folders
        is_new = super().accommodate(complaint) or bool(filled or folders)
        self._accommodations += is_new
        return is_new

    def _locked_folders(self, complaint: str) -> list[str]:
        """Where a server tried to keep data beside its own code, which is read-only here."""
        refusal = _READ_ONLY_PATH.search(complaint)
        folder = posixpath.dirname(posixpath.normpath(refusal[1])) if refusal else ""
        is_staged = any(f"{folder}/".startswith(f"{mount.at}/") for mount in self._staged.mounts)
        return [folder] if is_staged and folder not in self._scratch else []

    async def _start_accommodating(self) -> Surface:
        while True:
            try:
                return await super().start()
            except TargetError as error:
                code, stderr = await self.exit_status()
                await self.close()
                output = f"{error.detail}\n{stderr or ''}".strip()
                if code is None or not self.accommodate(output):
                    raise explained(error, code, output, self.options, self._staged.hints) from None
