"""Reading a JSON Schema that may be odd, recursive or hostile."""

import math
from typing import Any
from urllib.parse import unquote

from polygraphso_litmus.core.jsontext import JsonObject

MAX_INDIRECTIONS = 32
_TYPES = ("string", "integer", "number", "boolean", "object", "array", "null")


def flattened(schema: Any, root: JsonObject, choice: int) -> JsonObject:
    """One plain schema: references followed, `allOf` merged, and a branch of each union taken."""
    flat: JsonObject = {}
    pending = [schema]
    for _ in range(MAX_INDIRECTIONS):
        if not pending:
            break
        part = pending.pop(0)
        if not isinstance(part, dict):
            continue
        _merge(flat, part)
        if isinstance(reference := part.get("$ref"), str):
            pending.append(_referenced(reference, root))
        pending += listed(part, "allOf")
        for union in ("anyOf", "oneOf"):
            if branches := _useful_branches(listed(part, union)):
                pending.append(branches[choice % len(branches)])
                flat["x-choices"] = max(flat.get("x-choices", 1), len(branches))
    return flat


def type_of(schema: JsonObject) -> str:
    declared = schema.get("type")
    names = declared if isinstance(declared, list) else [declared]
    known = [name for name in names if name in _TYPES]
    if known:
        return str(next((name for name in known if name != "null"), "null"))
    if schema.get("properties") or schema.get("required"):
        return "object"
    return "array" if "items" in schema or "prefixItems" in schema else "string"


def listed(schema: JsonObject, keyword: str) -> list[Any]:
    value = schema.get(keyword)
    return value if isinstance(value, list) else []


def text_of(schema: JsonObject, keyword: str) -> str:
    value = schema.get(keyword)
    return value if isinstance(value, str) else ""


def bound(schema: JsonObject, keyword: str) -> int | float | None:
    value = schema.get(keyword)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return value if abs(value) < 1e300 else None


def count(schema: JsonObject, keyword: str, default: int, most: int) -> int:
    value = bound(schema, keyword)
    return default if value is None else max(0, min(int(value), most))


def number_near(wanted: float, schema: JsonObject) -> int | float:
    """The allowed number that is closest to `wanted`, roughly."""
    low, high = bound(schema, "minimum"), bound(schema, "maximum")
    above, below = bound(schema, "exclusiveMinimum"), bound(schema, "exclusiveMaximum")
    above = low if schema.get("exclusiveMinimum") is True else above
    below = high if schema.get("exclusiveMaximum") is True else below
    floor = max((edge for edge in (low, above) if edge is not None), default=-math.inf)
    ceiling = min((edge for edge in (high, below) if edge is not None), default=math.inf)
    step = max(bound(schema, "multipleOf") or 1, 1e-6)
    if type_of(schema) == "integer" and step != int(step):
        step = 1
    nearest = round(min(max(wanted, floor), ceiling) / step)
    for multiple in (nearest, nearest + 1, nearest - 1):
        value = round(multiple * step, 9)
        if floor <= value <= ceiling and value not in (above, below):
            return int(value) if value == int(value) else value
    middle = (floor + ceiling) / 2
    return middle if math.isfinite(middle) else wanted


def _merge(flat: JsonObject, part: JsonObject) -> None:
    for keyword, value in part.items():
        if keyword == "properties":
            if isinstance(value, dict):
                known = flat.get(keyword, {})
                both = {
                    name: {"allOf": [known[name], value[name]]} for name in known if name in value
                }
                flat[keyword] = known | value | both
        elif keyword == "required":
            names = [name for name in listed(part, keyword) if isinstance(name, str)]
            flat[keyword] = flat.get(keyword, []) + names
        elif keyword != "x-choices":
            flat.setdefault(keyword, value)


def _useful_branches(branches: list[Any]) -> list[Any]:
    """Null says nothing to a tool, so it is the last resort."""
    useful = [
        b for b in branches if isinstance(b, dict) and b.get("type") != "null" and "not" not in b
    ]
    return useful or branches


def _referenced(reference: str, root: JsonObject) -> Any:
    """Only pointers into the same document are followed; nothing is fetched."""
    if not reference.startswith("#"):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        if not isinstance(target, dict):
            return None
        target = target.get(step.replace("~1", "/").replace("~0", "~"))
    return target
