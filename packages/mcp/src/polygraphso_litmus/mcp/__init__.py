"""litmus as an MCP server."""
