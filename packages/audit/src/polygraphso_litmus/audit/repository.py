"""Naming files as a repository does: from its root, with forward slashes."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


def repository_root(folder: Path) -> Path:
    """The checkout that holds a folder, or else the folder itself."""
    resolved = Path(os.path.realpath(folder))
    holders = (resolved, *resolved.parents)
    return next((holder for holder in holders if os.path.exists(holder / ".git")), resolved)


def repository_path(path: Path, project: Path) -> str | None:
    """A path relative to the project's repository; None for one outside it."""
    root = repository_root(project)
    for spelling in (Path(os.path.realpath(path)), Path(os.path.abspath(path))):
        if spelling.is_relative_to(root):
            return spelling.relative_to(root).as_posix()
    return None


def is_tracked(path: Path) -> bool:
    """By git's index. Git is not asked, as a stranger's repository can make it run programs."""
    root = repository_root(path.parent)
    with suppress(OSError, ValueError):
        git = root / ".git"
        if git.is_file():  # A worktree's or a submodule's.
            git = root / git.read_text().removeprefix("gitdir:").strip()
        name = os.fsencode((path.parent.resolve() / path.name).relative_to(root).as_posix())
        index = (git / "index").read_bytes() if (git / "index").is_file() else b""
        # Before an entry's name comes its length, or the zero that ends its extended flags.
        return any(bytes([before, *name, 0]) in index for before in (len(name) % 256, 0))
    return False


def shown_path(path: Path, project: Path) -> str:
    return repository_path(path, project) or Path(os.path.abspath(path)).as_posix()


def with_tilde(text: str, home: Path) -> str:
    """The text with `~` for the home folder at the start of each path in it."""
    if home == home.parent or home.as_posix() not in text:
        return text
    return re.sub(rf"(?<![\w./-]){re.escape(home.as_posix())}(?![\w.-]*\w)", "~", text)


class Paths(NamedTuple):
    """Writes paths for a reader: from the project's repository, or else from `~`."""

    project: Path
    home: Path

    def shown(self, path: Path) -> str:
        return self.in_text(shown_path(path, self.project))

    def in_text(self, text: str) -> str:
        return with_tilde(with_tilde(text, self.home), Path(os.path.realpath(self.home)))
