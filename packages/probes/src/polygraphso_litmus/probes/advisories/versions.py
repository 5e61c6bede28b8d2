"""Ordering versions as npm (SemVer) and PyPI (PEP 440) do."""

import re
from typing import Any

from packaging.version import Version

_SEMVER = re.compile(
    r"v?([0-9]{1,20})(?:\.([0-9]{1,20}))?(?:\.([0-9]{1,20}))?(?:-([0-9A-Za-z.-]{1,200}))?(?:\+.*)?"
)

VersionKey = tuple[Any, ...]


def version_key(ecosystem: str, version: str) -> VersionKey | None:
    """A sort key among one ecosystem's versions, or None for text that is not a version."""
    if ecosystem == "PyPI":
        try:
            return (Version(version),)
        except ValueError:
            return None
    match = _SEMVER.fullmatch(version)
    if not match:
        return None
    release = tuple(int(part or 0) for part in match.groups()[:3])
    if not match[4]:
        return (release, 1)
    labels = [(0, int(part)) if part.isdigit() else (1, part) for part in match[4].split(".")]
    return (release, 0, labels)
