"""Work that is put off until a text needs it, so that importing the scanner is quick."""

import re
from collections.abc import Callable
from functools import cache
from typing import TypeVar

_K = TypeVar("_K")
_V = TypeVar("_V")

_MOST_ENTRIES = 100_000


@cache
def compiled(source: str) -> re.Pattern[str]:
    return re.compile(source)


class Memo(dict[_K, _V]):
    """A table that fills itself on look-up, and that hostile text cannot grow without end."""

    def __init__(self, compute: Callable[[_K], _V]) -> None:
        self._compute = compute

    def __missing__(self, key: _K) -> _V:
        if len(self) > _MOST_ENTRIES:
            self.clear()
        self[key] = value = self._compute(key)
        return value
