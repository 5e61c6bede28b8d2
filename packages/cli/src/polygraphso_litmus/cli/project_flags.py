"""The flags of the commands that search a project."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from polygraphso_litmus.cli.grant_flags import WaiversFlag
from polygraphso_litmus.cli.run_flags import JobsFlag, flag
from polygraphso_litmus.core.errors import UsageError


def _folder(path: Path) -> Path:
    if not os.path.isdir(path):
        raise UsageError(f"{path} is not a folder.", "Give --cwd the project's folder.")
    return path


CwdFlag = Annotated[
    Path, flag("--cwd", "Targets", "The project to search.", "DIR", callback=_folder)
]
UserFlag = Annotated[
    bool, flag("--user", "Targets", "Also search the MCP clients installed for this user.")
]
_Loopback = Annotated[
    bool, flag("--allow-loopback", "Targets", "Also call the servers that listen on this machine.")
]
_Strict = Annotated[
    bool, flag("--strict", "Gate", "Also fail what was not checked, or had no tool reached.")
]


@dataclass
class AuditFlags:
    cwd: CwdFlag = Path()
    user: UserFlag = False
    loopback: _Loopback = False
    jobs: JobsFlag = None
    strict: _Strict = False
    waivers: WaiversFlag = None
