"""A set of tools, served through the SDK."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

import msgspec
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from polygraphso_litmus.core.errors import LitmusError, UsageError
from polygraphso_litmus.core.options import OnProgress
from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.mcp.failures import failure_text
from polygraphso_litmus.mcp.jobs import Jobs
from polygraphso_litmus.mcp.sampling import Judging
from polygraphso_litmus.mcp.tool import Answer, Call, Tool, Unjudged, as_text
from polygraphso_litmus.probes.advisories.types import Judge

SERVER_NAME = "polygraph-litmus"
# An agent can ask for any number of grades at once. The rest wait their turn.
MAX_TARGETS_AT_ONCE = 2

_log = logging.getLogger(__name__)


class Toolbox:
    """The handlers of `tools/list` and `tools/call`."""

    def __init__(
        self,
        tools: Sequence[Tool],
        settings: Settings,
        *,
        allow_host_exec: bool = False,
        judge: Judge | None = None,
    ) -> None:
        self.jobs = Jobs()
        self._tools = {tool.name: tool for tool in tools}
        self._definitions = [tool.definition(allow_host_exec) for tool in tools]
        self._settings = settings
        self._allow_host_exec = allow_host_exec
        self._judging = Judging(judge)
        self._turns = asyncio.Semaphore(MAX_TARGETS_AT_ONCE)

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=self._definitions)

    async def call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        if not (tool := self._tools.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"The tools are {', '.join(self._tools)}.")
        try:
            outcome = await self._outcome(tool, context, params)
        except LitmusError as error:
            return _failure(tool, error)
        except Exception as error:
            _log.exception("%s raised", tool.name)
            advice = "This is a bug in litmus. The traceback is in the server's log."
            return _failure(tool, LitmusError(type(error).__name__, advice))
        if isinstance(outcome, types.InputRequiredResult):
            return outcome
        data = outcome.value.to_dict()
        text = outcome.text or as_text(data)
        return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=data)

    async def _outcome(
        self, tool: Tool, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> Answer | types.InputRequiredResult:
        if params.request_state is not None:
            return await self._judging.resume(params)
        try:
            arguments = msgspec.convert(params.arguments or {}, tool.takes)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise UsageError(f"{error}.", "See the tool's input schema.") from None

        async def work(progress: OnProgress) -> Answer | types.InputRequiredResult:
            call = Call(self._settings, self._allow_host_exec, progress)
            async with self._turns if tool.runs_target else nullcontext():
                outcome = await tool.run(arguments, call)
            if isinstance(outcome, Unjudged):
                return await self._judging.start(outcome, context, params)
            return outcome

        return await self.jobs.run(work, context.session.report_progress)


def _failure(tool: Tool, error: LitmusError) -> types.CallToolResult:
    text = failure_text(tool, error)
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=True)
