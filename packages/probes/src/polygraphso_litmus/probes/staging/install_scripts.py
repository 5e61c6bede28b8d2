"""The code that installing a target would run on a user's machine."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.probes.staging.untrusted import walk


class InstallScript(Struct, frozen=True):
    """One package's install scripts, or its build. Paths are those that a sandbox shows."""

    package: str
    folder: str  # Where its commands run.
    root: str  # The tree that they may change.
    commands: Sequence[Sequence[str]]
    env: Mapping[str, str] = {}


def file_stamps(roots: Iterable[Path]) -> list[tuple[str, int, int]]:
    """Changes whenever a file below the roots does, apart from git's own."""
    stamps = []
    for root in roots:
        for path in (str(root), *(entry.path for entry in walk(root))):
            if f"{os.sep}.git{os.sep}" not in path and not os.path.isdir(path):
                with suppress(OSError):
                    status = os.lstat(path)
                    stamps.append((path, status.st_size, status.st_ctime_ns))
    return sorted(stamps)
