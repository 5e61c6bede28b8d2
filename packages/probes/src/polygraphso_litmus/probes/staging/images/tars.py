"""Reading the tar archives that images and their layers come in, within limits."""

import bz2
import gzip
import lzma
import posixpath
import shutil
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from polygraphso_litmus.probes.staging.archives import Budget, member_path, refusing
from polygraphso_litmus.probes.staging.images.tools import MAX_IMAGE_BYTES

MAX_IMAGE_FILES = 500_000
_MAX_READ = 2**20
_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_DAMAGE = (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, lzma.LZMAError, RecursionError)


class _SmallReads:
    """tarfile reads an extended header whole, however large it says that it is."""

    def __init__(self, file: IO[bytes]) -> None:
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable
        self._file = file

    def read(self, size: int) -> bytes:
        if not 0 <= size <= _MAX_READ:
            raise ValueError("it has an oversized header")
        return self._file.read(size)


def is_tar(path: Path) -> bool:
    try:
        with _decompressed(path) as file:
            return file.read(262).endswith(b"ustar")
    except (OSError, *_DAMAGE):
        return False


def check_layers(layers: Sequence[Path]) -> None:
    """Links may point anywhere: they are only followed with the image as the root."""
    budget = _budget(layers)
    for layer in layers:
        with _opened(layer, "The image") as archive:
            for member in archive:
                budget.spend(member.size)
                path = member_path(member.name.lstrip("/"))
                if member.islnk():
                    member_path(member.linkname.lstrip("/"))
                # Older base images fill /dev, which a sandbox covers.
                if (member.ischr() or member.isblk()) and not path.startswith("dev/"):
                    raise ValueError(f"{path} is a device")


def unpack_saved_image(path: Path, folder: Path, name: str) -> None:
    """`docker save` links a layer that repeats to its first copy. It has no other links."""
    budget, links = _budget([path]), {}
    with _opened(path, name) as archive:
        for member in archive:
            budget.spend(member.size)
            at = member_path(member.name)
            if member.issym():
                linked = posixpath.join(posixpath.dirname(at), member.linkname)
                links[at] = member_path(posixpath.normpath(linked))
            elif member.isreg():
                (folder / at).parent.mkdir(parents=True, exist_ok=True)
                with (folder / at).open("wb") as file:
                    shutil.copyfileobj(cast(IO[bytes], archive.extractfile(member)), file, 2**16)
            elif not member.isdir():
                raise ValueError(f"{at} is a device, pipe or hard link")
        for at, linked in links.items():
            if not (folder / linked).is_file():
                raise ValueError(f"the link {at} leads to no file in it")
            (folder / at).parent.mkdir(parents=True, exist_ok=True)
            (folder / at).hardlink_to(folder / linked)


def _budget(files: Sequence[Path]) -> Budget:
    return Budget(sum(file.stat().st_size for file in set(files)), MAX_IMAGE_BYTES, MAX_IMAGE_FILES)


def _decompressed(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        head = file.read(6)
    opener = next((it for mark, it in _OPENERS.items() if head.startswith(mark)), open)
    return cast(IO[bytes], opener(path, "rb"))


@contextmanager
def _opened(path: Path, name: str) -> Iterator[tarfile.TarFile]:
    with (
        refusing(name, "tar", *_DAMAGE),
        _decompressed(path) as file,
        tarfile.open(fileobj=cast(IO[bytes], _SmallReads(file)), mode="r:") as archive,
    ):
        yield archive
