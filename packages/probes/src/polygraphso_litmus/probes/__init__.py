"""Staging, sandbox, wire client, exercising, checks, skills and advisories."""
