"""What package.json files and a node_modules folder say."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.probes.staging.entry_files import JAVASCRIPT_SUFFIXES, TYPESCRIPT_SUFFIXES
from polygraphso_litmus.probes.staging.fields import string_table, strings, table
from polygraphso_litmus.probes.staging.interface import NEWER_NODE, Dependency, Hint
from polygraphso_litmus.probes.staging.starts import Start, best_first
from polygraphso_litmus.probes.staging.untrusted import (
    file_inside,
    inside,
    json_inside,
    names_inside,
)
from polygraphso_litmus.probes.staging.versions import version_numbers

_MOST_BINS = 100
_PACKAGE_NAME = re.compile(r"(?:@\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
LONGEST_NAME = 214  # As npm has it.
_NEEDED_FIELDS = ("dependencies", "optionalDependencies", "peerDependencies")
_STARTED_FILE = re.compile(r"\b(?:node|tsx|ts-node) (?:-\S+ )*([\w./-]+\.[cm]?[jt]s)\b")
_OUTPUT_FOLDER = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:src/)?")


def declared_egress(manifest: JsonObject) -> list[str]:
    return strings(table(manifest, "polygraph").get("egress"))


def name_parts(name: str) -> list[str]:
    """A package's scope, if it has one, and its name."""
    return re.findall(r"[^@/]+", name[:LONGEST_NAME])


def dependency_names(root: Path, package: str) -> list[str]:
    """One from each scope, as a scope can have a registry of its own."""
    manifest = json_inside(root, f"{package}/package.json")
    names = [*table(manifest, "devDependencies"), *table(manifest, "dependencies")]
    by_scope = {name.rpartition("/")[0]: name for name in names if _PACKAGE_NAME.fullmatch(name)}
    return list(by_scope.values())


def starts_of(
    root: Path, package: str, chosen: str | None = None, *, or_source: bool = False
) -> list[Start]:
    """The `chosen` file or bin, else all bins, else the main file or what `npm start` runs.

    `or_source` accepts the TypeScript behind a file that is not built.
    """
    manifest = json_inside(root, f"{package}/package.json")
    name = str(manifest.get("name", "")).rpartition("/")[2]
    bins = string_table(manifest, "bin") or string_table({name: manifest.get("bin")})
    started = _STARTED_FILE.findall(string_table(manifest, "scripts").get("start", "")[:500])
    mains = [*strings([manifest.get("main")]), *started, "index.js"]
    if or_source:
        mains += ["server.js", "src/index.js", "src/server.js", "index.mjs", "server.mjs"]
    choices = [bins, *({name: main} for main in mains)]
    for paths in [{name: bins.get(chosen, chosen)}] if chosen else choices:
        files = {
            key: _locate(root, package, path, or_source)
            for key, path in islice(paths.items(), _MOST_BINS)
        }
        if starts := {key: start_of(root, file) for key, file in files.items() if file}:
            return best_first(starts, name)
    return []


def start_of(root: Path, file: str) -> Start:
    """A bin may also be a shell script or a native program."""
    if file.endswith(JAVASCRIPT_SUFFIXES + TYPESCRIPT_SUFFIXES):
        return Start("script", file)
    with (root / file).open("rb") as opened:
        head = opened.readline(200)
    foreign = head.startswith((b"\x7fELF", b"#!")) and b"node" not in head
    return Start("program" if foreign else "script", file)


def installed_in(root: Path, *projects: str) -> tuple[list[Dependency], list[str]]:
    """Every installed package, and the folders of those that have install scripts."""
    found, unbuilt = set(), []
    for folder in _package_folders(root, projects or (".",)):
        manifest = json_inside(root, folder / "package.json")
        name, version = manifest.get("name"), manifest.get("version")
        if not (isinstance(name, str) and isinstance(version, str)):
            continue
        found.add(Dependency("npm", name[:LONGEST_NAME], version[:256]))
        scripts = string_table(manifest, "scripts")
        if scripts.keys() & INSTALL_SCRIPTS or file_inside(root, folder / "binding.gyp"):
            unbuilt.append(folder.as_posix())
    return sorted(found), unbuilt


def needed_among(root: Path, project: str, wanted: Iterable[str], folders: list[str]) -> list[str]:
    """The `folders` that `wanted` depend on, which leaves out a project's development tools."""
    if not folders:
        return []
    own = json_inside(root, f"{project}/package.json")
    needs: dict[str, set[str]] = {}
    for folder in _package_folders(root, (project, ".")):
        manifest = json_inside(root, folder / "package.json")
        names = (name for field in _NEEDED_FIELDS for name in table(manifest, field))
        needs.setdefault(_name_of(folder.as_posix(), manifest), set()).update(names)
    pending, needed = [*wanted, *table(own, "optionalDependencies")], set()
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            pending += needs.get(name, ())
    return [
        one for one in folders if _name_of(one, json_inside(root, f"{one}/package.json")) in needed
    ]


def _name_of(folder: str, manifest: JsonObject) -> str:
    """The name that it is installed under, which an alias makes differ from its own."""
    _, is_installed, name = folder.rpartition("node_modules/")
    return name if is_installed else str(manifest.get("name"))


def engine_hints(manifest: JsonObject, node_version: str) -> list[Hint]:
    """Many packages run on an older Node than they ask for, so this is no reason to refuse."""
    wanted = string_table(manifest, "engines").get("node", "")[:200]
    floors = [version_numbers(choice.lstrip(" >=^~")) for choice in wanted.split("||")]
    if version_numbers(node_version) >= min(floors):
        return []
    mismatch = f"It asks for Node {wanted}, and this is Node {node_version}."
    return [Hint("runtime", f"{mismatch} {NEWER_NODE}")]


def _locate(root: Path, package: str, path: str, or_source: bool) -> str | None:
    candidates = [path, f"{path}.js", f"{path}/index.js"]
    if or_source:
        source = re.sub(r"\.([cm]?)js$", r".\1ts", path)
        candidates += [source, _OUTPUT_FOLDER.sub("src/", source), _OUTPUT_FOLDER.sub("", source)]
    return next(filter(None, (file_inside(root, f"{package}/{one}") for one in candidates)), None)


def _package_folders(root: Path, projects: tuple[str, ...]) -> Iterator[Path]:
    """Relative to `root`. Covers npm's nested layout and pnpm's linked one."""
    real_root = root.resolve()
    pending, seen = [Path(project, "node_modules") for project in projects], set()
    while pending:
        folder = pending.pop()
        for name in names_inside(root, folder):
            real = inside(root, folder / name)
            if real is None or real in seen or (name.startswith(".") and name != ".pnpm"):
                continue
            seen.add(real)
            if name == ".pnpm" or (name.startswith("@") and folder.name != ".pnpm"):
                pending.append(folder / name)
            else:
                yield real.relative_to(real_root)
                pending.append(real.relative_to(real_root) / "node_modules")
