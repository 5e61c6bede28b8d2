"""Deciding what a local target may bring into the sandbox."""
