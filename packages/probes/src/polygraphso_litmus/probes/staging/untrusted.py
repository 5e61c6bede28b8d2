"""Reading a folder that someone else filled: no link leads out of it, and sizes are capped."""

import fnmatch
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.files import decode_text
from polygraphso_litmus.core.jsontext import JsonObject, parse_json
from polygraphso_litmus.probes.staging.fields import table

MAX_MANIFEST_BYTES = 16 * 2**20
_MOST_MATCHES = 1000


def inside(root: Path, path: str | Path) -> Path | None:
    """Where `path` really leads, if that exists and lies within `root`."""
    try:
        real = Path(os.path.realpath(root / path, strict=True))
    except (OSError, ValueError, RecursionError):
        return None
    return real if real.is_relative_to(os.path.realpath(root)) else None


def file_inside(root: Path, path: str | Path) -> str | None:
    """The real path of a regular file, relative to `root` and with forward slashes."""
    real = inside(root, path)
    return real.relative_to(os.path.realpath(root)).as_posix() if real and real.is_file() else None


def text_inside(root: Path, path: str | Path) -> str | None:
    """None for a file that is missing, outside `root`, too large or not text."""
    real = inside(root, path)
    try:
        if real is None or not real.is_file() or real.stat().st_size > MAX_MANIFEST_BYTES:
            return None
        data = real.read_bytes()
    except OSError:
        return None
    try:
        return decode_text(data)
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def json_inside(root: Path, path: str | Path) -> JsonObject:
    """Empty for anything but a JSON object."""
    try:
        return table(parse_json(text_inside(root, path) or "{}"))
    except ValueError:
        return {}


def names_inside(root: Path, path: str | Path) -> list[str]:
    real = inside(root, path)
    try:
        return sorted(os.listdir(real)) if real else []
    except OSError:
        return []


def folders_matching(root: Path, pattern: str, holding: str) -> list[str]:
    """The folders that a workspace's glob names and that hold a file. `**` is one level."""
    folders = ["."]
    for part in filter(None, pattern.split("/")):
        folders = [
            f"{folder}/{name}"
            for folder in folders[:_MOST_MATCHES]
            for name in (
                fnmatch.filter(names_inside(root, folder), part) if "*" in part else [part]
            )
        ]
    files = (file_inside(root, f"{folder}/{holding}") for folder in folders)
    return [str(PurePosixPath(file).parent) for file in files if file]


def walk(root: Path) -> Iterator[os.DirEntry[str]]:
    """Everything below `root`, each folder before its contents. Links are not followed."""
    pending = [str(root)]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                yield entry
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)


def size_of(root: Path) -> int:
    total = 0
    for entry in walk(root):
        with suppress(OSError):
            total += entry.stat(follow_symlinks=False).st_size
    return total


async def copy_tree(source: Path, destination: Path) -> None:
    await in_thread(shutil.copytree, source, destination, symlinks=True, dirs_exist_ok=True)


def replace_file(path: Path, text: str) -> None:
    remove(path)  # It could be a link.
    path.write_text(text, encoding="utf-8")


def remove(path: Path) -> None:
    """Delete a file, link or tree as far as possible, also where it was made read-only."""
    with suppress(OSError, RecursionError):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
            return
        shutil.rmtree(path, ignore_errors=True)
        path.chmod(stat.S_IRWXU)
        for entry in walk(path):
            if not entry.is_symlink():
                os.chmod(entry.path, stat.S_IRWXU)
        shutil.rmtree(path, ignore_errors=True)
