"""The full server, on stdio."""

import asyncio
import os
import signal
from typing import Any

from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from polygraphso_litmus.core.settings import Settings
from polygraphso_litmus.core.streams import require_stdout, unwritable_stdout
from polygraphso_litmus.core.version import VERSION
from polygraphso_litmus.mcp.audit_tool import AUDIT_TOOL
from polygraphso_litmus.mcp.grading_tools import GRADING_TOOLS
from polygraphso_litmus.mcp.jobs import Jobs
from polygraphso_litmus.mcp.lookup_tools import LOOKUP_TOOLS
from polygraphso_litmus.mcp.prompts import get_prompt, list_prompts
from polygraphso_litmus.mcp.server import SERVER_NAME, Toolbox
from polygraphso_litmus.mcp.verify_tools import VERIFY_TOOLS
from polygraphso_litmus.probes.advisories.providers import judge_from_settings

_INSTRUCTIONS = (
    "Grades MCP servers and Agent Skills for safety, from A to F. check_server reads a published "
    "grade and is quick; run_litmus and run_skill_litmus grade a target on this machine."
)


def serve_stdio(settings: Settings, *, allow_host_exec: bool) -> None:
    """Serve until stdin closes or a signal comes. Either way, no sandbox is left behind."""
    require_stdout()
    toolbox = Toolbox(
        (*LOOKUP_TOOLS, *GRADING_TOOLS, AUDIT_TOOL, *VERIFY_TOOLS),
        settings,
        allow_host_exec=allow_host_exec,
        judge=judge_from_settings(None, None, settings),
    )
    server: Server[Any] = Server(
        SERVER_NAME,
        version=VERSION,
        instructions=_INSTRUCTIONS,
        on_list_tools=toolbox.list_tools,
        on_call_tool=toolbox.call_tool,
        on_list_prompts=list_prompts,
        on_get_prompt=get_prompt,
    )
    asyncio.run(_serve(server, toolbox.jobs))


async def _serve(server: Server[Any], jobs: Jobs) -> None:
    watcher = asyncio.create_task(_exit_on_signal(jobs))
    try:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except ExceptionGroup as group:
        for error in group.exceptions:
            if isinstance(error, OSError):
                raise unwritable_stdout(error) from None
        raise
    finally:
        await jobs.stop_all()
        watcher.cancel()


async def _exit_on_signal(jobs: Jobs) -> None:
    loop = asyncio.get_running_loop()
    received: asyncio.Queue[int] = asyncio.Queue()
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, lambda n, _: loop.call_soon_threadsafe(received.put_nowait, n))
    number = await received.get()
    await jobs.stop_all()
    # The SDK reads stdin in a thread that cannot be cancelled, so a normal exit would wait for it.
    os._exit(128 + number)
