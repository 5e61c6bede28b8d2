"""Contracts, refs, canonical JSON, fingerprint and rubric."""
