"""Mounts travel as tar archives. One that comes out of a container is untrusted."""

import os
import shutil
import stat
import sys
import tarfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import IO

from polygraphso_litmus.core.errors import SandboxError
from polygraphso_litmus.probes.sandbox.environment import UID
from polygraphso_litmus.probes.sandbox.interface import Mount
from polygraphso_litmus.probes.sandbox.limits import GIB

MAX_BYTES = 4 * GIB
MAX_ENTRIES = 1_000_000


def pack(archive: tarfile.TarFile, mount: Mount, links: Mapping[PurePosixPath, str]) -> None:
    """Add a mount under its path in the container. `links` replaces files with symlinks."""
    source = mount.source.resolve()
    hidden = {Path(os.path.realpath(source / name)) for name in mount.hidden}
    pending = [(source, PurePosixPath())]
    while pending:
        path, name = pending.pop()
        entry = tarfile.TarInfo(str(mount.at / name).lstrip("/"))
        entry.uid = entry.gid = UID
        # What cannot be read here could not be read in the other sandbox either.
        with suppress(PermissionError, FileNotFoundError):
            status = path.lstat()
            entry.mtime = int(status.st_mtime)
            entry.mode = 0o755 if sys.platform == "win32" else stat.S_IMODE(status.st_mode) & 0o777
            if name in links or stat.S_ISLNK(status.st_mode):
                entry.type = tarfile.SYMTYPE
                entry.linkname = links.get(name) or os.readlink(path).replace(os.sep, "/")
                archive.addfile(entry)
            elif stat.S_ISDIR(status.st_mode):
                entry.type = tarfile.DIRTYPE
                archive.addfile(entry)
                if path not in hidden:
                    pending += [(path / child, name / child) for child in os.listdir(path)]
            elif stat.S_ISREG(status.st_mode):
                entry.size = 0 if path in hidden else status.st_size
                require_room(archive.offset + entry.size, mount)
                with path.open("rb") as file:
                    archive.addfile(entry, file)


def unpack(stream: IO[bytes], folder: Path, kept: Collection[PurePosixPath]) -> None:
    """Replace a folder's contents with those of the archive's top folder, apart from `kept`.

    An entry is made only directly inside a folder that this call has made, and never over
    another, so no name or link can lead outside.
    """
    folders = _empty(folder, PurePosixPath(), kept)
    files: dict[PurePosixPath, int] = {}
    size = 0
    try:
        with tarfile.open(fileobj=stream, mode="r|") as archive:
            for count, entry in enumerate(archive):
                name, linked = _below_top(entry.name), _below_top(entry.linkname)
                if name in folders or any(map(name.is_relative_to, kept)):
                    continue
                length = files.get(linked, 0) if entry.islnk() else entry.size
                size += length
                if size > MAX_BYTES or count > MAX_ENTRIES:
                    raise ValueError(f"it is over {MAX_BYTES // GIB} GiB or {MAX_ENTRIES} files")
                if name.parent not in folders or not _is_plain(name.name):
                    raise ValueError(f"{entry.name!r} is not inside it")
                if entry.islnk() and linked not in files:
                    raise ValueError(f"{entry.name!r} links to something that is not inside it")
                _create(archive, entry, folder / name, folder / linked)
                if entry.isdir():
                    folders.add(name)
                elif entry.isreg():
                    files[name] = length
    except (tarfile.TarError, ValueError, OSError, OverflowError) as error:
        raise SandboxError(
            f"What a step wrote cannot be copied out of Docker: {error}.",
            "Check the free space of the cache folder, and that the package is sound.",
        ) from None


def _create(archive: tarfile.TarFile, entry: tarfile.TarInfo, path: Path, linked: Path) -> None:
    """Devices and pipes are left out."""
    if entry.isdir():
        path.mkdir()
    elif entry.issym():
        with suppress(*((OSError,) if sys.platform == "win32" else ())):  # It takes a privilege.
            path.symlink_to(entry.linkname)
    elif entry.isreg() or entry.islnk():
        content = linked.open("rb") if entry.islnk() else archive.extractfile(entry)
        assert content is not None
        with content, path.open("xb") as file:
            shutil.copyfileobj(content, file)
        path.chmod(entry.mode & 0o755 | 0o600)
        os.utime(path, (entry.mtime, entry.mtime))  # Python's bytecode is valid for one time only.


def _empty(root: Path, name: PurePosixPath, kept: Collection[PurePosixPath]) -> set[PurePosixPath]:
    """Returns the folders that stay because something is kept in them."""
    staying = {name}
    for child in list((root / name).iterdir()):
        below = name / child.name
        if below in kept:
            continue
        if child.is_symlink() or not child.is_dir():
            child.unlink()
        elif any(it.is_relative_to(below) for it in kept):
            staying |= _empty(root, below, kept)
        else:
            shutil.rmtree(child)
    return staying


def _below_top(name: str) -> PurePosixPath:
    return PurePosixPath(*PurePosixPath(name).parts[1:])


def _is_plain(name: str) -> bool:
    return name != ".." and not (sys.platform == "win32" and set(name) & set("\\:"))


def require_room(size: int, mount: Mount) -> None:
    if size > MAX_BYTES:
        raise SandboxError(
            f"{mount.source} is over {MAX_BYTES // GIB} GiB, too much to copy into Docker.",
            "Move the server into a folder without the large files.",
        )
