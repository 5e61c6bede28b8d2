"""The dependencies that a Python project or script declares, read without running anything."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from msgspec import Struct

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import JsonObject
from polygraphso_litmus.core.refs import pypi_name
from polygraphso_litmus.probes.staging.fields import string_table, strings, table, tables
from polygraphso_litmus.probes.staging.python.installed import name_in
from polygraphso_litmus.probes.staging.untrusted import file_inside, folders_matching, text_inside

PROJECT_FILES = ("pyproject.toml", "requirements.txt", "setup.py", "setup.cfg", "Pipfile")
_LOCK_FILES = ("uv.lock", "poetry.lock", "pdm.lock")
_SCRIPT_BLOCK = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?: .*)?\n)*?)# ///[ \t]*$")
_MOST_REQUIREMENT_FILES = 50
_LONGEST_BLOCK = 2**16


class Declared(Struct):
    requirements: list[str] = []
    pins: list[str] = []  # Constraints: they install nothing by themselves.
    folders: list[str] = []  # Other projects in the same tree that it depends on.
    python: str | None = None  # Such as ">=3.12".


def read_toml(root: Path, path: str) -> JsonObject:
    return _parse_toml(text_inside(root, path) or "", PurePosixPath(path).name)


def declared_by_script(source: str) -> Declared | None:
    """The inline metadata of PEP 723."""
    block = _SCRIPT_BLOCK.search(_from(source, "# /// script"))
    if block is None:
        return None
    metadata = _parse_toml(re.sub(r"(?m)^# ?", "", block[1]), "The `# /// script` block")
    python = string_table(metadata).get("requires-python")
    return Declared(strings(metadata.get("dependencies")), python=python)


def declared_by_project(root: Path, project: str) -> Declared:
    """`project` is a folder within `root`. A lock file may be in any folder between them."""
    declared = Declared(python=string_table(project_table(root, project)).get("requires-python"))
    pending = [project]
    while pending:
        folder = pending.pop()
        own = _own_requirements(root, folder, declared)
        siblings = _local_sources(root, folder)
        declared.requirements += [text for text in own if name_in(text) not in siblings]
        for sibling in filter(None, (siblings.get(name_in(text)) for text in own)):
            if sibling not in (project, *declared.folders):
                declared.folders.append(sibling)
                pending.append(sibling)
    declared.pins += _locked_versions(root, project)
    return declared


def project_table(root: Path, project: str) -> JsonObject:
    """The [project] table, with Poetry's older spelling filled in."""
    data = read_toml(root, f"{project}/pyproject.toml")
    poetry = table(data, "tool", "poetry")
    older = {key: poetry[key] for key in ("name", "version", "scripts") if key in poetry}
    return older | {"entry-points": table(poetry, "plugins")} | table(data, "project")


def _own_requirements(root: Path, folder: str, declared: Declared) -> list[str]:
    data = read_toml(root, f"{folder}/pyproject.toml")
    found = strings(table(data, "project").get("dependencies"))
    found += _from_table(table(data, "tool", "poetry", "dependencies")) if not found else []
    found += _from_requirement_files(root, f"{folder}/requirements.txt", declared)
    return (
        found
        or _from_table(table(read_toml(root, f"{folder}/Pipfile"), "packages"))
        or _from_setuptools(root, folder)
    )


def _from_requirement_files(root: Path, first: str, declared: Declared) -> list[str]:
    """Index options are left out: only the user's own settings choose a registry."""
    found: list[str] = []
    pending, seen = [(first, found)], set[str]()
    while pending and len(seen) < _MOST_REQUIREMENT_FILES:
        path, into = pending.pop()
        if (file := file_inside(root, path)) is None or file in seen:
            continue
        seen.add(file)
        text = re.sub(r"\\\r?\n", " ", text_inside(root, file) or "")
        for raw in text.splitlines():
            line = re.split(r"(?:^|\s)#|\s--hash", raw, maxsplit=1)[0].strip()
            if nested := re.match(r"(-r|--requirement|-c|--constraint)[\s=]*(.+)", line):
                is_constraint = nested[1] in ("-c", "--constraint")
                path = f"{PurePosixPath(file).parent}/{nested[2]}"
                pending.append((path, declared.pins if is_constraint else into))
            elif line and not line.startswith(("-", ".")):
                into.append(" ".join(line.split()))
    return found


