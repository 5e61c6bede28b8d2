"""Where version managers and conda keep what they have installed."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.probes.knowledge.clients import home_folder

_DATA = ".local/share"
# For each manager: the variable that moves its folder, the usual places of that folder under
# HOME, and where each installation lies within it.
_MANAGERS = (
    ("NVM_DIR", (".nvm", ".config/nvm"), "versions/node/*"),
    (
        "FNM_DIR",
        (f"{_DATA}/fnm", ".fnm", "Library/Application Support/fnm"),
        "node-versions/*/installation",
    ),
    ("VOLTA_HOME", (".volta",), "tools/image/node/*"),
    ("MISE_DATA_DIR", (f"{_DATA}/mise",), "installs/*/*"),
    ("ASDF_DATA_DIR", (".asdf",), "installs/*/*"),
    ("UV_PYTHON_INSTALL_DIR", (f"{_DATA}/uv/python",), "*"),
    ("PYENV_ROOT", (".pyenv",), "versions/*"),
    (
        "MAMBA_ROOT_PREFIX",
        (".conda", "miniconda3", "anaconda3", "miniforge3", "micromamba", f"{_DATA}/mamba"),
        "envs/*",
    ),
)
_CONDA_LIST = ".conda/environments.txt"  # Conda and mamba list every environment here.


def installed_prefixes(environ: Mapping[str, str]) -> Iterator[Path]:
    home = home_folder(environ, sys.platform)
    for variable, usual, within in _MANAGERS:
        for folder in filter(None, (environ.get(variable), *usual)):
            with suppress(OSError):  # After `sudo -u`, a variable may name another user's folder.
                yield from sorted((home / folder).glob(within))
    with suppress(OSError, ValueError):
        yield from map(Path, filter(os.path.isabs, (home / _CONDA_LIST).read_text().splitlines()))
