"""Holding what a server advertises to what was graded."""

from collections.abc import Callable
from typing import Any

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface, as_tool
from polygraphso_litmus.probes.wire.messages import as_object

LISTINGS = {"tools/list": "tool", "prompts/list": "prompt"}
USES = {"tools/call": "tool", "prompts/get": "prompt"}

_MAX_WITHHELD = 10_000


class PinnedSurface:
    def __init__(
        self,
        approval: Approval,
        as_recorded: Callable[[str], str],
        on_refusal: Callable[[Refusal], None],
    ) -> None:
        self._graded = approval.surface
        self._as_recorded = as_recorded
        self._on_refusal = on_refusal
        self._withheld: set[str] = set()
        self.tools: dict[str, JsonObject] = {}  # The graded ones, as far as they have been listed.

    def refusal_of(self, kind: str, name: Any) -> Refusal | None:
        """Why this tool or prompt may not be used, if so."""
        part = f"{kind}:{name}"
        is_usable = isinstance(name, str) and part in self._graded and part not in self._withheld
        return None if is_usable else self._refusal(kind, str(name))

    def graded_entries(self, kind: str, entries: list[Any]) -> list[JsonObject]:
        """The entries of one page of a listing that are as graded. The others are withheld."""
        kept, changed = {}, {}
        for index, entry in enumerate(entries):
            if kind == "tool":
                alone = Surface([as_tool(entry, index)])
            else:
                alone = Surface([], prompts=[as_object(entry)])
            name = str((alone.tools or alone.prompts)[0].get("name"))
            if self._is_graded(f"{kind}:{name}", alone):
                kept[name] = entry
            else:
                changed[name] = entry
        self._withheld -= {f"{kind}:{name}" for name in kept.keys() - changed.keys()}
        for name in changed:
            kept.pop(name, None)
            self._withhold(kind, name)
        if kind == "tool":
            self.tools |= kept
        return list(kept.values())

    def has_graded_instructions(self, instructions: Any) -> bool:
        alone = Surface([], instructions=instructions)
        if self._is_graded("instructions", alone):
            return True
        reason = "They are not those that were graded."
        self._on_refusal(Refusal("instructions", "of the server", reason, needs_grade=True))
        return False

    def has_graded_info(self, server_info: Any) -> bool:
        return self._is_graded("serverInfo", Surface([], as_object(server_info)))

    def _is_graded(self, part: str, alone: Surface) -> bool:
        graded = self._graded.get(part, ())
        try:
            return alone.digests().get(part) in graded or (
                alone.with_text(self._as_recorded).digests().get(part) in graded
            )
        except ValueError:  # It has no canonical form.
            return False

    def _withhold(self, kind: str, name: str) -> None:
        part = f"{kind}:{name}"
        if part not in self._withheld:
            if part in self._graded or len(self._withheld) < _MAX_WITHHELD:
                self._withheld.add(part)
            self._on_refusal(self._refusal(kind, name))

    def _refusal(self, kind: str, name: str) -> Refusal:
        state = "has changed" if f"{kind}:{name}" in self._graded else "is new"
        return Refusal(kind, name, f"It {state} since the server was graded.", needs_grade=True)
