"""The ten probes: pure functions of one transcript."""
