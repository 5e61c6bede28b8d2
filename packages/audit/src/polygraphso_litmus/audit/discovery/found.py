"""What discovery finds."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.core.options import LaunchOptions


class UnusableError(Exception):
    """A file or an entry cannot be used. The sentence says why, and holds no configured value."""

    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(why)
        self.line = line


class ConfiguredServer(LaunchOptions, frozen=True, kw_only=True):
    """What a config's entry starts, and how. Its secrets are replaced by canaries or stand-ins."""

    target: str | Path  # A ref or a URL, or a local file or folder.

    def shown_target(self, project: Path) -> str:
        return shown_path(self.target, project) if isinstance(self.target, Path) else self.target


class Found(Struct, frozen=True, kw_only=True):
    """A server or skill, or a config file that could not be read. Its text is untrusted."""

    kind: Literal["server", "skill", "config"]
    path: Path  # The config file, or the skill's folder.
    line: int | None = None
    name: str | None = None  # The key that the config gives a server.
    client: str | None = None
    server: ConfiguredServer | None = None  # For a server that can be graded.
    problem: str | None = None  # Why it cannot be graded.
    disabled: bool = False
