"""Taking secrets that were given as flags out of this process's entry in the process list."""

import re
from contextlib import suppress
from pathlib import Path

_SECRET_FLAG = re.compile(
    rb"(\0--(?:server-env[=\0][^=\0]*=|bearer[=\0]|header[=\0][^:\0]*:))([^\0]+)"
)
_ARGUMENTS_START = 45  # In /proc/self/stat, counted from the field after the program's name.


def hide_secret_flags() -> None:
    """Linux only, and only from now on: a variable is the safer way to pass a secret."""
    with suppress(OSError, IndexError, ValueError):
        shown = Path("/proc/self/cmdline").read_bytes()
        masked = _SECRET_FLAG.sub(lambda flag: flag[1] + b"*" * len(flag[2]), shown)
        if masked == shown:
            return
        start = int(
            Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[_ARGUMENTS_START]
        )
        with open("/proc/self/mem", "r+b", buffering=0) as memory:
            memory.seek(start)
            if memory.read(len(shown)) == shown:
                memory.seek(start)
                memory.write(masked)
