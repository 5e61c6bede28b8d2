"""Staging servers that run on Node."""
