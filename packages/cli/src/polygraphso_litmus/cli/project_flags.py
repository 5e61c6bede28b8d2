"""The flags that say where `discover` and `ci` look."""

import os
from pathlib import Path
from typing import Annotated

import typer

from polygraphso_litmus.core.errors import UsageError


def _folder(path: Path) -> Path:
    if not os.path.isdir(path):
        raise UsageError(f"{path} is not a folder.", "Give --cwd the project's folder.")
    return path


CwdFlag = Annotated[
    Path, typer.Option("--cwd", metavar="DIR", callback=_folder, help="The project to search.")
]
UserFlag = Annotated[
    bool, typer.Option("--user", help="Also search the MCP clients installed for this user.")
]
