"""The version rule for stored files: a newer format is refused, never half read."""

from typing import Any

from polygraphso_litmus.core.errors import UsageError


def require_readable(data: Any, ours: str, source: str) -> None:
    """For bundles, whose minor versions only add fields."""
    theirs = data.get("schemaVersion") if isinstance(data, dict) else None
    major = theirs.partition(".")[0][:9] if isinstance(theirs, str) else ""
    if major.isascii() and major.isdigit() and int(major) > max(int(ours.partition(".")[0]), 1):
        raise _too_new(source, int(major))


def require_known_version(data: Any, key: str, ours: int, source: object) -> None:
    """For the formats that count their versions in one number."""
    theirs = data.get(key) if isinstance(data, dict) else None
    if isinstance(theirs, int) and theirs > ours:
        raise _too_new(source, theirs)


def _too_new(source: object, version: int) -> UsageError:
    return UsageError(
        f"{source} has format version {version}, which is newer than this release reads.",
        "Upgrade polygraphso-litmus.",
    )
