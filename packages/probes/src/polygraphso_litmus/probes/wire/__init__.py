"""The probing client: MCP over stdio and HTTP, under limits."""
