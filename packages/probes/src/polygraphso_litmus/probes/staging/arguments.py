"""Server arguments that name the user's files, which have other paths in the sandbox."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from polygraphso_litmus.probes.knowledge.layout import WORKDIR
from polygraphso_litmus.probes.sandbox.interface import Backend, Mount
from polygraphso_litmus.probes.staging.interface import Hint

_PATH_ARGUMENT = re.compile(r"(--?[\w-]+=)?(.*[./\\].*)", re.DOTALL)


def relocated(
    arguments: Sequence[str], mounts: Sequence[Mount], backend: Backend
) -> dict[str, str]:
    """Each argument that names a mounted file, and how the server has to spell it.

    Folders are left alone: `.` means the sandbox's working directory, where tools can write.
    """
    found = {}
    for flag, text in _paths_in(arguments):
        path = Path(os.path.realpath(text))
        for mount in mounts:
            if os.path.isfile(path) and path.is_relative_to(mount.source):
                below = path.relative_to(mount.source).parts
                found[flag + text] = flag + "/".join([backend.path_of(mount), *below])
    return found


def unseen_path_hints(arguments: Sequence[str]) -> list[Hint]:
    paths = [text for _, text in _paths_in(arguments) if os.path.isabs(text)]
    instead = f"A folder with sample files is at {WORKDIR}."
    return [
        Hint("files", f"{path} is on your machine, which the sandbox does not show. {instead}")
        for path in filter(os.path.exists, paths)
    ][:1]


def _paths_in(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    matches = filter(None, map(_PATH_ARGUMENT.fullmatch, arguments))
    return ((match[1] or "", match[2]) for match in matches)
