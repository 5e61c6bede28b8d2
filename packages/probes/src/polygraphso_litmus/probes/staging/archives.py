"""Opening ZIP and tar archives from strangers. A bad one is refused before it costs much."""

import hashlib
import os
import posixpath
import shutil
import stat
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.quoting import visible
from polygraphso_litmus.probes.staging.untrusted import inside

MAX_ZIP_BYTES = 2**30
MAX_ZIP_FILES = 200_000
# Code compresses about tenfold. Below the floor, a higher ratio does no harm.
MAX_RATIO = 200
_RATIO_FLOOR = 64 * 2**20
_MAX_INDEX_BYTES = 64 * 2**20
_MAX_SIGNATURE_BYTES = 2**20
_MAX_PATH, _MAX_DEPTH = 1024, 100
_ZIP_END = struct.Struct("<4s8xI6x")  # Its mark, and the size of the index.
_ZIP64_END = struct.Struct("<4s36xQ")


@contextmanager
def refusing(name: str, form: str, *damage: type[Exception]) -> Iterator[None]:
    """Turns the `damage` that a reader of this form raises, or a ValueError, into StagingError."""
    damage += (zlib.error, EOFError)
    try:
        yield
        return
    except (FileExistsError, NotADirectoryError, IsADirectoryError):
        why = "it has a file or link where it has a folder"
    except damage as error:
        why = f"it is not a whole {form} archive ({error})"
    except (ValueError, NotImplementedError) as error:
        why = str(error)
    raise StagingError(
        f"{name} was not unpacked: {visible(why, 300)}.", "Get a sound copy, or tell its author."
    )


class Budget:
    """Counts what an archive of `packed` bytes unpacks to. Raises ValueError at a limit."""

    def __init__(self, packed: int, most_bytes: int, most_files: int) -> None:
        self._bomb = max(_RATIO_FLOOR, packed * MAX_RATIO)
        self._most_bytes, self._most_files = most_bytes, most_files
        self._bytes = self._files = 0

    def spend(self, size: int) -> None:
        self._bytes += max(size, 0)
        self._files += 1
        if self._bytes > self._most_bytes:
            raise ValueError(f"it unpacks to more than {self._most_bytes >> 30} GiB")
        if self._bytes > self._bomb:
            raise ValueError(f"it unpacks to more than {MAX_RATIO} times its size")
        if self._files > self._most_files:
            raise ValueError(f"it holds more than {self._most_files:,} files")


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def member_path(name: str) -> str:
    """A member's name, tidied. Raises ValueError for one that leaves the archive."""
    parts = name.split("/")
    if name.startswith("/") or ".." in parts or (os.name == "nt" and ":" in name):
        raise ValueError(f"{name} lies outside it")
    if len(name) > _MAX_PATH or len(parts) > _MAX_DEPTH:
        raise ValueError(f"{name[:80]} is too long a path")
    return posixpath.normpath(name)


def unpack_zip(path: Path, folder: Path, name: str) -> None:
    """Raises StagingError. Links are made last, so nothing is written through one."""
    with refusing(name, "ZIP", zipfile.BadZipFile, struct.error), _open_zip(path) as archive:
        budget = Budget(path.stat().st_size, MAX_ZIP_BYTES, MAX_ZIP_FILES)
        members = {_checked(member, budget): member for member in archive.infolist()}
        links = {at: one for at, one in members.items() if stat.S_ISLNK(_mode(one))}
        for at in members.keys() - links.keys():
            _write(archive, members[at], folder / at)
        for at in links:
            (folder / at).parent.mkdir(parents=True, exist_ok=True)
        for at, member in links.items():
            with archive.open(member) as content:
                (folder / at).symlink_to(os.fsdecode(content.read(_MAX_PATH)))
        for at in links:
            _require_inward(folder, at)


@contextmanager
def _open_zip(path: Path) -> Iterator[zipfile.ZipFile]:
    """zipfile reads the whole index first, so the size of that is checked beforehand."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _MAX_SIGNATURE_BYTES))
        tail = file.read()
        for mark, record in ((b"PK\x06\x06", _ZIP64_END), (b"PK\x05\x06", _ZIP_END)):
            at = tail.rfind(mark, max(0, tail.rfind(b"PK\x05\x06") - 100))
            if at >= 0:
                if record.unpack_from(tail, at)[1] > _MAX_INDEX_BYTES:
                    raise ValueError(f"it holds more than {MAX_ZIP_FILES:,} files")
                break
        with zipfile.ZipFile(file) as archive:
            yield archive


def _mode(member: zipfile.ZipInfo) -> int:
    return member.external_attr >> 16


def _checked(member: zipfile.ZipInfo, budget: Budget) -> str:
    name = member.filename.replace("\\", "/")  # As some Windows tools write it.
    if stat.S_IFMT(_mode(member)) not in (0, stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        raise ValueError(f"{name} is a device, pipe or socket")
    # zipfile decompresses the other methods without a bound.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not compressed with Deflate")
    if member.flag_bits & 1:
        raise ValueError(f"{name} is encrypted")
    budget.spend(member.file_size)  # zipfile yields no more than this.
    return member_path(name)


def _write(archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: Path) -> None:
    if member.filename.endswith(("/", "\\")):
        path.mkdir(parents=True, exist_ok=True)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(member) as content, path.open("xb") as file:
        shutil.copyfileobj(content, file)
    path.chmod(0o755)  # An archive made on Windows does not say which files are programs.


def _require_inward(folder: Path, link: str) -> None:
    """Raises ValueError for a link that leaves the folder, and removes one that leads nowhere."""
    path = folder / link
    is_inward = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder))
    if os.path.isabs(os.readlink(path)) or not is_inward:
        raise ValueError(f"the link {link} leads outside it")
    if not inside(folder, link):
        path.unlink()
