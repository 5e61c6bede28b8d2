"""Finding a newer Python than litmus's own, for a server that needs one. None of them is run."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from polygraphso_litmus.probes.knowledge.clients import home_folder
from polygraphso_litmus.probes.sandbox.interface import Mount


def find_interpreter(environ: Mapping[str, str], lowest_minor: int) -> Path | None:
    """The oldest Python 3 that is new enough: it has the most wheels."""
    found = [
        (int(match[1]), program)
        for program in _candidates(environ)
        if (match := re.fullmatch(r"python3\.(\d+)", program.name))
        and int(match[1]) >= lowest_minor
        # This tells an installation from a version manager's shim.
        and os.path.isfile(program.parent.parent / "lib" / program.name / "os.py")
    ]
    return min(found, key=lambda one: one[0])[1] if found else None


def mounts_for(interpreter: str | None) -> list[Mount]:
    """An interpreter is mounted at its own path, since it finds its libraries by absolute paths."""
    if interpreter is None or interpreter.startswith("/usr/"):  # Every sandbox shows /usr.
        return []
    program = Path(interpreter)
    parts = (program, program.parent.parent / "lib", program.parent.parent / "include")
    return [Mount(part, str(part)) for part in parts if part.exists()]


def _candidates(environ: Mapping[str, str]) -> Iterator[Path]:
    home = home_folder(environ, sys.platform)
    managers = (
        Path(environ.get("UV_PYTHON_INSTALL_DIR") or home / ".local/share/uv/python"),
        Path(environ.get("PYENV_ROOT") or home / ".pyenv", "versions"),
    )
    folders = [Path(one) for one in environ.get("PATH", "").split(os.pathsep) if os.path.isabs(one)]
    folders += [folder for manager in managers for folder in sorted(manager.glob("*/bin"))]
    for folder in folders:
        yield from (program.resolve() for program in folder.glob("python3.*"))
