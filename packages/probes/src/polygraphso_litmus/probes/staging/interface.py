"""What staging hands to the harness."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.install_scripts import InstallScript
from polygraphso_litmus.probes.staging.starts import APP

NEWER_NODE = (
    "Install a newer Node with nvm, fnm, Volta, mise or conda, and litmus will find it. "
    "With Docker, name an image that has one in LITMUS_DOCKER_BASE_IMAGE."
)
USE_A_SANDBOX = "Leave out --unsafe-host-exec; `doctor` says how to get a sandbox."


class UnreachableError(StagingError):
    """The registry or git server did not answer."""


def too_slow(doing: str, timeout: float, log: str = "") -> StagingError:
    advice = "Allow more time with --install-timeout SECONDS."
    return StagingError(f"{doing} took more than {timeout:g} s.", advice, log)


def needs_git(what: str) -> StagingError:
    return StagingError(
        f"{what} depends on a git repository, and fetching that would run its code.",
        "Install it yourself in a throw-away machine, then grade its entry file there.",
    )


class Command(Struct, frozen=True):
    """One way to start the server. The caller's arguments are appended to it."""

    argv: Sequence[str]
    display: str  # For the bundle: the same on every machine and back end.
    env: Mapping[str, str] = {}


class Dependency(Struct, frozen=True, order=True):
    ecosystem: Literal["npm", "PyPI"]
    name: str
    version: str


class Hint(Struct, frozen=True):
    """Something that staging noticed, and that may be why a server does not start."""

    topic: Literal["runtime", "build", "files", "system"]  # `runtime`: Node or Python is too old.
    text: str


class Variant(Struct, frozen=True, kw_only=True):
    """How a stage departs from a plain installation, for a server that does not start from that."""

    built: bool = False  # Its npm install scripts have run, offline.
    as_released: bool = False  # Its dependencies are those of the day of its release.
    newer_python: bool = False
    node: Path | None = None  # In place of the one on PATH.
    stubs: tuple[str, ...] = ()  # The `.node` files that could not be had, and are stood in for.


PLAIN = Variant()


class Staged(Struct, frozen=True, kw_only=True):
    server_ref: str = ""  # The ref's key, or a path as typed.
    resolved_version: str | None = None
    commands: Sequence[Command]  # Best first; the first to finish the handshake is graded.
    mounts: Sequence[Mount]
    preset: Preset = Preset()
    relocated_arguments: Mapping[str, str] = {}  # What to pass in place of these server arguments.
    package_names: Sequence[str] = ()  # Its scope or owner and its name, to tell its own hosts.
    declared_egress: Sequence[str] = ()
    registry_hosts: Sequence[str] = ()  # Those that the staging tools use on this machine.
    dependencies: Sequence[Dependency] = ()  # Sorted, the package itself included.
    # Its own files, apart from its dependencies'. Empty if that is whatever is mounted at APP.
    own_code: Sequence[Mount] = ()
    node_version: str | None = None
    python: str | None = None  # The name of its interpreter, if that is not litmus's own.
    variant: Variant = PLAIN
    resolved_as_of: str | None = None  # The date, for the variant `as_released`.
    # Packages whose install scripts were left out. The variant `built` runs them.
    unbuilt: Sequence[str] = ()
    install_scripts: Sequence[InstallScript] = ()
    install_key: str = ""  # Changes with anything that those scripts can see of the target.
    unwatched: Sequence[str] = ()  # A sentence for each build that cannot be run and watched.
    notices: Sequence[str] = ()  # What the user should be told in any case. Safe to print.
    hints: Sequence[Hint] = ()  # Safe to print.
    leases: Sequence[object] = ()  # `cache prune` keeps these stages while they are in use.

    @property
    def own_mounts(self) -> Sequence[Mount]:
        return self.own_code or [it for it in self.mounts if f"{it.at}/".startswith(f"{APP}/")]
