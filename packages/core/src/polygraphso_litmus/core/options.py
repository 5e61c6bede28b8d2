"""What the caller asks of one run, and how the run reports back."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal

from msgspec import Struct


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

    def __repr__(self) -> str:
        return "RunOptions(...)"  # It holds secrets, which must stay out of logs and tracebacks.


class Progress(Struct, frozen=True):
    step: Literal["sandbox", "stage", "launch", "list", "exercise", "judge"]
    message: str  # Safe to print: a target's text in it has been made visible.
    done: int | None = None
    total: int | None = None


OnProgress = Callable[[Progress], None]


def ignore_progress(progress: Progress) -> None:
    """The default progress callback."""
