"""What the caller asks of one run, and how the run reports back."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError


class RunOptions(Struct, frozen=True, kw_only=True):
    sandbox: str | None = None  # auto, namespace or docker; None follows the settings.
    unsafe_host_exec: bool = False
    allow_state_changing: bool = False
    timeout: float = 900  # For exercising the server.
    start_timeout: float = 30  # From launch to the end of the handshake, and for each list page.
    install_timeout: float = 600  # For each staging step.
    server_args: Sequence[str] = ()
    server_env: Mapping[str, str] = {}
    canary_env: Sequence[str] = ()  # Secret variables to fill with canaries.
    entry: str | None = None
    requirements: Sequence[str] = ()
    headers: Mapping[str, str] = {}  # Sent to a remote target's own origin only.
    oauth: bool = False  # Whether a remote's 401 may start a sign-in in the browser.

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


class Progress(Struct, frozen=True):
    step: Literal["sandbox", "stage", "launch", "list", "exercise", "judge", "notice"]
    message: str  # Safe to print: a target's text in it has been made visible.
    done: int | None = None
    total: int | None = None


OnProgress = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """The default progress callback."""
