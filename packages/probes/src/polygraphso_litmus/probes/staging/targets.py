"""What counts as a target, an entry file or an extra requirement. Nothing here runs a tool."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import ServerRef, parse_server_ref

PYTHON_SUFFIXES = (".py",)
JAVASCRIPT_SUFFIXES = (".js", ".mjs", ".cjs")
TYPESCRIPT_SUFFIXES = (".ts", ".mts", ".cts")
ENTRY_SUFFIXES = PYTHON_SUFFIXES + JAVASCRIPT_SUFFIXES + TYPESCRIPT_SUFFIXES

# npm and uv take anything with such an ending for a file to unpack.
_ARCHIVE = re.compile(r"\.(?:whl|zip|tgz|tar(?:\.\w+)?)(?:$|[\s\[;])", re.IGNORECASE)
_ADDRESS = re.compile(r"[\w-]++(?:(?:\.[\w-]++)+/|[\w.-]*+:\d+(?:/|$))")
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PLAIN_PYTHON_REQUIREMENT = re.compile(
    rf"{_NAME}(?<![._-])(?:(?:[<>=!]=|[<>])[0-9]+(?:\.[0-9]+)*)?"
)
_NPM_REQUIREMENT = re.compile(
    rf"((?:@{_NAME}/)?{_NAME})(?:@([A-Za-z0-9<>=^~*][A-Za-z0-9<>=^~*|.+ -]*))?"
)


def parse_target(target: str, options: RunOptions) -> Path | ServerRef:
    """An existing entry file wins over a ref of the same spelling. Nothing else on disk does."""
    if options.entry is not None:
        _check_entry(options.entry)
    is_path = os.path.exists(target) and (target.endswith(ENTRY_SUFFIXES) or not _is_ref(target))
    parsed = Path(target).resolve() if is_path else _parse_ref(target)
    if isinstance(parsed, Path):
        _check_path(target, parsed, options.entry)
    _check_requirements(parsed, options.requirements)
    return parsed


def entry_suffix(path: Path) -> str | None:
    """The ending of an entry file, or the one that its `#!` line stands for. Else None."""
    if not os.path.isfile(path):
        return None
    if path.suffix in ENTRY_SUFFIXES:
        return path.suffix
    with suppress(OSError), path.open("rb") as file:
        if program := re.match(rb"#!.*\b(python|uv run|node)", file.readline(200)):
            return ".js" if program[1] == b"node" else ".py"
    return None


def npm_requirements(texts: Sequence[str]) -> dict[str, str]:
    """Each `name@range` by name."""
    ranges = {}
    for text in texts:
        match = _NPM_REQUIREMENT.fullmatch(text)
        if not match or _ARCHIVE.search(match[2] or ""):
            raise _bad_requirement(text, "npm", "zod@3")
        ranges[match[1]] = match[2] or "*"
    return ranges


def python_requirements(texts: Sequence[str]) -> list[str]:
    for text in texts:
        if not is_index_requirement(text):
            raise _bad_requirement(text, "Python", "'mcp<2'")
    return sorted({text.strip() for text in texts})


def is_index_requirement(text: str) -> bool:
    """Whether an index can satisfy this Python requirement: it is no option, file or URL."""
    if not text.isprintable() or _ARCHIVE.search(text):
        return False
    if _PLAIN_PYTHON_REQUIREMENT.fullmatch(text):
        return True  # The common forms are spared a slow import.
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return Requirement(text).url is None
    except (InvalidRequirement, RecursionError):
        return False


def _is_ref(target: str) -> bool:
    try:
        parse_server_ref(target)
    except UsageError:
        return False
    return True


def _parse_ref(target: str) -> ServerRef:
    names_registry = target.startswith(("npm/", "pypi/", "github/"))
    if not names_registry and (
        target.endswith(ENTRY_SUFFIXES) or target.startswith((".", "/", "~")) or "\\" in target
    ):
        raise UsageError(f"There is no file or folder {target}.", "Check the path.")
    if _ADDRESS.match(target):
        raise UsageError("A remote server's URL needs its scheme.", "Put https:// before it.")
    ref = parse_server_ref(target)
    if ref.registry == "npm" and ref.owner and not ref.owner.startswith("@"):
        raise UsageError(
            f"{ref.package} is not an npm package name.",
            f"Write npm/@{ref.package} for a scoped package, "
            f"or github/{ref.package} for a repository.",
        )
    if ref.registry == "pypi" and ref.owner:
        raise UsageError("A PyPI package has no owner in its name.", f"Write pypi/{ref.name}.")
    if ref.registry == "github" and ref.package.startswith("@"):
        raise UsageError(
            "A GitHub owner does not start with @.", f"Write github/{ref.package[1:]}."
        )
    if ref.registry != "github" and any(map(_ARCHIVE.search, (ref.name, ref.version or ""))):
        raise UsageError(f"{ref} names an archive.", "Name the package and a published version.")
    return ref


def _check_path(target: str, path: Path, entry: str | None) -> None:
    if not os.access(path, os.R_OK):
        raise UsageError(f"Cannot read {target}.", "Check its permissions.")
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
            f"Give a project folder or a file ending in {', '.join(ENTRY_SUFFIXES)}. "
            "To check a saved tool list, use `scan`.",
        )


def _check_entry(entry: str) -> None:
    outside = entry.startswith("/") or ".." in entry.split("/")
    if outside or not entry.isprintable() or not re.fullmatch(r"[^\s\\:]{1,512}", entry):
        raise UsageError(
            f"--entry {entry!r} is not a path inside the package.",
            "Write a relative path such as dist/index.js, without .., spaces or backslashes.",
        )


def _check_requirements(target: Path | ServerRef, texts: Sequence[str]) -> None:
    kind = entry_suffix(target) if isinstance(target, Path) else target.registry
    if kind in ("npm", *JAVASCRIPT_SUFFIXES, *TYPESCRIPT_SUFFIXES):
        npm_requirements(texts)
    elif kind in ("pypi", *PYTHON_SUFFIXES):
        python_requirements(texts)
    else:  # The language is not known yet.
        npm_requirements([text for text in texts if not is_index_requirement(text)])


def _bad_requirement(text: str, language: str, example: str) -> UsageError:
    return UsageError(
        f"--with {text!r} is not a package name with an optional version, as {language} writes it.",
        f"Write it like --with {example}. Options, paths and URLs are not accepted.",
    )
