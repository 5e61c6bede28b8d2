"""Finding the project around an entry file, and the part of the disk that it may see."""

import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge.clients import home_folder
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.staging.context import StagingContext
from polygraphso_litmus.probes.staging.interface import Hint
from polygraphso_litmus.probes.staging.local.secrets import MAX_PROJECT_FILES, files_to_hide
from polygraphso_litmus.probes.staging.python.declared import PROJECT_FILES
from polygraphso_litmus.probes.staging.starts import APP
from polygraphso_litmus.probes.staging.untrusted import file_inside, folders_matching, text_inside

MANIFESTS = {"node": ("package.json",), "python": PROJECT_FILES}
_NEEDS_SDK = {
    "node": re.compile(
        r'"(?:@modelcontextprotocol/s|[^"]{0,80}mcp)[^"]{0,80}": *"(?:[~^>*\d]|lat)'
    ),
    "python": re.compile("mcp"),
}
_PERSONAL_FOLDERS = ("Desktop", "Documents", "Downloads", "Library", ".config", ".local")
_SYSTEM_FOLDERS = ("/etc", "/home", "/mnt", "/opt", "/run", "/tmp", "/usr", "/var", "/var/tmp")
# The secret files that a server is likely to miss.
_SETTINGS = re.compile(r"\.env|credential|\.(?:key|pem)$")
_OUTWARD = re.compile(r"""sys\.path\.(?:insert|append)|["']\.\./""")
_WORKSPACE_SIGNS = {
    "package.json": '"workspaces"',
    "pnpm-workspace.yaml": "packages",
    "pyproject.toml": "[tool.uv.workspace]",
}


class View(Struct, frozen=True):
    mounts: Sequence[Mount]
    path: str  # Of the root, as the target sees it.
    hints: Sequence[Hint]


class Project(Struct, frozen=True):
    root: Path  # What is mounted: the project, or the workspace that it is a member of.
    folder: str  # The project, relative to `root`.
    entry: str | None  # Relative to `root`.
    script: str | None = None  # The bin or console script to start, where there is no `entry`.
    is_shared: bool = False  # `root` holds unrelated things, so only single files are mounted.

    def view(self, context: StagingContext, files: Sequence[str], keep: str | None) -> View:
        """`files` are never hidden. `keep` is the folder of installed packages that it uses."""
        whole, path = context.mount(self.root, APP)
        if context.backend.kind == "host":
            return View([whole], path, [])
        cache = context.settings.cache_dir.resolve()
        found = None if self.is_shared else files_to_hide(self.root, keep, cache)
        if found is None and keep:
            raise UsageError(
                f"{self.root} holds more than {MAX_PROJECT_FILES:,} files.",
                "Move the server to a folder of its own.",
            )
        if found is None:
            hint = f"It sees only its own code in {self.root}. For more, give it its own folder."
            mounts = [Mount(self.root / file, f"{APP}/{file}") for file in files]
            return View(mounts, path, [Hint("files", hint)])
        secrets, unused = found
        hidden = [
            path
            for path in (*secrets, *unused)
            if not any(f"{file}/".startswith(f"{path}/") for file in files)
        ]
        settings = [path for path in secrets if path in hidden and _SETTINGS.search(path)]
        return View([Mount(self.root, APP, hidden=hidden)], path, self._hints(settings))

    def _hints(self, hidden_settings: Sequence[str]) -> list[Hint]:
        hints = []
        if names := ", ".join(hidden_settings[:5]):
            hints.append(f"It sees {names} as empty. Pass settings with --server-env.")
        if self.entry and "/" not in self.entry and _reaches_out(self.root / self.entry):
            hints.append(
                f"It sees nothing above {self.root}. For more, grade the folder above, "
                f"with --entry {self.root.name}/{self.entry}."
            )
        return [Hint("files", text) for text in hints]


