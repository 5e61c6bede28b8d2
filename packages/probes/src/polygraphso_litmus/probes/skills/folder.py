"""Reading a skill's folder. Every entry is either read or named as unread."""

import hashlib
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.skills.filetypes import (
    HEAD_BYTES,
    UNKNOWN_BINARY,
    as_text,
    binary_type,
)

MAX_ENTRIES = 20_000
MAX_BYTES = 1024 * 2**20
MAX_TEXT_BYTES = 64 * 2**20
# A real node_modules can be far larger than its skill, so it is read up to a point, not refused.
MAX_UNHASHED_ENTRIES = 5_000
MAX_UNHASHED_TEXT_BYTES = 4 * 2**20

UNHASHED_NAMES = frozenset({".git", "node_modules"})
_GIT_DATA = re.compile(
    r"((?:.*/)?\.git)/(?:modules/.+/)?(?:objects/(?:[0-9a-f]{2}|pack|info)/[^.]+"
    r"(?:\.(?:pack|idx|rev|bitmap|mtimes|graph))?|index)"
)
# Interpreters and agents read past stray bytes, so these are scanned whatever else they hold.
_READ_ANYWAY = re.compile(r"(?i)\.(?:md|txt|py|sh|bash|zsh|[cm]?[jt]s|ps1|bat|cmd|rb|pl|php)$")


class SkillFile(Struct, frozen=True):
    path: str  # Relative, with forward slashes.
    sha256: str | None  # None for what the content hash leaves out.
    text: str | None  # None for a binary.


class SkillFolder(Struct, frozen=True):
    files: list[SkillFile]
    unread: list[UnreadFile]

    @property
    def manifest(self) -> SkillFile | None:
        return next((file for file in self.files if file.path.lower() == "skill.md"), None)


def read_folder(root: Path) -> SkillFolder:
    """Raises TargetError for a folder that is past the limits or cannot be read in full."""
    reader = _Reader(root.resolve())
    try:
        reader.read_all()
    except OSError as error:
        raise TargetError(
            f"Cannot read {error.filename or root}: {error.strerror}.",
            "A grade covers every file: make it readable, or remove it.",
        ) from None
    return SkillFolder(reader.files, sorted(set(reader.unread), key=lambda entry: entry.file))


class _Reader:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: list[SkillFile] = []
        self.unread: list[UnreadFile] = []
        self._unhashed: list[Path] = []
        self._bytes = 0
        self._text_bytes = 0

    def read_all(self) -> None:
        for count, entry in enumerate(self._walk(self.root, hashed=True), 1):
            if entry.is_file():
                self._bytes += entry.stat().st_size
            self._require(count <= MAX_ENTRIES, f"{MAX_ENTRIES:,} files and folders")
            self._require(self._bytes <= MAX_BYTES, f"{MAX_BYTES >> 20} MiB")
            if entry.is_file():
                room = MAX_TEXT_BYTES - self._text_bytes
                fits = self._read(entry, room, hashed=True)
                self._require(fits, f"{MAX_TEXT_BYTES >> 20} MiB of text")
        self._read_unhashed()

    def _read_unhashed(self) -> None:
        ceiling = self._text_bytes + MAX_UNHASHED_TEXT_BYTES
        count = 0
        for top in self._unhashed:
            for entry in self._walk(top, hashed=False):
                count += not _GIT_DATA.fullmatch(self._name(entry))
                if count > MAX_UNHASHED_ENTRIES:
                    self._skip(top, "too large to read in full")
                    break
                room = ceiling - self._text_bytes
                if entry.is_file() and not self._read(entry, room, hashed=False):
                    self._skip(top, "too large to read in full")

    def _walk(self, top: Path, *, hashed: bool) -> Iterator[Path]:
        """Regular files and folders, shallowest first. Links are followed only within the root."""
        pending = deque([(top, frozenset[Path]())])
        while pending:
            entry, above = pending.popleft()
            real = Path(os.path.realpath(entry)) if entry.is_symlink() else None
            if hashed and entry != top and entry.name in UNHASHED_NAMES:
                self._unhashed.append(entry)
            elif real and not real.is_relative_to(self.root):
                self._skip(entry, "link out of the folder")
            elif real in above or not os.path.exists(entry):
                self._skip(entry, "broken or circular link", code=False)
            elif entry.is_dir():
                yield entry
                trail = above | {entry.resolve()}
                pending.extend((child, trail) for child in sorted(entry.iterdir()))
            elif entry.is_file():
                yield entry
            else:
                self._skip(entry, "pipe, socket or device")

    def _read(self, entry: Path, room: int, *, hashed: bool) -> bool:
        """Take in one file. False if it is text of more than `room` bytes."""
        with entry.open("rb") as file:
            head = file.read(HEAD_BYTES)
            binary = binary_type(head, file)
            file.seek(0)
            if binary and not (head.startswith(b"#!") or _READ_ANYWAY.search(entry.name)):
                self.files.append(SkillFile(self._name(entry), _digest(file, hashed), None))
            else:
                data = file.read(min(room, entry.stat().st_size) + 1)
                if len(data) > room:
                    return False
                self._text_bytes += len(data)
                digest = hashlib.sha256(data).hexdigest() if hashed else None
                self.files.append(SkillFile(self._name(entry), digest, as_text(data)))
        if binary == UNKNOWN_BINARY and (git := _GIT_DATA.fullmatch(self._name(entry))):
            self.unread.append(UnreadFile(git[1], "git history", False))
        elif binary:
            self._skip(entry, binary.name, code=binary.code)
        return True

    def _skip(self, entry: Path, why: str, *, code: bool = True) -> None:
        self.unread.append(UnreadFile(self._name(entry), why, code))

    def _name(self, entry: Path) -> str:
        return entry.relative_to(self.root).as_posix()

    def _require(self, within: bool, limit: str) -> None:
        if not within:
            raise TargetError(
                f"{self.root} holds more than {limit}, so it was not graded.",
                "Give the skill's own folder, and move large data out of it.",
            )


def _digest(file: BinaryIO, wanted: bool) -> str | None:
    if not wanted:
        return None
    digest = hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    return digest.hexdigest()
