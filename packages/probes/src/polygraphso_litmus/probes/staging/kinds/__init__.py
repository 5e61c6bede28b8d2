"""One module for each kind in `core.refs.TARGET_KINDS` that runs on this machine."""

import os
from importlib import import_module
from pathlib import Path
from typing import Protocol, cast

from polygraphso_litmus.core.options import DEFAULT_OPTIONS, RunOptions
from polygraphso_litmus.core.refs import LOCAL, PATH_KINDS, REGISTRIES, REMOTE, is_package, kind_of
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import ENTRY_SUFFIXES
from polygraphso_litmus.probes.staging.interface import Staged


class KindModule(Protocol):
    def check(self, target: str, options: RunOptions) -> None:
        """Raise UsageError for a target or option that cannot work. It runs no tool."""

    async def stage(self, context: StagingContext, target: str) -> Staged:
        """Stage a checked and resolved target."""


class PathModule(KindModule, Protocol):
    def recognises(self, path: Path, options: RunOptions) -> bool:
        """Whether what is at this path is of the module's kind."""


def module_for(target: str, options: RunOptions = DEFAULT_OPTIONS) -> KindModule:
    """A path that exists wins over a malformed ref, and an entry file also over a valid one."""
    kind = kind_of(target)
    may_be_path = target.endswith((*ENTRY_SUFFIXES, ".mcpb", ".tar")) or not is_package(target)
    if kind is REMOTE or (kind.name in REGISTRIES and may_be_path and os.path.exists(target)):
        kind = LOCAL
    if kind is LOCAL and not target.endswith(ENTRY_SUFFIXES) and os.path.exists(target):
        for module in (cast(PathModule, _module(other.name)) for other in PATH_KINDS):
            if module.recognises(Path(target), options):
                return module
    return _module(kind.name)


def _module(name: str) -> KindModule:
    return cast(KindModule, import_module(f"{__name__}.{name}"))
