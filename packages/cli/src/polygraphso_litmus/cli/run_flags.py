"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from polygraphso_litmus.core.options import SANDBOXES


def flag(name: str, panel: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, **more)


def _a_sandbox(name: str | None) -> str | None:
    if name not in (None, *SANDBOXES):
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(SANDBOXES)}.")
    return name


def _seconds(value: float) -> float:
    if not 0 < value < float("inf"):
        raise typer.BadParameter("give a number of seconds above 0.")
    return value


def writable(path: Path | None) -> Path | None:
    from polygraphso_litmus.core.files import require_writable

    if path:
        require_writable(path)
    return path


JsonFlag = Annotated[bool, flag("--json", "Output", "Print JSON instead of text.")]
OutFlag = Annotated[
    Path | None, flag("--out", "Output", "Save the evidence bundle.", "FILE", callback=writable)
]
SarifFlag = Annotated[
    Path | None, flag("--sarif", "Output", "Save the findings as SARIF.", "FILE", callback=writable)
]
HtmlFlag = Annotated[
    Path | None, flag("--html", "Output", "Save a report as one page.", "FILE", callback=writable)
]

TranscriptFlag = Annotated[
    Path | None,
    flag(
        "--transcript",
        "Output",
        "Save all that the run saw, for `replay`.",
        "FILE",
        callback=writable,
    ),
]

SandboxFlag = Annotated[
    str | None,
    flag(
        "--sandbox",
        "Running",
        "auto (the default), namespace or docker.",
        "NAME",
        callback=_a_sandbox,
    ),
]
HostExecFlag = Annotated[
    bool,
    flag(
        "--unsafe-host-exec",
        "Running",
        "Run the server on this machine, as you, with no sandbox. B is the ceiling.",
    ),
]
StateChangingFlag = Annotated[
    bool,
    flag(
        "--allow-state-changing",
        "Running",
        "Call state-changing tools on the host or a remote too. A sandbox always does.",
    ),
]
TimeoutFlag = Annotated[
    float,
    flag("--timeout", "Running", "For all the calls to one server.", "SECONDS", callback=_seconds),
]
StartTimeoutFlag = Annotated[
    float,
    flag(
        "--start-timeout",
        "Running",
        "For the handshake, and for each listing.",
        "SECONDS",
        callback=_seconds,
    ),
]
InstallTimeoutFlag = Annotated[
    float,
    flag(
        "--install-timeout",
        "Running",
        "For each step of installing the server.",
        "SECONDS",
        callback=_seconds,
    ),
]
JobsFlag = Annotated[
    int | None,
    flag("--jobs", "Running", "Targets at a time. Default: one for each CPU, 2 to 8.", "N", min=1),
]
MinGradeFlag = Annotated[str, flag("--min-grade", "Gate", "The worst grade that passes.", "A-F")]

ServerArgFlag = Annotated[
    list[str] | None,
    flag("--server-arg", "Launching", "An argument for the server. Repeats.", "VALUE"),
]
ServerEnvFlag = Annotated[
    list[str] | None,
    flag(
        "--server-env",
        "Launching",
        "A variable for the server; its value is never recorded. "
        "NAME alone takes the value from your environment. Repeats.",
        "NAME=VALUE",
    ),
]
EntryFlag = Annotated[
    str | None,
    flag("--entry", "Launching", "The file or bin to launch, inside the package.", "PATH"),
]
WithFlag = Annotated[
    list[str] | None,
    flag("--with", "Launching", "Install this too, such as 'mcp<2'. Repeats.", "REQUIREMENT"),
]
ConfigFlag = Annotated[
    Path | None,
    flag("--config", "Launching", "An author's fixtures, in place of a litmus.toml.", "FILE"),
]

BearerFlag = Annotated[
    str | None,
    flag("--bearer", "Remote servers", "A bearer token; or set LITMUS_BEARER.", "TOKEN"),
]
HeaderFlag = Annotated[
    list[str] | None,
    flag("--header", "Remote servers", "A request header. Repeats.", "'NAME: VALUE'"),
]
DiscoveredAuthFlag = Annotated[
    bool,
    flag(
        "--use-discovered-auth",
        "Remote servers",
        "Send the headers that your MCP clients have for this URL.",
    ),
]
OAuthFlag = Annotated[
    bool | None,
    flag(
        "--oauth/--no-oauth",
        "Remote servers",
        "Sign in through the browser if asked to. On by default at a terminal.",
        show_default=False,
    ),
]
