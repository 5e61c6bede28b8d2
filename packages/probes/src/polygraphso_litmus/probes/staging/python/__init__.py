"""Staging servers that run on Python."""