def _from_table(dependencies: JsonObject) -> list[str]:
    """Poetry's and Pipenv's form: `name = "^1.2"` or `name = {version = ..., extras = [...]}`."""
    found = []
    for name, value in dependencies.items():
        details = {"version": value} if isinstance(value, str) else table(value)
        if name != "python" and not details.get("optional"):
            extras = ",".join(strings(details.get("extras")))
            bounds = ",".join(_bounds(string_table(details).get("version", "*")))
            found.append(f"{name}[{extras}]{bounds}" if extras else name + bounds)
    return found


def _bounds(constraint: str) -> Iterator[str]:
    if "|" in constraint:
        return
    for operator, version in re.findall(r"([<>=!~^]*)\s*(\d[\w.*]*)", constraint[:200]):
        if operator not in ("^", "~"):
            yield f"{operator if len(operator) == 2 or operator in ('<', '>') else '=='}{version}"
            continue
        numbers = [int(number) for number in re.findall(r"\d+", version)[:3]]
        fixed = next((at for at, number in enumerate(numbers) if number), len(numbers) - 1)
        fixed = fixed if operator == "^" else min(1, len(numbers) - 1)
        yield f">={version}"
        yield "<" + ".".join(map(str, [*numbers[:fixed], numbers[fixed] + 1]))


def _from_setuptools(root: Path, folder: str) -> list[str]:
    """Only a literal list can be read without running setup.py."""
    config = _from(text_inside(root, f"{folder}/setup.cfg"), "install_requires")
    if listed := re.search(r"(?m)^install_requires\s*=(.*(?:\n[ \t]+.+)*)", config):
        return [line for raw in listed[1].splitlines() if (line := raw.partition("#")[0].strip())]
    script = _from(text_inside(root, f"{folder}/setup.py"), "install_requires")
    quoted = r""""[^"\n]*"|'[^'\n]*'"""
    listed = re.search(rf"install_requires\s*=\s*\[((?>\s|,|#.*\n|{quoted})*+)\]", script)
    items = re.findall(rf"#.*|({quoted})", listed[1]) if listed else []
    return [item[1:-1] for item in items if item]


def _local_sources(root: Path, folder: str) -> dict[str, str]:
    """Packages that uv or Poetry takes from this tree, and that must not come from an index."""
    found = {}
    for place in reversed((PurePosixPath(folder), *PurePosixPath(folder).parents)):
        tool = table(read_toml(root, f"{place}/pyproject.toml"), "tool")
        for pattern in strings(table(tool, "uv", "workspace").get("members")):
            for member in folders_matching(root, f"{place}/{pattern}", "pyproject.toml"):
                found[pypi_name(str(project_table(root, member).get("name")))] = member
        sources = table(tool, "poetry", "dependencies") | table(tool, "uv", "sources")
        for name, source in sources.items():
            if path := string_table(source).get("path"):
                members = folders_matching(root, f"{place}/{path}", "pyproject.toml")
                found |= {pypi_name(name): member for member in members}
    return found


def _locked_versions(root: Path, project: str) -> list[str]:
    places = (PurePosixPath(project), *PurePosixPath(project).parents)
    locks = (file_inside(root, f"{place}/{name}") for place in places for name in _LOCK_FILES)
    lock = next(filter(None, locks), None)
    packages = tables(read_toml(root, lock).get("package")) if lock else []
    by_name: dict[str, list[JsonObject]] = {}
    for package in packages:
        source = table(package, "source")
        if {"name", "version"} <= package.keys() and (not source or "registry" in source):
            by_name.setdefault(str(package["name"]), []).append(package)
    own_name = pypi_name(str(project_table(root, project).get("name")))
    is_beside = lock is not None and PurePosixPath(lock).parent == PurePosixPath(project)
    if not is_beside and all(package.get("name") != own_name for package in packages):
        return []  # It belongs to an outer project of which this one is no member.
    pins = []
    for name, versions in by_name.items():
        for package in versions:
            markers = " or ".join(f"({one})" for one in strings(package.get("resolution-markers")))
            if len(versions) == 1:
                pins.append(f"{name}=={package['version']}")
            elif markers:
                pins.append(f"{name}=={package['version']}; {markers}")
    return pins


def _from(text: str | None, opening: str) -> str:
    """A bounded piece that starts at `opening`, so that no pattern takes long on hostile text."""
    _, found, rest = (text or "").partition(opening)
    return (found + rest[:_LONGEST_BLOCK]).replace("\r\n", "\n")


def _parse_toml(text: str, what: str) -> JsonObject:
    if not text:
        return {}
    import tomllib

    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        advice = "Fix it, or tell its author."
        raise StagingError(f"{what} is not valid TOML: {error}.", advice) from None
