"""Which of a project's files are secret, and so must not reach the code that is being graded."""

import os
import re
from pathlib import Path
from posixpath import basename

from polygraphso_litmus.probes.knowledge.paths import may_be_private
from polygraphso_litmus.probes.staging.untrusted import file_inside

MAX_PROJECT_FILES = 100_000
_LARGEST_KEY_BYTES = 64 * 1024

# What editors, file managers and people add to the name of a copy, also before its extension.
_COPY_MARK = re.compile(
    r"(?<![^/])(?:copy (?:\(\d+\) )?of |\.?#)"
    r"|(?<=[^/])(?:\.~\d+~|[~#]| ?\([^()/]*\)|(?: -)?[ ._-]"
    r"(?:(?:bak|bk|bkp|backup|old|orig|original|prev|saved?|copy|new|te?mp|sw[m-p])\d*|\d[\dtz:]*))"
    r"(?![^/ .~#_(-])"
)
_MAY_HOLD_KEY = re.compile(r"[^.]+|.+\.(?:pem|json|txt|asc|crt|ya?ml)")
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)+[\w+/:-]{8}")
# Not secret, but large, and of no use to a server.
_CLUTTER = {".mypy_cache", ".ruff_cache", ".pytest_cache", ".tox", ".nox", ".hypothesis", ".turbo"}


def files_to_hide(root: Path, keep: str | None, cache: Path) -> tuple[list[str], list[str]] | None:
    """The secrets in `root`, and what else to leave out; None if it is too large to search.

    `keep` is `node_modules`, or the path of a venv's packages. They are shown as they are.
    """
    secrets: list[str] = []
    unused: list[str] = []
    pending, seen = [""], 0
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(root / folder))
        except OSError:
            unused.append(folder.rstrip("/"))
            continue
        if (seen := seen + len(entries)) > MAX_PROJECT_FILES:
            return None
        for entry in entries:
            path = folder + entry.name
            if not entry.is_dir(follow_symlinks=False):
                # Hiding a link would leave what it points to in plain view.
                secrets += filter(
                    None, [file_inside(root, path)] if is_secret_file(entry, path) else []
                )
                unused += [path] if _is_special(entry) else []
            elif keep in (path, entry.name):
                continue
            elif keep and keep.startswith(f"{path}/"):
                pending.append(f"{path}/")
            elif _is_unused(entry, cache):
                unused.append(path)
            else:
                (secrets if is_secret_folder(path) else pending).append(f"{path}/")
    return sorted({path.rstrip("/") for path in secrets}), sorted(unused)


def _spellings(path: str) -> set[str]:
    """The path, and that of the file which it may be a copy or backup of."""
    path = path.lower()
    original = _COPY_MARK.sub("", path)
    if re.search(r"\.sw[m-p]$", path):  # Vim also puts a dot in front.
        return {path, original, re.sub(r"(?<![^/])\.(?=[^/]*$)", "", original)}
    return {path, original}


def is_secret_folder(path: str) -> bool:
    """Without a leading dot, a folder such as `secrets` or `token` is usually source code."""
    return any(basename(one).startswith(".") and may_be_private(one) for one in _spellings(path))


def is_secret_file(entry: os.DirEntry[str], path: str) -> bool:
    spellings = _spellings(path)
    if any(map(may_be_private, spellings)):
        return True
    may_hold_key = any(_MAY_HOLD_KEY.fullmatch(basename(one)) for one in spellings)
    if not may_hold_key or not entry.is_file(follow_symlinks=False):
        return False
    try:
        if entry.stat().st_size > _LARGEST_KEY_BYTES:
            return False
        return bool(_PRIVATE_KEY.search(Path(entry.path).read_bytes()))
    except OSError:
        return True


def _is_special(entry: os.DirEntry[str]) -> bool:
    """A socket or pipe leads to a program outside the sandbox, even when it is read-only."""
    return not entry.is_symlink() and not entry.is_file()


def _is_unused(entry: os.DirEntry[str], cache: Path) -> bool:
    if entry.name in _CLUTTER or entry.name == "node_modules" or Path(entry.path) == cache:
        return True
    # A venv's scripts only work on the host, and people export keys in `activate`.
    venv = os.path.dirname(entry.path) if entry.name == "bin" else entry.path
    return os.path.exists(os.path.join(venv, "pyvenv.cfg"))
