"""Starting a Python project from its source tree, without building it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from polygraphso_litmus.probes.staging.fields import string_table, strings, table, tables
from polygraphso_litmus.probes.staging.python.declared import project_table, read_toml
from polygraphso_litmus.probes.staging.python.imports import defines_server, server_object
from polygraphso_litmus.probes.staging.python.installed import EGRESS_GROUP, function_starts
from polygraphso_litmus.probes.staging.starts import Start, best_first, unique
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    folders_matching,
    inside,
    names_inside,
    text_inside,
)

_MAIN_FILES = ("main.py", "server.py", "__main__.py", "app.py", "run.py")
_MOST_CANDIDATES = 200


def import_roots(root: Path, projects: Sequence[str], entry: str | None) -> list[str]:
    """The folders that an editable install would put on the path."""
    folders = [
        str(PurePosixPath(project, folder))
        for project in projects
        for folder in (*_configured_roots(root, project), "src", ".")
    ]
    if entry:
        folders += [str(package_parent(root, entry))]
    found = filter(None, (inside(root, folder) for folder in folders))
    return unique(folder.relative_to(root.resolve()).as_posix() for folder in found)


def _configured_roots(root: Path, project: str) -> list[str]:
    """Each build back end has its own way to say where the packages are."""
    tool = table(read_toml(root, f"{project}/pyproject.toml"), "tool")
    found = []
    for hatch in (table(tool, "hatch", "build", "targets", "wheel"), table(tool, "hatch", "build")):
        found += strings(hatch.get("dev-mode-dirs")) + strings(hatch.get("sources"))
        found += [source for source, to in string_table(hatch, "sources").items() if not to]
        found += [str(PurePosixPath(package).parent) for package in strings(hatch.get("packages"))]
    found += strings(table(tool, "setuptools", "packages", "find").get("where"))
    single = [
        table(tool, "setuptools", "package-dir").get(""),
        table(tool, "uv", "build-backend").get("module-root"),
        table(tool, "pdm", "build").get("package-dir"),
        *(package.get("from") for package in tables(table(tool, "poetry").get("packages"))),
    ]
    return (found + strings(single))[:_MOST_CANDIDATES]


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
    """A file with a usual name, else one that defines a server, else a package's __main__."""

    def existing(paths: Iterable[str]) -> list[str]:
        return list(filter(None, (file_inside(root, f"{project}/{path}") for path in paths)))

    def text(file: str) -> str:
        return text_inside(root, file) or ""

    usual = existing(f"{folder}{name}" for folder in ("", "src/") for name in _MAIN_FILES)
    # `uv init` leaves a main.py that only says hello.
    if meant := next((file for file in usual if "Hello from" not in text(file)), None):
        return next((file for file in usual if "mcp" in text(file)), meant)
    names = [name for name in names_inside(root, project) if name.endswith(".py")]
    servers = [file for file in existing(names[:_MOST_CANDIDATES]) if defines_server(text(file))]
    mains = [
        f"{package}/__main__.py"
        for pattern in ("src/*", "*")
        for package in folders_matching(root, f"{project}/{pattern}", "__main__.py")
    ]
    return next(iter([*servers, *mains, *usual]), None)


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
