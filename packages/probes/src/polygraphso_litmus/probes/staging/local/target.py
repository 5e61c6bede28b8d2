"""Staging an entry file or a project folder."""

import os
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.local.project import find_project
from polygraphso_litmus.probes.staging.python.declared import PROJECT_FILES
from polygraphso_litmus.probes.staging.targets import PYTHON_SUFFIXES, entry_suffix
from polygraphso_litmus.probes.staging.untrusted import inside, names_inside


async def stage_local(context: StagingContext, path: Path, build: bool) -> Staged:
    script, given = context.options.entry, path
    if script and _is_file_or_project(path / script):
        path, script = _entry_in(path, script), None
    if not script and all(os.path.isfile(path / name) for name in ("__init__.py", "__main__.py")):
        path /= "__main__.py"
    if _is_python(path):
        from polygraphso_litmus.probes.staging.python.local import stage_python

        manifests = (*PROJECT_FILES, ".venv/pyvenv.cfg", "venv/pyvenv.cfg")
        return await stage_python(context, find_project(context, given, path, manifests, script))
    from polygraphso_litmus.probes.staging.node.local import stage_node

    project = find_project(context, given, path, ["package.json"], script)
    return await stage_node(context, project, build)


def _is_file_or_project(path: Path) -> bool:
    """A console script often shares its name with the folder of its package."""
    manifests = ("package.json", *PROJECT_FILES)
    return os.path.isfile(path) or any(os.path.isfile(path / name) for name in manifests)


def _entry_in(folder: Path, entry: str) -> Path:
    path = inside(folder, entry)
    if path is None or not (path.is_dir() or entry_suffix(path)):
        raise UsageError(f"{entry} is not a server's entry file in {folder}.", "Check --entry.")
    return path


def _is_python(path: Path) -> bool:
    if not path.is_dir():
        return entry_suffix(path) in PYTHON_SUFFIXES
    if os.path.isfile(path / "package.json"):
        return False
    names = names_inside(path, ".")
    if any(name in PROJECT_FILES or name.endswith(PYTHON_SUFFIXES) for name in names):
        return True
    if "SKILL.md" in names:
        raise UsageError(f"{path} is a skill.", "Grade it with polygraphso-litmus-skill.")
    return False
