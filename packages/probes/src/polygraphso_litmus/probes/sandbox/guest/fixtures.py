"""Filling the throw-away HOME."""

import os
from collections.abc import Mapping


def write_fixtures(home: str, files: Mapping[str, bytes]) -> None:
    """Paths are relative to `home`; one that ends in a slash is a folder."""
    for name, content in files.items():
        path = os.path.join(home, name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        if not name.endswith("/"):
            with open(path, "wb") as file:
                file.write(content)
