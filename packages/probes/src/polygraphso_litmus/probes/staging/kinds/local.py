"""Staging an entry file or a project folder."""

import os
import re
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import TARGET_FORMS
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.entry_files import (
    ENTRY_SUFFIXES,
    PYTHON_SUFFIXES,
    TARGET_SUFFIXES,
    entry_suffix,
)
from polygraphso_litmus.probes.staging.interface import Staged
from polygraphso_litmus.probes.staging.local.project import find_project, language_of
from polygraphso_litmus.probes.staging.python.declared import PROJECT_FILES
from polygraphso_litmus.probes.staging.requirements import (
    check_either_language,
    npm_requirements,
    python_requirements,
)
from polygraphso_litmus.probes.staging.untrusted import inside, names_inside

_ADDRESS = re.compile(r"[\w-]++(?:(?:\.[\w-]++)+/|[\w.-]*+:\d+(?:/|$))")


def check(target: str, options: RunOptions) -> None:
    if not os.path.exists(target):
        if target.endswith(TARGET_SUFFIXES) or target.startswith((".", "/", "~")) or "\\" in target:
            raise UsageError(f"There is no file or folder {target}.", "Check the path.")
        if _ADDRESS.match(target):
            raise UsageError("A remote server's URL needs its scheme.", "Put https:// before it.")
        raise UsageError(f"{target!r} is not a server ref.", f"Write {TARGET_FORMS}.")
    path = Path(target).resolve()
    _check_path(target, path, options.entry)
    if path.is_dir():
        check_either_language(options.requirements)
    else:
        (python_requirements if _is_python(path) else npm_requirements)(options.requirements)


async def stage(context: StagingContext, target: str) -> Staged:
    script, given = context.options.entry, Path(target).resolve()
    path = given
    if script and _is_file_or_project(path / script):
        path, script = _entry_in(path, script), None
    if not script and all(os.path.isfile(path / name) for name in ("__init__.py", "__main__.py")):
        path /= "__main__.py"
    if _is_python(path):
        from polygraphso_litmus.probes.staging.python.local import stage_python

        manifests = (*PROJECT_FILES, ".venv/pyvenv.cfg", "venv/pyvenv.cfg")
        return await stage_python(context, find_project(context, given, path, manifests, script))
    from polygraphso_litmus.probes.staging.node.local import stage_node

    return await stage_node(context, find_project(context, given, path, ["package.json"], script))


def _check_path(target: str, path: Path, entry: str | None) -> None:
    if path.is_dir():
        # A bare word may be the name of a bin or a console script.
        is_file_name = entry is not None and ("/" in entry or entry.endswith(ENTRY_SUFFIXES))
        if is_file_name and not os.path.exists(f"{path}/{entry}"):
            raise UsageError(f"There is no {entry} in {target}.", "Check --entry.")
    elif entry is not None:
        raise UsageError(
            f"--entry picks a file inside a package or folder, but {target} is a file.",
            "Leave --entry out.",
        )
    elif not entry_suffix(path):
        raise UsageError(
            f"{target} is not a server's entry file.",
            f"Give {TARGET_FORMS}. To check a saved tool list, use `scan`.",
        )


def _is_file_or_project(path: Path) -> bool:
    """A console script often shares its name with the folder of its package."""
    return os.path.isfile(path) or bool(language_of(path, "."))


def _entry_in(folder: Path, entry: str) -> Path:
    path = inside(folder, entry)
    if path is None or not (path.is_dir() or entry_suffix(path)):
        raise UsageError(f"{entry} is not a server's entry file in {folder}.", "Check --entry.")
    return path


def _is_python(path: Path) -> bool:
    if not path.is_dir():
        return entry_suffix(path) in PYTHON_SUFFIXES
    if language := language_of(path, "."):
        return language == "python"
    names = names_inside(path, ".")
    if any(name.endswith(PYTHON_SUFFIXES) for name in names):
        return True
    if "SKILL.md" in names:
        raise UsageError(f"{path} is a skill.", "Grade it with polygraphso-litmus-skill.")
    return False
