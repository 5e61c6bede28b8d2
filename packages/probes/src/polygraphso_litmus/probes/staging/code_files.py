"""The source files that a target can see in one of its mounts."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES


def code_files(
    mount: Mount, skips_folder: Callable[[str], object] = lambda name: False
) -> Iterator[tuple[Path, str]]:
    """Each is a root and a path below it. The order is the same on every machine."""
    if mount.source.is_file():
        yield mount.source.parent, mount.source.name
    hidden = {mount.source / name for name in mount.hidden}
    for folder, folders, files in os.walk(mount.source):
        shown = (name for name in folders if Path(folder, name) not in hidden)
        folders[:] = sorted(name for name in shown if not skips_folder(name))
        for name in sorted(files):
            if name.endswith(ENTRY_SUFFIXES) and (path := Path(folder, name)) not in hidden:
                yield mount.source, path.relative_to(mount.source).as_posix()
