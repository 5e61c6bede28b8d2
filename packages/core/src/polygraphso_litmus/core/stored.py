"""The version rule for stored bundles: minor versions only add fields."""

from typing import Any

from polygraphso_litmus.core.errors import UsageError


def require_readable(data: Any, ours: str, source: str) -> None:
    """Refuse a bundle whose major schema version is newer than `ours`."""
    theirs = data.get("schemaVersion") if isinstance(data, dict) else None
    major = theirs.partition(".")[0][:9] if isinstance(theirs, str) else ""
    if major.isascii() and major.isdigit() and int(major) > max(int(ours.partition(".")[0]), 1):
        raise UsageError(
            f"{source} has schema version {major}, which is newer than this release reads.",
            "Upgrade polygraphso-litmus.",
        )
