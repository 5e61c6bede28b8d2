"""What a Python entry file imports, found by reading it and the modules beside it."""

import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from msgspec import Struct

from polygraphso_litmus.probes.staging.known_imports import PYTHON_PACKAGE_OF
from polygraphso_litmus.probes.staging.starts import unique
from polygraphso_litmus.probes.staging.untrusted import file_inside, text_inside

_MOST_FILES = 300
# Reading lines is many times faster than parsing, and works for any version of the syntax.
_IMPORT = re.compile(
    r"(?m)(?:^|[;:])[ \t]*+(?:from[ \t]++([\w.]{1,200})[ \t]++import\b[ \t(]*([\w, \t]{0,500})"
    r"|import[ \t]++([\w., \t]{1,200}+)(?=[;#\r\n]|\Z))"
)
_SDK_1_ONLY = re.compile(r"mcp\.server\.fastmcp|@\w+\.list_tools\(")
_UNINDENTED_IMPORT = re.compile(r"(?m)^(?:from|import)[ \t]++(\w+)")


class Imports(Struct):
    files: list[str] = []  # The entry file and the local modules that it leads to.
    foreign: set[str] = set()  # Top-level modules that are neither local nor standard.
    needed: set[str] = set()  # Those of them that are imported unconditionally.
    dynamic: bool = False  # There may be more.

    def needs_nothing(self, has_declared: bool) -> bool:
        """An import can be missed, so declared requirements are skipped only for a single file."""
        return not (self.foreign or self.dynamic or (has_declared and len(self.files) > 1))


def imports_of(root: Path, entry: str, search: Sequence[str]) -> Imports:
    """`search` lists the folders, within `root`, that absolute imports are looked up in."""
    packages = (f"{folder}/__init__.py" for folder in PurePosixPath(entry).parents)
    found = Imports(unique([entry, *filter(None, (file_inside(root, one) for one in packages))]))
    for file in found.files:
        source = text_inside(root, file) or ""
        found.dynamic |= bool(re.search(r"import_module|__import__|runpy|sys\.executable", source))
        unindented = set(_UNINDENTED_IMPORT.findall(source))
        for module, names in _imported(source):
            name = module.lstrip(".")
            if (top := module.partition(".")[0]) in sys.stdlib_module_names:
                continue
            here = str(PurePosixPath(file).parent) + "/.." * (len(module) - len(name) - 1)
            local = list(_module_files(root, search if top else [here], name, names))
            found.files += [one for one in unique(local) if one not in found.files]
            if top and not local:
                found.foreign.add(top)
                found.needed |= {top} & unindented
        if len(found.files) > _MOST_FILES:
            found.dynamic = True
            break
    return found


def implied_requirements(root: Path, imports: Imports) -> list[str]:
    """The SDK that the code imports, and the well-known packages that it cannot start without."""
    sdks = imports.foreign & {"fastmcp", "mcp"}
    known = {PYTHON_PACKAGE_OF[name] for name in imports.needed - sdks if name in PYTHON_PACKAGE_OF}
    if "fastmcp" in sdks:
        known.add("fastmcp")
    elif sdks:
        is_old = any(_SDK_1_ONLY.search(text_inside(root, file) or "") for file in imports.files)
        known.add("mcp<2" if is_old else "mcp")
    return sorted(known)


def defines_server(source: str) -> bool:
    return bool(re.search(r"\b(?:FastMCP|MCPServer|stdio_server)\(", source))


def server_object(source: str) -> str | None:
    """The server that a file defines for `mcp run` to start, where it does not start it itself."""
    if "__main__" in source or re.search(r"\.run\w*\(\s*(?:\)|transport|['\"])", source):
        return None
    match = re.search(r"(?m)^(\w+)(?: *:[^=\n]*)? *= *(?:FastMCP|MCPServer)\(", source)
    return match[1] if match else None


def _imported(source: str) -> Iterator[tuple[str, list[str]]]:
    for origin, names, modules in _IMPORT.findall(source):
        listed = [item.split() for item in (names or modules).split(",") if item.strip()]
        if origin:
            yield origin, [words[0] for words in listed]
        else:
            yield from ((words[0], []) for words in listed if words[1:2] in ([], ["as"]))


def _module_files(
    root: Path, search: Sequence[str], module: str, names: list[str]
) -> Iterator[str]:
    parts = [part for part in module.split(".") if part]
    paths = [parts[:length] for length in range(1, len(parts) + 1)]
    for folder in search:
        for path in (*paths, *([*parts, name] for name in names)):
            stem = "/".join([folder, *path])
            candidates = (f"{stem}.py", f"{stem}/__init__.py")
            yield from filter(None, (file_inside(root, one) for one in candidates))
