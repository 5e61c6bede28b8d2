"""The flags with which a user allows a guarded server more than its grade saw it need."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from polygraphso_litmus.cli.run_flags import flag

if TYPE_CHECKING:
    from polygraphso_litmus.agent.approval import Grants


def _grant(name: str, text: str, metavar: str) -> Any:
    return flag(name, "Grants", f"{text} Repeats.", metavar)


_Values = list[str] | None

WaiversFlag = Annotated[
    Path | None,
    flag("--waivers", "Waivers", "Use this file, not the project's .litmus-waivers.toml.", "FILE"),
]
LogFlag = Annotated[
    Path | None, flag("--log", "Output", "The guard's log, in place of the usual one.", "FILE")
]
LockFlag = Annotated[
    Path | None, flag("--lock", "Approval", "Use this file, not the project's litmus.lock.", "FILE")
]


@dataclass
class GrantFlags:
    allow_host: Annotated[
        _Values, _grant("--allow-host", "A host, also a private one, or *.DOMAIN.", "HOST[:PORT]")
    ] = None
    read: Annotated[_Values, _grant("--read", "A folder or file that it may read.", "DIR")] = None
    write: Annotated[_Values, _grant("--write", "A folder or file that it may change.", "DIR")] = (
        None
    )
    pass_secret: Annotated[
        _Values,
        _grant("--pass-secret", "Give it this variable's real value, not a stand-in.", "NAME"),
    ] = None
    secret_host: Annotated[
        _Values, _grant("--secret-host", "An allowed host that may get this secret.", "NAME=HOST")
    ] = None
    waive: Annotated[
        _Values,
        _grant("--waive", "Accept a rule's findings, in its grade and answers.", "RULE[:TOOL]"),
    ] = None

    def grants(self) -> "Grants":
        from polygraphso_litmus.agent.approval import Grants

        return Grants(**{name: values or [] for name, values in vars(self).items()})
