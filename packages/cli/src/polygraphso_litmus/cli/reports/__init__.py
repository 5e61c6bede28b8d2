"""Moved to `audit`."""
