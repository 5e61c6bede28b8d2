"""Reading parsed JSON, TOML or YAML of any shape. A value of the wrong type counts as empty."""

from typing import Any

from polygraphso_litmus.core.jsontext import JsonObject


def table(value: Any, *keys: str) -> JsonObject:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: Any) -> list[JsonObject]:
    return [table(item) for item in value] if isinstance(value, list) else []


def string_table(value: Any, *keys: str) -> dict[str, str]:
    return {name: text for name, text in table(value, *keys).items() if isinstance(text, str)}


def strings(value: Any) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def scalar(value: Any) -> str | None:
    """A string, number or boolean, as a command line would have it."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value) if isinstance(value, str | int) else None
