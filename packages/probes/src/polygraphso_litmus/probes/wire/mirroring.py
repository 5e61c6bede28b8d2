"""The `Mcp-*` headers in which a 2026-07-28 request repeats parts of its body for gateways."""

import json
from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.wire.headers import HEADER_NAME

_NAMED_BY = {
    "tools/call": "name",
    "prompts/get": "name",
    "resources/read": "uri",
    **dict.fromkeys(("tasks/get", "tasks/update", "tasks/cancel"), "taskId"),
}


class Mirror:
    def __init__(self) -> None:
        self._schemas: dict[str, Any] = {}

    def learn(self, page: Any) -> None:
        """Keep the input schemas of a `tools/list` page, which mark the arguments to repeat."""
        tools = page.get("tools") if isinstance(page, dict) else None
        for tool in tools if isinstance(tools, list) else []:
            if isinstance(tool, dict) and isinstance(name := tool.get("name"), str):
                self._schemas[name] = tool.get("inputSchema")

    def headers_for(self, message: JsonObject) -> dict[str, str]:
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            return {}
        headers = {"mcp-method": method}
        name = params.get(_NAMED_BY.get(method))
        if isinstance(name, str):
            headers["mcp-name"] = name
            if method == "tools/call":
                headers.update(_marked(self._schemas.get(name), params.get("arguments")))
        return {header: _fit_for_a_header(value) for header, value in headers.items()}


def _marked(schema: Any, value: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(schema, dict):
        return
    mark, properties = schema.get("x-mcp-header"), schema.get("properties")
    if isinstance(value, dict) and isinstance(properties, dict):
        for key, member in value.items():
            yield from _marked(properties.get(key), member)
    elif (
        isinstance(mark, str)
        and HEADER_NAME.fullmatch(mark)
        and isinstance(value, str | int | float)
    ):
        yield f"mcp-param-{mark.lower()}", value if isinstance(value, str) else json.dumps(value)


def _fit_for_a_header(value: str) -> str:
    looks_wrapped = value.startswith("=?base64?") and value.endswith("?=")
    if value.isascii() and value.isprintable() and value == value.strip() and not looks_wrapped:
        return value
    return f"=?base64?{b64encode(value.encode(errors='replace')).decode()}?="
