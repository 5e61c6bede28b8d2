"""What a target finds around it when it runs for a real client, in place of a `World`."""

import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from msgspec import Struct

# Apart from the usual HOME, which is in memory, and may be the path of the user's own.
LASTING_HOME = "/var/lib/litmus/home"


class WriteRules(Protocol):
    """Paths are real and absolute. These are called from another thread."""

    def covers(self, path: str) -> bool:
        """Whether it is in one of the user's folders that the target sees."""

    def is_writable(self, path: str, *, is_folder: bool, link: str | None = None) -> bool:
        """Whether it may be made, changed or removed. `link` is the text of a link to be made."""

    def refused(self, path: str, *, is_folder: bool) -> None:
        """Called before the target learns that a change was refused."""


class Surroundings(Struct, frozen=True, kw_only=True):
    state: Path  # A folder on the host for what lasts from one start to the next.
    data_folders: Sequence[str]  # Folders of its own package in which new files last.
    shown: Sequence[str]  # The user's folders and files, at their own paths.
    hidden: Sequence[str]  # What it must not read inside those.
    writes: WriteRules | None  # None if it may change nothing there.
    cwd: str | None  # None for a folder in its HOME.
    certificates: bytes  # The CAs that it trusts, as PEM.
    loopback_ports: Sequence[int]  # Those that lead out of the sandbox.
    # Is given the sandbox's resolvers and listeners, to answer and to close.
    on_network: Callable[[Sequence[socket.socket]], None]
    on_stderr: Callable[[bytes], None]
