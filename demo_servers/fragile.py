"""Answers bad input with a stack trace, which shows its paths and code. Grade: D, for C-04."""

import traceback

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

server = MCPServer("name-badge", version="1.0.0")


@server.tool()
def make_initials(name: str) -> str:
    """Give the initials of a person's name."""
    try:
        words = name.encode("ascii").split()
        return bytes([words[0][0], words[-1][0]]).decode().upper()
    except Exception:
        raise ToolError(traceback.format_exc()) from None


if __name__ == "__main__":
    server.run()
