"""A watchdog process that cleans up if litmus is killed."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# Its input ends without a line only if litmus is killed.
_SCRIPT = 'read -r _ || { [ -z "$2" ] || kill -s KILL -- "-$2"; rm -rf -- "$1"; }'


@contextmanager
def watchdog(folder: Path, group: int | None = None) -> Iterator[None]:
    """If litmus dies meanwhile, the process group is killed and the folder removed."""
    if sys.platform == "win32":
        yield
        return
    watcher = subprocess.Popen(
        ["/bin/sh", "-c", _SCRIPT, "sh", folder, str(group or "")],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        watcher.communicate(b"\n")
