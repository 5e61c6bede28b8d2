"""The folders that a target keeps from one start to the next, as bubblewrap options.

The target may have left anything in them, and bubblewrap follows links when it makes a mount
point. So whatever is in a mount point's way is removed first.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from polygraphso_litmus.probes.knowledge.layout import PROJECT
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.namespace.bubblewrap import Options
from polygraphso_litmus.probes.sandbox.surroundings import LASTING_HOME

MAX_ENTRIES = 500  # Each is a mount.


def lasting_home(state: Path) -> Options:
    home = state / "home"
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    _ensure(home / PROJECT, is_folder=True)
    return ["--bind", str(home), LASTING_HOME]


def lasting_data(state: Path, folders: Sequence[str], mounts: Sequence[Mount]) -> Options:
    """New files last in these folders of the package, and the package's own stay read-only."""
    options: Options = []
    for folder in sorted(folders):
        source = _source_of(folder, mounts)
        if source is None or len(entries := list(os.scandir(source))) > MAX_ENTRIES:
            continue
        kept = state / "data" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
        kept.mkdir(mode=0o700, parents=True, exist_ok=True)
        options += ["--bind", str(kept), folder]
        for entry in entries:
            if entry.is_symlink():
                _remove(kept / entry.name)
                (kept / entry.name).symlink_to(os.readlink(entry))
            else:
                _ensure(kept / entry.name, is_folder=entry.is_dir())
                options += ["--ro-bind", entry.path, f"{folder}/{entry.name}"]
    return options


def _source_of(folder: str, mounts: Sequence[Mount]) -> Path | None:
    """None unless it is a real folder inside a mount: an untrusted bundle names it."""
    for mount in sorted(mounts, key=lambda mount: mount.at, reverse=True):
        if PurePosixPath(folder).is_relative_to(mount.at):
            source = mount.source.resolve() / PurePosixPath(folder).relative_to(mount.at)
            return source if source.resolve() == source and source.is_dir() else None
    return None


def _ensure(path: Path, *, is_folder: bool) -> None:
    with suppress(FileNotFoundError):
        if (stat.S_ISDIR if is_folder else stat.S_ISREG)(path.lstat().st_mode):
            return
    _remove(path)
    with suppress(FileExistsError):  # Another start of the same server was quicker.
        if is_folder:
            path.mkdir()
        else:
            path.touch(exist_ok=False)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
