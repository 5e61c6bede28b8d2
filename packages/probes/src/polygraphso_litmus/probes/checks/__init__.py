"""The probes: pure functions of one transcript."""
