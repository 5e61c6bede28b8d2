"""What the caller asks of one run, and how the run reports back."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Self

from msgspec import Struct
from msgspec.structs import replace

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.fixtures import Fixtures
from polygraphso_litmus.core.settings import Settings

SANDBOXES = ("auto", "namespace", "docker")


class LaunchOptions(Struct, frozen=True, kw_only=True):
    """How a server is started. Other options can give it other tools, and so another grade."""

    server_args: Sequence[str] = ()
    server_env: Mapping[str, str] = {}
    canary_env: Sequence[str] = ()  # Secret variables to fill with canaries.
    entry: str | None = None
    requirements: Sequence[str] = ()
    fixtures: Fixtures | None = None  # None takes those of a litmus.toml beside a local target.

    def over(self, defaults: "LaunchOptions") -> Self:
        """With the fixtures of a litmus.toml, and its entry and requirements as defaults."""
        return replace(
            self,
            entry=self.entry or defaults.entry,
            requirements=self.requirements or defaults.requirements,
            fixtures=self.fixtures if defaults.fixtures is None else defaults.fixtures,
        )

    def launch_key(self) -> tuple[object, ...]:
        """Hashable, and equal for options that start a server in the same way."""
        variables = frozenset(self.server_env.items()), frozenset(self.canary_env)
        added = self.entry, tuple(self.requirements), repr(self.fixtures)
        return tuple(self.server_args), *variables, *added


class RunOptions(LaunchOptions, frozen=True, kw_only=True):
    """The launch options, with the sandbox, time limits and credentials of one run."""

    sandbox: str | None = None  # One of SANDBOXES; None follows the settings.
    unsafe_host_exec: bool = False
    allow_state_changing: bool = False
    timeout: float = 900  # For exercising the server.
    start_timeout: float = 30  # From launch to the end of the handshake, and for each list page.
    install_timeout: float = 600  # For each staging step.
    headers: Mapping[str, str] = {}  # Sent to a remote target's own origin only.
    oauth: bool = False  # Whether a remote's 401 may start a sign-in in the browser.
    as_released: bool = False  # Use the dependencies of a package's release date in any case.

    def with_launch(self, launch: LaunchOptions) -> Self:
        names = LaunchOptions.__struct_fields__
        return replace(self, **{name: getattr(launch, name) for name in names})

    def chosen_sandbox(self, settings: Settings) -> str:
        """One of SANDBOXES. Raises UsageError for any other name."""
        choice = self.sandbox or settings.sandbox
        if choice not in SANDBOXES:
            source = "--sandbox" if self.sandbox else "LITMUS_STDIO_ISOLATION"
            raise UsageError(f"{source} is {choice!r}.", f"Choose one of {', '.join(SANDBOXES)}.")
        return choice

    def validate(self) -> None:
        """Raise UsageError for a value that no run could use."""
        for name in ("timeout", "start_timeout", "install_timeout"):
            if not 0 < getattr(self, name) < math.inf:
                flag = "--" + name.replace("_", "-")
                raise UsageError(f"{flag} is {getattr(self, name)}.", "Give seconds, above 0.")
        for name in ("server_args", "requirements", "canary_env"):
            if isinstance(getattr(self, name), str):
                raise UsageError(f"{name} is one string.", "Give a list of strings.")
        if any(not name or "=" in name for name in (*self.server_env, *self.canary_env)):
            raise UsageError("A variable for the server has no usable name.", "Write NAME=VALUE.")
        given = (*self.server_args, *self.server_env, *self.server_env.values(), *self.canary_env)
        if any(not isinstance(text, str) or "\0" in text for text in given):
            raise UsageError(
                "An argument or variable for the server is not plain text.",
                "Give strings without NUL characters.",
            )

    def __repr__(self) -> str:
        return "RunOptions(...)"  # It holds secrets, which must stay out of logs and tracebacks.


DEFAULT_OPTIONS = RunOptions()


def parse_env_pairs(
    pairs: Sequence[str] | None, inherited: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Split at the first `=`. A lone name is looked up in `inherited`."""
    env = {}
    for position, pair in enumerate(pairs or (), 1):
        name, equals, value = pair.partition("=")
        if not equals and name in (inherited or {}):
            value = (inherited or {})[name]
        elif not (name and equals):
            # The word may be a secret that lost its name, so it is not repeated.
            raise UsageError(
                f"--server-env number {position} has no name, or no value.", "Write NAME=VALUE."
            )
        env[name] = value
    return env


class Progress(Struct, frozen=True):
    """What a run is doing now. A `notice` is something that its user should be told."""

    step: Literal["sandbox", "stage", "launch", "list", "exercise", "judge", "notice"]
    message: str  # Safe to print: a target's text in it has been made visible.
    done: int | None = None
    total: int | None = None


OnProgress = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """The default progress callback."""
