"""The cache of a database's folder as it is before any target has connected."""

from contextlib import suppress
from pathlib import Path

import msgspec

from polygraphso_litmus.core.errors import LitmusError
from polygraphso_litmus.core.files import write_record
from polygraphso_litmus.core.record import Record

FORMAT_VERSION = 1


class _FirstFiles(Record, frozen=True):
    format_version: int
    key: str  # Changes with the database's program.
    archive: bytes  # A .tar.gz.


def cached_archive(cache: Path, service: str, key: str) -> bytes | None:
    with suppress(OSError, msgspec.DecodeError):
        files = msgspec.json.decode(_file(cache, service, key).read_bytes(), type=_FirstFiles)
        if (files.format_version, files.key) == (FORMAT_VERSION, key):
            return files.archive
    return None


def keep_archive(cache: Path, service: str, key: str, archive: bytes) -> None:
    with suppress(LitmusError):
        write_record(_file(cache, service, key), _FirstFiles(FORMAT_VERSION, key, archive))


def _file(cache: Path, service: str, key: str) -> Path:
    return cache / "services" / f"{service}-{key[:16]}.json"
