"""The files that the tables of clients name."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path


def matches(folder: Path, patterns: Iterable[str]) -> Iterator[Path]:
    for pattern in patterns:
        if "*" in pattern:
            yield from sorted(folder.glob(pattern)) if os.path.isdir(folder) else ()
        elif os.path.lexists(folder / pattern):
            yield folder / pattern


def user_matches(folders: Mapping[str, Path], patterns: Iterable[str]) -> Iterator[Path]:
    """Each pattern starts with the name of one of `folders`."""
    for name, _, rest in (pattern.partition("/") for pattern in patterns):
        yield from matches(folders[name], [rest])
