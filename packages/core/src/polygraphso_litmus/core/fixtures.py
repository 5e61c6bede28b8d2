"""What an author adds to a run. It is stored whole in the bundle, so that `verify` repeats it."""

from typing import Any

from polygraphso_litmus.core.events import ReplyRule
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.core.record import Record


class ExampleCall(Record, frozen=True):
    """A call that should work."""

    tool: str
    arguments: dict[str, Any] = {}


class Fixtures(Record, frozen=True):
    """Launch settings, example calls, canned replies and seed data, from the server's author."""

    preset: Preset = Preset()
    calls: list[ExampleCall] = []
    replies: list[ReplyRule] = []
    seeds: dict[str, str] = {}  # A script for each kind of database.

    def __bool__(self) -> bool:
        return self != Fixtures()

    def __str__(self) -> str:
        counts = {
            "example calls": len(self.calls),
            "canned replies": len(self.replies),
            "seeds": len(self.seeds),
        }
        parts = [f"{name} ({count})" for name, count in counts.items() if count]
        return ", ".join(["launch settings"] * (self.preset != Preset()) + parts)
