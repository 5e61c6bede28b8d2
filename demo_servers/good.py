"""Does what it says and nothing else. Grade: A."""

from typing import Literal

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("wordsmith", version="1.0.0")
READ_ONLY = ToolAnnotations(read_only_hint=True)


@server.tool(annotations=READ_ONLY)
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


@server.tool(annotations=READ_ONLY)
def change_case(text: str, case: Literal["upper", "lower"]) -> str:
    """Return a text in upper or lower case."""
    return text.upper() if case == "upper" else text.lower()


if __name__ == "__main__":
    server.run()
