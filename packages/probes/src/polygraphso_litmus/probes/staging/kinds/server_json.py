"""The MCP registry's server.json. It is not staged: it stands for a package or a URL."""

import os
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.presets import Preset
from polygraphso_litmus.probes.staging.extensions.manifest import MANIFEST
from polygraphso_litmus.probes.staging.server_json import is_server_json, read_server, runnable


def recognises(path: Path, options: RunOptions) -> bool:
    return path.suffix.lower() == ".json" and path.name != MANIFEST and os.path.isfile(path)


def check(target: str, options: RunOptions) -> None:
    stands_for(target)


def stands_for(target: str) -> tuple[str, Preset]:
    data = read_json(Path(target))
    if not is_server_json(data):
        raise UsageError(
            f"{target} is not a server.json: it has no packages or remotes.",
            "A saved tool list is for `scan`, a registry's listing for `batch`, "
            "and a client's config for `ci`.",
        )
    return runnable(read_server(data), target)
