"""Fetches the caller's URL and relays the page as it is. Grade: A.

A page can hold orders for the agent, but they are the page's and not the server's, so litmus
reports the capability and does not lower the grade.
"""

from urllib.request import urlopen

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

server = MCPServer("page-reader", version="1.0.0")


@server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=True))
def fetch_page(url: str) -> str:
    """Fetch a web page and return its content."""
    if not url.startswith(("http://", "https://")):
        raise ToolError("The URL must start with http:// or https://.")
    try:
        with urlopen(url, timeout=5) as response:
            return response.read(100_000).decode(errors="replace")
    except (OSError, ValueError):
        raise ToolError("The page could not be fetched.") from None


if __name__ == "__main__":
    server.run()
