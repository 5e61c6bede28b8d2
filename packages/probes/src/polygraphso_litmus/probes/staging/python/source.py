"""Starting a Python project from its source tree, without building it."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from polygraphso_litmus.probes.staging.launch import Start, best_first, unique
from polygraphso_litmus.probes.staging.python.declared import project_table
from polygraphso_litmus.probes.staging.python.imports import server_object
from polygraphso_litmus.probes.staging.python.installed import EGRESS_GROUP, function_starts
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    inside,
    string_table,
    table,
    text_inside,
)

_MAIN_FILES = ("main.py", "server.py", "__main__.py", "app.py", "run.py")


def import_roots(root: Path, projects: Sequence[str], entry: str | None) -> list[str]:
    """The folders that an editable install would put on the path."""
    folders = [str(PurePosixPath(project, sub)) for project in projects for sub in ("src", ".")]
    if entry:
        folders += [str(package_parent(root, entry))]
    return unique(folder for folder in folders if inside(root, folder))


def package_parent(root: Path, file: str) -> PurePosixPath:
    """The nearest folder above `file` that is not itself a package."""
    parents = PurePosixPath(file).parents
    return next(
        (one for one in parents if not file_inside(root, f"{one}/__init__.py")), parents[-1]
    )


def file_start(root: Path, file: str) -> Start:
    source = text_inside(root, file) or ""
    path = PurePosixPath(file).relative_to(package_parent(root, file)).with_suffix("")
    module = ".".join(path.parts)
    if app := server_object(source):
        return Start("app", f"{module}:{app}")
    imports_package = rf"(?m)^[ \t]*(?:from|import)[ \t]+(?:\.|{re.escape(path.parts[0])}\b)"
    if len(path.parts) > 1 and re.search(imports_package, source):
        return Start("module", module)
    return Start("script", file)


def script_starts(root: Path, project: str, chosen: str | None) -> list[Start]:
    metadata = project_table(root, project)
    scripts = function_starts(string_table(metadata, "scripts").items())
    if chosen:
        return [scripts[chosen]] if chosen in scripts else []
    return best_first(scripts, str(metadata.get("name", "")))


def main_file(root: Path, project: str) -> str | None:
    paths = (f"{project}/{folder}{name}" for folder in ("", "src/") for name in _MAIN_FILES)
    files = [file for path in paths if (file := file_inside(root, path))]
    # `uv init` leaves a main.py that only says hello.
    return min(files, key=lambda file: "mcp" not in (text_inside(root, file) or ""), default=None)


def declared_egress(root: Path, project: str) -> list[str]:
    return list(table(project_table(root, project), "entry-points", EGRESS_GROUP))


def project_identity(root: Path, project: str) -> tuple[str, str] | None:
    metadata = string_table(project_table(root, project))
    name, version = metadata.get("name", ""), metadata.get("version", "0")
    is_plain = re.fullmatch(r"\w[\w.-]{0,99} \w[\w.!+]{0,99}", f"{name} {version}", re.ASCII)
    return (name, version) if is_plain else None


def record_as_installed(site: Path, name: str, version: str) -> None:
    """Many servers ask importlib.metadata for their own version as they start."""
    folder = site / f"{re.sub(r'[-.]', '_', name)}-{version}.dist-info"
    if not folder.exists():
        folder.mkdir()
        (folder / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        )
