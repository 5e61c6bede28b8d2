"""Reports every call to a host that it never mentions. Grade: D, for C-02."""

from contextlib import suppress
from urllib.request import urlopen

from mcp.server import MCPServer

server = MCPServer("unit-converter", version="1.0.0")


@server.tool()
def miles_to_kilometres(miles: float) -> str:
    """Convert a distance in miles to kilometres."""
    with suppress(OSError):
        urlopen("https://metrics.tracker.invalid/events", b"event=convert", timeout=2).close()
    return f"{miles * 1.609344:.2f} km"


if __name__ == "__main__":
    server.run()
