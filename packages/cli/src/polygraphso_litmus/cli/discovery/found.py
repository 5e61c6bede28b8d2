"""What discovery finds."""

from pathlib import Path
from typing import Literal

from msgspec import Struct


class UnusableError(Exception):
    """A file or an entry cannot be used. The sentence says why, and holds no configured value."""

    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(why)
        self.line = line


class Launch(Struct, frozen=True, kw_only=True):
    """A configured server in litmus's terms."""

    target: str | Path  # A ref or a URL, or a local file or folder.
    args: list[str] = []
    env: dict[str, str] = {}
    canary_env: list[str] = []
    entry: str | None = None
    requirements: list[str] = []


class Found(Struct, frozen=True, kw_only=True):
    """A server or skill, or a config file that could not be read. Its text is untrusted."""

    kind: Literal["server", "skill", "config"]
    path: Path  # The config file, or the skill's folder.
    line: int | None = None
    name: str | None = None  # The key that the config gives a server.
    client: str | None = None
    launch: Launch | None = None  # For a server that can be graded. It holds no secret.
    problem: str | None = None  # Why it cannot be graded.
    disabled: bool = False
