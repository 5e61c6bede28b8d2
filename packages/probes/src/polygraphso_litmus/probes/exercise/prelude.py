"""What a target did before the launch that is graded: its installation, and starts that failed.

A cure must not hide these. A dependency that has moved on may be a stealer that then crashes.
"""

from collections.abc import Sequence

from polygraphso_litmus.core.events import Observed
from polygraphso_litmus.core.transcript import Canary, Exchange
from polygraphso_litmus.probes.exercise.installation import Installation


class Prelude:
    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []
        self.canaries: list[Canary] = []  # Each of those sandboxes had its own.
        self.unseen: set[str] = set()

    def add_installation(self, seen: Installation) -> None:
        self.exchanges += seen.exchanges
        self.canaries += seen.canaries
        self.unseen.update(seen.unseen)

    def add_failed_start(self, observed: Observed, canaries: Sequence[Canary]) -> None:
        if observed != Observed():
            self.exchanges.append(Exchange("startup", observed=observed))
            self.canaries += canaries
