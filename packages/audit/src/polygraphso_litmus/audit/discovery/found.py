"""What discovery finds."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec import Struct

from polygraphso_litmus.audit.repository import shown_path
from polygraphso_litmus.core.options import LaunchOptions
from polygraphso_litmus.probes.knowledge.config_formats import Document, Keys

if TYPE_CHECKING:
    from polygraphso_litmus.audit.discovery.values import Scope


class UnusableError(Exception):
    """A file or an entry cannot be used. The sentence says why, and holds no configured value."""

    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(why)
        self.line = line


class ConfiguredServer(LaunchOptions, frozen=True, kw_only=True):
    """What a config's entry starts, and how. Its secrets are replaced by canaries or stand-ins."""

    target: str | Path  # A ref or a URL, or a local file or folder.
    written_args: Sequence[str] = ()  # `server_args`, but with the paths that the config gives.

    def shown_target(self, project: Path) -> str:
        return shown_path(self.target, project) if isinstance(self.target, Path) else self.target


class Mention(NamedTuple):
    """A piece of a config, without any secret."""

    text: str
    line: int
    meaning: str = ""  # A path with `~` for home, a package's ref, or a variable's value.


class WrittenEntry(Struct, frozen=True, kw_only=True):
    """What an entry says, before it is adapted to the sandbox. It holds no secret."""

    script: str | None = None  # Its command line, if that is no server that litmus can launch.
    container_options: Sequence[Mention] = ()  # The engine's, each with its value.
    code_variables: Sequence[Mention] = ()  # Those that change the code that runs.
    secrets: Sequence[Mention] = ()  # The names of those that it writes out.
    paths: Sequence[Mention] = ()  # That it hands to the server.
    urls: Sequence[Mention] = ()  # That the client or a bridge connects to.
    packages: Sequence[Mention] = ()  # With wrappers and images.
    trusted_by: Mention | None = None  # The key that approves all of its tools in advance.
    only_tools: Sequence[str] | None = None
    hidden_tools: Sequence[str] = ()

    def offers(self, tool: str) -> bool:
        """Whether the client shows the agent this tool of the server."""
        is_listed = self.only_tools is None or tool in self.only_tools
        return is_listed and tool not in self.hidden_tools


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
    keys: Keys = ()  # Those that lead to the entry in its file.
    written: WrittenEntry | None = None
    project: Path | None = None  # The only folder in which the client uses it, if there is one.
    installed_in: str | None = None  # For a part of a plugin, the client that has the plugin.


class Listing(Struct, frozen=True):
    """A marketplace's entry for a plugin. It may declare components itself."""

    path: Path
    entry: Document

    @property
    def line(self) -> int:
        return self.entry.line_of(())


class FoundPlugin(Struct, frozen=True, kw_only=True):
    """A plugin on this disk, or one that a marketplace takes from elsewhere."""

    name: str
    folder: Path | None = None
    source: str | None = None  # For an outside one: a ref, or words for what cannot be fetched.
    listings: Sequence[Listing] = ()
    installed_in: str | None = None
    problem: str | None = None  # Why it cannot be graded.


class FoundSettings(Struct, frozen=True, kw_only=True):
    """A file of a client's settings, or of instructions for its model."""

    path: Path
    client: str | None
    is_instructions: bool
    scope: "Scope"


Item = Found | FoundPlugin | FoundSettings
