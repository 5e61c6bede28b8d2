"""What may be asked of a registry: a name and a version, never an option, a file or a URL."""

import re
from collections.abc import Sequence

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.options import RunOptions
from polygraphso_litmus.core.refs import ServerRef

# npm and uv take anything with such an ending for a file to unpack.
_ARCHIVE = re.compile(r"\.(?:whl|zip|tgz|tar(?:\.\w+)?)(?:$|[\s\[;])", re.IGNORECASE)
_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_PLAIN_PYTHON_REQUIREMENT = re.compile(
    rf"{_NAME}(?<![._-])(?:(?:[<>=!]=|[<>])[0-9]+(?:\.[0-9]+)*)?"
)
_NPM_REQUIREMENT = re.compile(
    rf"((?:@{_NAME}/)?{_NAME})(?:@([A-Za-z0-9<>=^~*][A-Za-z0-9<>=^~*|.+ -]*))?"
)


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


def check_either_language(texts: Sequence[str]) -> None:
    npm_requirements([text for text in texts if not is_index_requirement(text)])


def refuse_entry(target: str, options: RunOptions) -> None:
    if options.entry is not None:
        raise UsageError(f"{target} says for itself what to start.", "Leave --entry out.")


def refuse_requirements(target: str, options: RunOptions) -> None:
    if options.requirements:
        raise UsageError(f"No package can be added to {target}.", "Leave --with out.")


def refuse_archive(ref: ServerRef) -> None:
    if any(map(_ARCHIVE.search, (ref.name, ref.version or ""))):
        raise UsageError(f"{ref} names an archive.", "Name the package and a published version.")


def _bad_requirement(text: str, language: str, example: str) -> UsageError:
    return UsageError(
        f"--with {text!r} is not a package name with an optional version, as {language} writes it.",
        f"Write it like --with {example}. Options, paths and URLs are not accepted.",
    )
