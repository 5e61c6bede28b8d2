"""The old name of `sandbox.watchdog`."""

from polygraphso_litmus.probes.sandbox.watchdog import watchdog as undertaker

__all__ = ["undertaker"]
