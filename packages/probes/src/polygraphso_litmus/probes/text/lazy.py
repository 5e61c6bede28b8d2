"""Work that is put off until a text needs it, so that importing the scanner is quick."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar
from weakref import WeakValueDictionary

_K = TypeVar("_K")
_V = TypeVar("_V")

_MOST_ENTRIES = 100_000
_MEMOS: "WeakValueDictionary[int, Memo[Any, Any]]" = WeakValueDictionary()


@cache
def compiled(source: str) -> re.Pattern[str]:
    return re.compile(source)


class Memo(dict[_K, _V]):
    """A table that fills itself on look-up, and that hostile text cannot grow without end."""

    def __init__(self, compute: Callable[[_K], _V]) -> None:
        self._compute = compute
        _MEMOS[id(self)] = self

    def __missing__(self, key: _K) -> _V:
        if len(self) > _MOST_ENTRIES:
            self.clear()
        self[key] = value = self._compute(key)
        return value


def empty_memos() -> None:
    for memo in list(_MEMOS.values()):
        memo.clear()
