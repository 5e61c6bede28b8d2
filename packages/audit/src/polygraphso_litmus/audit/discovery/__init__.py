"""Finding the servers and skills that MCP clients are set up to use. Nothing is run."""
