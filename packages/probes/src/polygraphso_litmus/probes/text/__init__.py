"""Finds text that directs an agent beyond the use of the tool that it came from."""
