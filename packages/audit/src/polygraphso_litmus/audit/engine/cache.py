"""Grades kept between audits, with what is needed to tell that their targets are unchanged."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from polygraphso_litmus import core, probes
from polygraphso_litmus.core.bundle import Bundle
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json, write_record
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.skill_bundle import SkillBundle

CACHE_FORMAT_VERSION = 1
MAX_AGE = 7 * 86_400  # Seconds. Even a pinned package's dependencies can change.

Watched = Mapping[str, Sequence[str]]  # Files and folders, each with the parts that do not count.


class CachedGrade(Record, frozen=True, kw_only=True):
    format_version: int
    graded_at: int
    confirmed_at: int  # When its version was last looked up.
    watched: dict[str, list[str]] = {}
    signature: str = ""  # Of the files in `watched`.
    server: Bundle | None = None
    instructions: str = ""  # A server's. A bundle holds only their digest.
    skill: SkillBundle | None = None


class GradeCache:
    """It only saves time, so a file that cannot be read or written is passed over."""

    def __init__(self, cache_dir: Path) -> None:
        self._folder = cache_dir / "grades"
        self._signatures: dict[str, str] = {}  # Servers often share a folder.

    def find(self, key: Sequence[object]) -> CachedGrade | None:
        """The grade kept under this key by this very code, if its files are as they were."""
        try:
            kept = msgspec.convert(read_json(self._path(key)), CachedGrade)
        except (UsageError, ValueError):
            return None
        is_current = 0 <= time.time() - kept.graded_at < MAX_AGE
        is_usable = kept.format_version == CACHE_FORMAT_VERSION and is_current
        return kept if is_usable and kept.signature == self.signature(kept.watched) else None

    def keep(self, key: Sequence[object], kept: CachedGrade) -> None:
        with suppress(UsageError):
            write_record(self._path(key), kept)

    def ungraded(self, watched: Watched) -> CachedGrade:
        """An entry with no grade yet. Make it first, so that edits during grading count."""
        now = int(time.time())
        return CachedGrade(
            format_version=CACHE_FORMAT_VERSION,
            graded_at=now,
            confirmed_at=now,
            watched={path: list(ignored) for path, ignored in watched.items()},
            signature=self.signature(watched),
        )

    def signature(self, watched: Watched) -> str:
        name = ascii(sorted((path, list(ignored)) for path, ignored in watched.items()))
        if name not in self._signatures:
            self._signatures[name] = _signature(watched)
        return self._signatures[name]

    def prune(self, older_than: float) -> None:
        for path in self._folder.glob(f"{'[0-9a-f]' * 32}.json"):
            with suppress(OSError):
                if time.time() - path.stat().st_mtime >= older_than:
                    path.unlink()

    def _path(self, key: Sequence[object]) -> Path:
        digest = hashlib.sha256(ascii((_own_code(), *key)).encode()).hexdigest()
        return self._folder / f"{digest[:32]}.json"


@cache
def _own_code() -> str:
    """Other rules give other grades, also between releases."""
    return _signature(dict.fromkeys((*core.__path__, *probes.__path__), ()), "__pycache__")


def _signature(watched: Watched, skipped_name: str = "") -> str:
    digest = hashlib.sha256()
    for top in sorted(watched):
        ignored = {os.path.join(top, os.path.normpath(part)) for part in watched[top]}
        for path in _files(top, ignored, skipped_name):
            with suppress(OSError):
                # Unlike mtime, ctime cannot be set back.
                stat = os.stat(path, follow_symlinks=path == top)
                digest.update(
                    ascii((path, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)).encode()
                )
    return digest.hexdigest()


def _files(top: str, ignored: set[str], skipped_name: str) -> Iterator[str]:
    if not os.path.isdir(top):
        yield top
    for folder, folders, files in os.walk(top):
        paths = (os.path.join(folder, name) for name in sorted(folders) if name != skipped_name)
        inside = [path for path in paths if path not in ignored]
        folders[:] = map(os.path.basename, inside)
        yield from filter(os.path.islink, inside)
        yield from sorted({os.path.join(folder, name) for name in files} - ignored)
