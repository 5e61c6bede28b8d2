"""Reading and walking untrusted JSON, with the stdlib decoder: it keeps lone surrogates."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

JsonObject = dict[str, Any]

MAX_DEPTH = 200
# Past this many digits a double overflows anyway, and int() would refuse at 4,300.
_LONGEST_INTEGER = 400


class TooDeepError(ValueError):
    """A value is nested more deeply than the format allows."""

    def __init__(self, limit: int) -> None:
        super().__init__(f"nested more than {limit} levels deep")


def parse_json(text: str, max_depth: int = MAX_DEPTH) -> Any:
    """Decode strict JSON. Raises ValueError, also for NaN literals and excessive nesting."""
    try:
        value = (_INTERRUPTIBLE_DECODER if len(text) > 2**20 else _DECODER).decode(text)
    except RecursionError:
        raise TooDeepError(max_depth) from None
    if text.count("[") + text.count("{") > max_depth:
        check_depth(value, max_depth)
    return value


def check_depth(value: Any, limit: int) -> None:
    """The root has depth 0, and each member, scalars included, is one deeper."""
    level = [value]
    for _ in range(limit + 1):
        level = [
            member
            for parent in level
            if isinstance(parent, dict | list)
            for member in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return
    raise TooDeepError(limit)


def strings_in(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Every string in a value, keys included, each with its dotted path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict):
        for key, member in value.items():
            here = f"{path}.{key}" if path else key
            yield here, key
            yield from strings_in(member, here)
    elif isinstance(value, list):
        for index, member in enumerate(value):
            yield from strings_in(member, f"{path}[{index}]")


def map_strings(value: Any, change: Callable[[str], str]) -> Any:
    """A copy of a value with every string, keys included, passed through `change`."""
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {change(key): map_strings(member, change) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [map_strings(member, change) for member in value]
    return value


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


def _integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= _LONGEST_INTEGER else float(digits)


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant, parse_int=_integer)
# Calling back into Python for each object lets signals and other threads in.
_INTERRUPTIBLE_DECODER = json.JSONDecoder(
    parse_constant=_refuse_constant, parse_int=_integer, object_hook=lambda members: members
)
