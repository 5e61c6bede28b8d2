"""The tool fingerprint, identical to the npm release's."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from polygraphso_litmus.core.canonical import canonical_json, sha256_hex, utf16_order
from polygraphso_litmus.core.jsontext import JsonObject, check_depth

MAX_SCHEMA_DEPTH = 100

_ASCII_SPACE = re.compile(r"[\t-\r ]+")
# What JavaScript's trim() removes, which is not what str.strip() does.
_TRIMMED = " \xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def fingerprint_tool_defs(tools: Iterable[Mapping[str, Any]]) -> str:
    """Hash the name, description and input schema of each tool of a `tools/list` result.

    Raises ValueError for a schema nested more than 100 levels deep.
    """
    entries = [
        "{" + ",".join(f'"{key}":{canonical_json(value)}' for key, value in tool.items()) + "}"
        for tool in normalise_tool_defs(tools)
    ]
    return sha256_hex(f"[{','.join(entries)}]".encode())


def normalise_tool_defs(tools: Iterable[Mapping[str, Any]]) -> list[JsonObject]:
    """The three hashed fields of each tool, in hashing order."""
    normalised: list[JsonObject] = []
    for tool in tools:
        schema = tool.get("inputSchema")
        check_depth(schema, MAX_SCHEMA_DEPTH)
        description = _ASCII_SPACE.sub(" ", tool.get("description") or "").strip(_TRIMMED)
        normalised.append({"name": tool["name"], "description": description, "inputSchema": schema})
    return sorted(normalised, key=lambda tool: utf16_order(tool["name"]))


def as_received(tools: Iterable[Mapping[str, Any]]) -> list[JsonObject]:
    """Tools as the TypeScript SDK hands them on: it drops `__proto__` in two places."""
    return [{**tool, "inputSchema": _without_proto(tool.get("inputSchema"))} for tool in tools]


def _without_proto(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    kept = {key: value for key, value in schema.items() if key != "__proto__"}
    if isinstance(properties := kept.get("properties"), dict):
        kept["properties"] = {key: value for key, value in properties.items() if key != "__proto__"}
    return kept
