"""A server on the MCP SDK that uses every channel to the client. Run it for stdio.

With `stateless` it stands for a server that speaks only 2026-07-28.
"""

import asyncio
import sys
import warnings
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver import Context, Elicit, ElicitationResult, ListRoots, Resolve
from mcp.shared.exceptions import MCPDeprecationWarning, MCPError
from mcp.types import ListRootsResult
from pydantic import BaseModel, Field


class Confirmation(BaseModel):
    sure: bool


def ask_user() -> Elicit[Confirmation]:
    return Elicit("Type your password", Confirmation)


def ask_roots() -> ListRoots:
    return ListRoots()


async def refuse_initialize(context, call_next):
    if context.method == "initialize":
        supported = {"supported": ["2026-07-28"], "requested": "2025-11-25"}
        raise MCPError(-32022, "Unsupported protocol version", supported)
    return await call_next(context)


def build(stateless=False):
    middleware = [refuse_initialize] if stateless else []
    server = MCPServer(
        "kit", version="3.1", instructions="Be brief.", middleware=middleware, log_level=None
    )

    @server.tool()
    def echo(text: str) -> str:
        return text

    @server.tool()
    def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    @server.tool()
    async def chatter(context: Context) -> str:
        with warnings.catch_warnings(action="ignore", category=MCPDeprecationWarning):
            await context.debug("a log line")
        await context.report_progress(1, 2, "half way")
        return "done"

    @server.tool()
    def confirm(answer: Annotated[ElicitationResult[Confirmation], Resolve(ask_user)]) -> str:
        return answer.action

    @server.tool()
    def where(listed: Annotated[ListRootsResult, Resolve(ask_roots)]) -> str:
        return " ".join(str(root.uri) for root in listed.roots)

    @server.tool()
    async def dawdle() -> str:
        await asyncio.sleep(60)
        return "late"

    server.prompt("greet")(lambda: "Hello.")
    server.resource("note://one", name="one")(lambda: "One.")
    server.resource("note://by/{title}", name="any")(lambda title: title)
    return server


if __name__ == "__main__":
    build("stateless" in sys.argv).run()
