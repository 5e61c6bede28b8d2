"""The flags that say where `discover` and `ci` look."""

import os
from pathlib import Path
from typing import Annotated

from polygraphso_litmus.cli.run_flags import flag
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
