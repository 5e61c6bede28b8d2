"""Writable, throw-away copies of folders in a read-only mount.

The copy is made by a program that sees just what the target sees, so whatever folder the target
names, it gains nothing that it could not already read.
"""

from collections.abc import Awaitable, Callable, Sequence
from pathlib import PurePosixPath
from typing import Generic, TypeVar

from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.process import Process

MAX_COPIES = 8

# It stays until its input ends, as Docker empties a memory volume that no container holds.
_COPY = """
mkdir -p "$2" && cd "$1" && [ "$(pwd -P)" = "$1" ] || exit
cp -RPp . "$2" && chmod -R u+w "$2" && echo copied && exec cat
chmod -R u+w "$2"; rm -rf "$2"
"""

_Copy = TypeVar("_Copy")


class Scratch(Generic[_Copy]):
    def __init__(
        self, mounts: Sequence[Mount], copy: Callable[[str], Awaitable[_Copy | None]]
    ) -> None:
        self.copies: dict[str, _Copy] = {}  # By the folder that each stands in for.
        self._mounts = mounts
        self._copy = copy
        self._tried: set[str] = set()

    async def add(self, folders: Sequence[str]) -> None:
        for folder in filter(self._is_wanted, folders):
            self._tried.add(folder)
            if (copy := await self._copy(folder)) is not None:
                # Earlier copies inside this one are now part of it.
                outside = {at: it for at, it in self.copies.items() if not _is_in(at, folder)}
                self.copies = {**outside, folder: copy}

    def _is_wanted(self, folder: str) -> bool:
        return (
            folder not in self._tried
            and len(self._tried) < MAX_COPIES
            and folder.isprintable()
            and len(folder) < 4096
            and any(_is_in(folder, mount.at) for mount in self._mounts)
            and not any(_is_in(folder, copied) for copied in self.copies)
        )


def copy_command(folder: str, destination: str) -> list[str]:
    """Fails if the folder is missing, too large, or named through a link or `..`."""
    return ["sh", "-c", _COPY, "sh", folder, destination]


async def has_copied(process: Process) -> bool:
    return bool(await process.read())


def _is_in(path: str, folder: str) -> bool:
    return PurePosixPath(path).is_relative_to(folder)
