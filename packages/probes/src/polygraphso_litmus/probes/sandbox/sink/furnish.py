"""Filling the throw-away HOME."""

from collections.abc import Mapping
from pathlib import Path


def furnish(home: str, files: Mapping[str, bytes]) -> None:
    """Paths are relative to `home`; one that ends in a slash is a folder."""
    for name, content in files.items():
        path = Path(home, name)
        if name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
