"""The flags that several commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import replace

from polygraphso_litmus.core.options import DEFAULT_OPTIONS, SANDBOXES, RunOptions, parse_env_pairs
from polygraphso_litmus.core.settings import Settings


def flag(name: str, panel: str, text: str, metavar: str | None = None, **more: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, **more)


def _a_sandbox(name: str | None) -> str | None:
    if name not in (None, *SANDBOXES):
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(SANDBOXES)}.")
    return name


def _above_zero(value: float) -> float:
    if not 0 < value < float("inf"):
        raise typer.BadParameter("give a number of seconds above 0.")
    return value


def _seconds(name: str, text: str) -> Any:
    return flag(name, "Running", text, "SECONDS", callback=_above_zero)


def output_file(name: str, text: str, panel: str = "Output") -> Any:
    return flag(name, panel, text, "FILE", callback=writable)


def writable(path: Path | None) -> Path | None:
    from polygraphso_litmus.core.files import require_writable

    if path:
        require_writable(path)
    return path


JsonFlag = Annotated[bool, flag("--json", "Output", "Print JSON instead of text.")]
OutFlag = Annotated[Path | None, output_file("--out", "Save the evidence bundle.")]
SarifFlag = Annotated[Path | None, output_file("--sarif", "Save the findings as SARIF.")]
HtmlFlag = Annotated[Path | None, output_file("--html", "Save a report as one page.")]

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
TimeoutFlag = Annotated[float, _seconds("--timeout", "For all the calls to one server.")]
_Start = Annotated[float, _seconds("--start-timeout", "For the handshake, and for each listing.")]
_Install = Annotated[
    float, _seconds("--install-timeout", "For each step of installing the server.")
]
JobsFlag = Annotated[
    int | None,
    flag("--jobs", "Running", "Targets at a time. Default: one for each CPU, 2 to 8.", "N", min=1),
]
MinGradeFlag = Annotated[str, flag("--min-grade", "Gate", "The worst grade that passes.", "A-F")]

_ServerArg = Annotated[
    list[str] | None,
    flag("--server-arg", "Launching", "An argument for the server. Repeats.", "VALUE"),
]
_ServerEnv = Annotated[
    list[str] | None,
    flag(
        "--server-env",
        "Launching",
        "A variable for the server; its value is never recorded. "
        "NAME alone takes the value from your environment. Repeats.",
        "NAME=VALUE",
    ),
]
_Entry = Annotated[
    str | None,
    flag("--entry", "Launching", "The file or bin to launch, inside the package.", "PATH"),
]
_With = Annotated[
    list[str] | None,
    flag("--with", "Launching", "Install this too, such as 'mcp<2'. Repeats.", "REQUIREMENT"),
]
ConfigFlag = Annotated[
    Path | None,
    flag("--config", "Launching", "An author's fixtures, in place of a litmus.toml.", "FILE"),
]

_Bearer = Annotated[
    str | None,
    flag("--bearer", "Remote servers", "A bearer token; or set LITMUS_BEARER.", "TOKEN"),
]
_Header = Annotated[
    list[str] | None,
    flag("--header", "Remote servers", "A request header. Repeats.", "'NAME: VALUE'"),
]


@dataclass
class InstallLimits:
    sandbox: SandboxFlag = None
    install_timeout: _Install = DEFAULT_OPTIONS.install_timeout

    def options(self, **more: Any) -> RunOptions:
        return RunOptions(**vars(self), **more)


@dataclass
class StartLimits(InstallLimits):
    start_timeout: _Start = DEFAULT_OPTIONS.start_timeout


@dataclass
class RunLimits(StartLimits):
    timeout: TimeoutFlag = DEFAULT_OPTIONS.timeout


@dataclass
class LaunchValues:
    server_args: _ServerArg = None
    server_env: _ServerEnv = None

    def added_to(self, options: RunOptions, settings: Settings) -> RunOptions:
        env = parse_env_pairs(self.server_env, settings.environ)
        given = {name: value for name, value in vars(self).items() if value is not None}
        return replace(options, **given | {"server_env": env})


@dataclass
class LaunchFlags(LaunchValues):
    entry: _Entry = None
    requirements: _With = None


@dataclass
class Credentials:
    bearer: _Bearer = None
    header: _Header = None

    def headers(self, default_bearer: str | None) -> dict[str, str]:
        """The default yields to `--bearer`, which yields to `--header`."""
        from polygraphso_litmus.probes.wire.headers import parse_headers

        return parse_headers(self.bearer or default_bearer, self.header or ())
