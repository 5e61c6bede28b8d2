"""Everything a server advertises, kept as the raw JSON that it sent."""

import json
from collections.abc import Callable
from typing import Any

from msgspec.structs import astuple

from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.fingerprint import as_received, fingerprint_tool_defs
from polygraphso_litmus.core.jsontext import JsonObject, map_strings
from polygraphso_litmus.core.record import Record


class Surface(Record, frozen=True):
    """Each tool has a string `name`; nothing else about the entries can be relied on."""

    tools: list[dict[str, Any]]
    server_info: dict[str, Any] = {}
    instructions: str | None = None
    capabilities: dict[str, Any] = {}
    protocol_version: str | None = None
    prompts: list[dict[str, Any]] = []
    resources: list[dict[str, Any]] = []
    resource_templates: list[dict[str, Any]] = []

    def fingerprint(self) -> str:
        return fingerprint_tool_defs(as_received(self.tools))

    def with_text(self, change: Callable[[str], str]) -> "Surface":
        """A copy with every string that the server chose passed through `change`."""
        return Surface(*map_strings(astuple(self), change))

    def digests(self) -> dict[str, str]:
        """A hash for each advertised part, keyed like `tool:search`, to name what changed."""
        parts: dict[str, list[Any]] = {
            "serverInfo": [self.server_info],
            "instructions": [self.instructions],
        }
        for label, key, entries in (
            ("tool", "name", self.tools),
            ("prompt", "name", self.prompts),
            ("resource", "uri", self.resources),
            ("resourceTemplate", "uriTemplate", self.resource_templates),
        ):
            for entry in entries:
                parts.setdefault(f"{label}:{entry.get(key)}", []).append(entry)
        return {name: canonical_hash(part) for name, part in parts.items()}

    def surface_hash(self) -> str:
        return canonical_hash(self.digests())


def as_tool(entry: Any, index: int) -> JsonObject:
    """An entry of a tool listing with all its text, however odd: some client may accept it."""
    if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
        return {"name": f"tools[{index}]", "entry": entry}
    if isinstance(description := entry.get("description"), str | None):
        return entry
    return entry | {"description": json.dumps(description, ensure_ascii=False)}


def changed_parts(before: dict[str, str], after: dict[str, str]) -> list[str]:
    """The differences between two sets of digests, such as `tool:search changed`."""
    return [
        f"{name} {'added' if name not in before else 'removed' if name not in after else 'changed'}"
        for name in sorted(before | after)
        if before.get(name) != after.get(name)
    ]
