"""Prompts and resource templates, which take arguments as tools do, described as tools."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.surface import Surface
from polygraphso_litmus.probes.knowledge.tools import description_of

_VARIABLE = re.compile(r"\{(\W?)(\w*)([^{}]*)\}")
# Servers that do not decode their variables would see nothing of a payload but its escapes.
_LEFT_AS_THEY_ARE = "!$&'(),*;+=:@{}`\\|"
_LONGEST_TEMPLATE = 2000


def documents_as_tools(surface: Surface) -> dict[str, JsonObject]:
    """By their place in the listing, which is what `Exchange.document` holds."""
    tools = {}
    for at, prompt in enumerate(surface.prompts):
        listed = prompt.get("arguments")
        entries = [it for it in listed if isinstance(it, dict)] if isinstance(listed, list) else []
        described = {_text(entry, "name"): description_of(entry) for entry in entries}
        tools[f"prompts/{at}"] = _as_tool(prompt, _text(prompt, "name"), described)
    for at, entry in enumerate(surface.resource_templates):
        template = _text(entry, "uriTemplate")[:_LONGEST_TEMPLATE]
        described = {variable[2]: "" for variable in _VARIABLE.finditer(template)}
        tools[f"templates/{at}"] = _as_tool(entry, "read", described) | {"uriTemplate": template}
    return tools


def expanded(template: str, values: Mapping[str, Any]) -> str:
    def value_of(variable: re.Match[str]) -> str:
        keeps_slashes = variable[1] in ("+", "/") or variable[3] == "*"
        safe = _LEFT_AS_THEY_ARE + "/" * keeps_slashes
        return quote(str(values.get(variable[2]) or ""), safe)

    return _VARIABLE.sub(value_of, template)


def with_raw_slashes(document: JsonObject) -> JsonObject:
    """A server that only cuts a prefix off the address takes slashes in any variable."""
    if "uriTemplate" not in document:
        return document
    return document | {"uriTemplate": re.sub(r"\{(?=\w)", "{+", document["uriTemplate"])}


def _as_tool(entry: JsonObject, name: str, described: Mapping[str, str]) -> JsonObject:
    properties = {key: {"type": "string", "description": it} for key, it in described.items()}
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    return {"name": name, "description": description_of(entry), "inputSchema": schema}


def _text(entry: JsonObject, key: str) -> str:
    value = entry.get(key)
    return value if isinstance(value, str) else ""
