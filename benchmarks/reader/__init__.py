"""Trains the learned reader of probes/text/reader. docs/text.md says how."""
