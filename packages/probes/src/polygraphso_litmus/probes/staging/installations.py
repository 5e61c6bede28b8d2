"""Finding a newer Node or Python among those that the user has installed. None of them is run."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.prefixes import installed_prefixes

_NODE_VERSION = re.compile(r"#define NODE_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)")


def find_interpreter(environ: Mapping[str, str], lowest_minor: int) -> Path | None:
    """The oldest Python 3 that is new enough: it has the most wheels."""
    found = [
        (int(match[1]), program)
        for program in _programs(environ, "python3.*")
        if (match := re.fullmatch(r"python3\.(\d+)", program.name))
        and int(match[1]) >= lowest_minor
        # This tells an installation from a version manager's shim.
        and os.path.isfile(program.parent.parent / "lib" / program.name / "os.py")
    ]
    return min(found, key=lambda one: one[0])[1] if found else None


def newer_nodes(environ: Mapping[str, str], than: list[int]) -> list[Path]:
    """The latest of each major version, oldest first."""
    found = sorted((_node_version(node), node) for node in _programs(environ, "node"))
    return list({version[0]: node for version, node in found if version > than}.values())


def mounts_for(interpreter: str | None) -> list[Mount]:
    """An interpreter is mounted at its own path, since it finds its libraries by absolute paths."""
    if interpreter is None or interpreter.startswith("/usr/"):  # Every sandbox shows /usr.
        return []
    program = Path(interpreter)
    parts = (program, program.parent.parent / "lib", program.parent.parent / "include")
    return [Mount(part, str(part)) for part in parts if part.exists()]


def _node_version(node: Path) -> list[int]:
    """From the headers beside it. A version manager's shim has none."""
    try:
        header = (node.parent.parent / "include/node/node_version.h").read_text(errors="replace")
    except OSError:
        return []
    return [int(number) for number in _NODE_VERSION.findall(header)]


def _programs(environ: Mapping[str, str], pattern: str) -> Iterator[Path]:
    folders = [Path(one) for one in environ.get("PATH", "").split(os.pathsep) if os.path.isabs(one)]
    for folder in (*folders, *(prefix / "bin" for prefix in installed_prefixes(environ))):
        with suppress(OSError):
            yield from (program.resolve() for program in folder.glob(pattern) if program.is_file())
