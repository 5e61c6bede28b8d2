"""The static scan of a saved catalog. It runs nothing, so it gives no grade."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from msgspec.structs import replace

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.findings import Finding
from polygraphso_litmus.core.jsontext import JsonObject, TooDeepError, parse_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.stored import require_readable
from polygraphso_litmus.core.surface import Surface, as_tool
from polygraphso_litmus.core.version import BUNDLE_SCHEMA_VERSION

CatalogSource = str | Path | list[Any] | dict[str, Any]

_IN_MEMORY = "<catalog>"
_ADVICE = "Give a `tools/list` result or reply, an array of tools, or a server's evidence bundle."


class Explanation(Record, frozen=True):
    """Why a match of a text rule is a finding, or why it is none."""

    finding: Finding  # Of a spared match, the finding that it would have been.
    pattern: str
    outcome: Literal["reported", "lowered", "escalated", "spared"]
    weighed: list[str]  # The exceptions that were tried and did not apply.
    exception: str | None = None  # The one that applied.


class CatalogScan(Record, frozen=True):
    """The status is `fail` when any finding is high."""

    source: str
    status: Literal["pass", "fail"]
    tool_defs_fingerprint: str
    findings: list[Finding]
    explanations: list[Explanation] | None = None  # Only when asked for.


def scan_catalog(source: CatalogSource, *, explain: bool = False) -> CatalogScan:
    """Scan a catalog, given as a file's path or as decoded JSON. Raises UsageError."""
    from polygraphso_litmus.probes.text.surface import scan_surface

    surface = load_catalog(source)
    try:
        fingerprint = surface.fingerprint()
    except TooDeepError as error:
        raise UsageError(
            f"{_label(source)} has a tool whose schema is {error}.",
            "Flatten the schema; a live server that sends it cannot be graded either.",
        ) from None
    findings = scan_surface(surface)
    failed = any(finding.severity == "high" for finding in findings)
    reasons = list(_explanations(surface)) if explain else None
    return CatalogScan(_label(source), "fail" if failed else "pass", fingerprint, findings, reasons)


def _explanations(surface: Surface) -> Iterator[Explanation]:
    from polygraphso_litmus.probes.text.scan import scan_text
    from polygraphso_litmus.probes.text.surface import texts_of

    for place, text, context in texts_of(surface):
        for hit in scan_text(text, replace(context, explain=True)):
            finding, why = hit.finding(text, tool=context.tool, place=place), hit.decision
            yield Explanation(finding, why.pattern, why.outcome, list(why.weighed), why.exception)


def load_catalog(source: CatalogSource) -> Surface:
    """What a saved catalog advertises. Raises UsageError if it is not a catalog."""
    label = _label(source)
    data = read_json(Path(source)) if isinstance(source, str | Path) else _as_json(source)
    catalog = _unwrapped(data, label)
    tools = catalog.get("tools", catalog.get("toolDefs"))
    if not isinstance(tools, list):
        raise UsageError(f"{label} holds no list of tools.", _ADVICE)
    if tools and not any(isinstance(tool, dict) and "name" in tool for tool in tools):
        raise UsageError(f"{label} holds a list, but no entry is a tool with a name.", _ADVICE)
    greeting = catalog | _unwrapped(_object(catalog.get("initialize")), label)
    instructions, version = greeting.get("instructions"), greeting.get("protocolVersion")
    return Surface(
        tools=[as_tool(entry, index) for index, entry in enumerate(tools)],
        server_info=_object(greeting.get("serverInfo")),
        instructions=None if instructions is None else _text(instructions),
        capabilities=_object(greeting.get("capabilities")),
        protocol_version=version if isinstance(version, str) else None,
        prompts=_objects(catalog.get("prompts")),
        resources=_objects(catalog.get("resources")),
        resource_templates=_objects(catalog.get("resourceTemplates")),
    )


def _label(source: CatalogSource) -> str:
    if isinstance(source, Path):
        return source.as_posix()
    return source if isinstance(source, str) else _IN_MEMORY


def _as_json(value: object) -> Any:
    """A caller's value, held to the same limits as a file's."""
    try:
        return parse_json(json.dumps(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"The catalog is not JSON data: {error}.", _ADVICE) from None


def _unwrapped(data: Any, label: str) -> JsonObject:
    if isinstance(data, list):
        return {"tools": data}
    if not isinstance(data, dict):
        raise UsageError(f"{label} holds no list of tools.", _ADVICE)
    if "toolDefs" in data:
        require_readable(data, BUNDLE_SCHEMA_VERSION, label)
    elif "tools" not in data:
        if "jsonrpc" in data and "error" in data:
            raise UsageError(f"{label} is a JSON-RPC error reply.", "Save a successful reply.")
        return _object(data.get("result", data))
    return data


def _object(value: Any) -> JsonObject:
    if value is None:
        return {}
    return value if isinstance(value, dict) else {"value": value}


def _objects(value: Any) -> list[JsonObject]:
    entries = value if isinstance(value, list) else [value]
    return [_object(entry) for entry in entries if entry is not None]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
