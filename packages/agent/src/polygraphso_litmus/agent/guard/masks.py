"""Noticing that a hidden file has come into a server's view.

Hiding is a mount on the file. An editor that saves by renaming makes a new file, without it.
"""

import asyncio
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.core.quoting import visible

CHECK_SECONDS = 0.25
MAX_WATCHED = 256  # Each takes a file descriptor.


class Masks(ExitStack):
    def __init__(self, hidden: Sequence[str]) -> None:
        super().__init__()
        self._files: dict[str, os.stat_result] = {}
        for path in hidden[:MAX_WATCHED]:
            with suppress(OSError):
                # While it is open, no new file can get its inode's number.
                self.callback(os.close, file := os.open(path, os.O_PATH | os.O_NOFOLLOW))
                self._files[path] = os.fstat(file)

    def require_in_place(self) -> None:
        for path, hidden in self._files.items():
            with suppress(OSError):
                if not os.path.samestat(hidden, os.lstat(path)):
                    raise SandboxError(
                        f"{visible(path)} was replaced, so it is no longer hidden from the server.",
                        "Start the server again from your client.",
                    )

    async def watch(self) -> None:
        """Raises SandboxError, or runs for ever."""
        while True:
            self.require_in_place()
            await asyncio.sleep(CHECK_SECONDS if self._files else 3600)