def find_project(
    context: StagingContext, given: Path, path: Path, manifests: Sequence[str], script: str | None
) -> Project:
    """The nearest folder with one of `manifests`, within the repository; else the file's own.

    `path` is the target that the user has `given`, or what --entry picks inside it.
    """
    places = _places_above(path if path.is_dir() else path.parent, _shared_folders(context))
    if not places:
        if path.is_dir():
            raise UsageError(f"{path} is not a project folder.", "Give the server's entry file.")
        return Project(path.parent, ".", path.name, is_shared=True)
    with_manifest = next(
        (one for one in places if any(os.path.isfile(one / m) for m in manifests)), None
    )
    # A package's files import each other through the folder that holds the package.
    unpackaged = (one for one in places if not os.path.isfile(one / "__init__.py"))
    project = with_manifest or next(unpackaged, places[0])
    outer = places[places.index(project) + 1 :]
    root = next((one for one in outer if _holds(one, project)), project)
    if given in outer:
        root = min(root, given)  # The outer of the two.
    if not with_manifest and _reaches_out(path) and os.path.exists(places[-1] / ".git"):
        root = places[-1]
    entry = None if path.is_dir() else path.relative_to(root).as_posix()
    return Project(root, project.relative_to(root).as_posix(), entry, script)


def language_of(root: Path, folder: str) -> str | None:
    """With manifests of both languages, the one that names an MCP SDK is the server's."""

    def names_sdk(runtime: str) -> bool:
        texts = [text_inside(root, f"{folder}/{name}") or "" for name in MANIFESTS[runtime]]
        return any(map(_NEEDS_SDK[runtime].search, texts))

    present = [runtime for runtime in MANIFESTS if has_manifest(root, folder, runtime)]
    return max(present, key=names_sdk, default=None)


def has_manifest(root: Path, folder: str, runtime: str) -> bool:
    return any(file_inside(root, f"{folder}/{name}") for name in MANIFESTS[runtime])


def entry_advice(folder: Path) -> str:
    """For a folder with no server of its own."""
    projects = {
        project
        for pattern in ("*", "*/*")
        for name in ("package.json", "pyproject.toml")
        for project in folders_matching(folder, pattern, name)
        if "node_modules" not in project
    }
    advice = "Name the server's file, or its folder in a monorepo, with --entry PATH."
    listed = ", ".join(sorted(projects)[:12])
    return f"{advice} It has projects in {listed}." if listed else advice


def _places_above(start: Path, shared: set[Path]) -> list[Path]:
    """`start` and its parents, up to the repository's root and short of any shared folder."""
    places = []
    for folder in (start, *start.parents):
        if folder in shared or folder == folder.parent:
            break
        places.append(folder)
        if os.path.exists(folder / ".git"):
            break
    return places


def _reaches_out(entry: Path) -> bool:
    """Whether it seems to load code from outside its own folder."""
    return bool(_OUTWARD.search(text_inside(entry.parent, entry.name) or ""))


def _holds(folder: Path, project: Path) -> bool:
    """Whether the project's dependencies are kept in this outer folder."""
    steps = project.relative_to(folder).parts
    if "node_modules" in steps:
        return steps[0] == "node_modules" and "node_modules" not in folder.parts
    is_node = os.path.isfile(project / "package.json")
    if not is_node and not os.path.isfile(project / "pyproject.toml"):
        return False
    return any(
        sign in (text_inside(folder, name) or "")
        for name, sign in _WORKSPACE_SIGNS.items()
        if is_node != (name == "pyproject.toml")
    )


def _shared_folders(context: StagingContext) -> set[Path]:
    homes = {
        home_folder(context.settings.environ, sys.platform).resolve(),
        Path(os.path.expanduser("~")),
    }
    folders = [Path(tempfile.gettempdir()), *map(Path, _SYSTEM_FOLDERS)]
    for home in homes:
        folders += [home, *home.parents, *(home / name for name in _PERSONAL_FOLDERS)]
    return {folder.resolve() for folder in folders}
