"""Reading a skill's folder. Every entry is either read or named as unread."""

import hashlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from polygraphso_litmus.core.errors import TargetError
from polygraphso_litmus.core.skill_bundle import UnreadFile
from polygraphso_litmus.probes.skills.filetypes import (
    HEAD_BYTES,
    UNKNOWN_BINARY,
    ZIP,
    BinaryType,
    as_text,
    binary_type,
)
from polygraphso_litmus.probes.skills.zip_files import read_zip

MAX_ENTRIES = 20_000
MAX_BYTES = 1024 * 2**20
MAX_TEXT_BYTES = 64 * 2**20
MAX_MEMBER_CHARACTERS = 16 * 2**20  # Of the text inside zip files and documents.
# The system walks a whole path at each use, so these keep the cost of one entry small.
MAX_DEPTH = 64
MAX_PATH_BYTES = 768
MAX_LINK_STEPS = 64
# A real node_modules can be far larger than its skill, so it is read up to a point, not refused.
MAX_UNHASHED_FILES = 5_000
MAX_UNHASHED_TEXT_BYTES = 4 * 2**20
MAX_GIT_OBJECTS = 50_000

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


class _Entry(NamedTuple):
    path: str  # Relative, with forward slashes. Empty for the root.
    on_disk: str  # Absolute. Only its last name may be a link.
    ancestors: tuple[str, ...]  # Where each folder on the way to it really is.


def read_folder(root: Path) -> SkillFolder:
    """Raises TargetError for a folder that is past the limits or cannot be read in full."""
    reader = _Reader(str(root.resolve()))
    try:
        reader.read_all()
    except OSError as error:
        raise TargetError(
            f"Cannot read {error.filename or root}: {error.strerror}.",
            "A grade covers every file: make it readable, or remove it.",
        ) from None
    return SkillFolder(reader.files, sorted(set(reader.unread), key=lambda entry: entry.file))


class _Reader:
    def __init__(self, root: str) -> None:
        self.root = root
        self.files: list[SkillFile] = []
        self.unread: list[UnreadFile] = []
        self._unhashed: list[_Entry] = []
        self._text_bytes = self._member_characters = 0
        self._entries_left = MAX_ENTRIES - 1  # The root is one.

    def read_all(self) -> None:
        total = 0
        for entry, size in self._files_under(_Entry("", self.root, ()), hashed=True):
            total += size
            self._require(total <= MAX_BYTES, f"{MAX_BYTES >> 20} MiB")
            fits = self._read(entry, size, MAX_TEXT_BYTES, hashed=True)
            self._require(fits, f"{MAX_TEXT_BYTES >> 20} MiB of text")
        self._require(self._entries_left >= 0, f"{MAX_ENTRIES:,} files and folders")
        self._read_unhashed()

    def _read_unhashed(self) -> None:
        text_limit = self._text_bytes + MAX_UNHASHED_TEXT_BYTES
        self._entries_left = MAX_UNHASHED_FILES + MAX_GIT_OBJECTS
        count = 0
        for top in self._unhashed:
            complete = True
            for entry, size in self._files_under(top, hashed=False):
                count += not _GIT_DATA.fullmatch(entry.path)
                if count > MAX_UNHASHED_FILES:
                    complete = False
                    break
                complete &= self._read(entry, size, text_limit, hashed=False)
            if not complete or self._entries_left < 0:
                self._skip(top, "too large to read in full")

    def _files_under(self, top: _Entry, *, hashed: bool) -> Iterator[tuple[_Entry, int]]:
        """Regular files and their sizes, shallowest first, until the entries allowed run out."""
        pending = deque([top])
        while pending and self._entries_left >= 0:
            entry = pending.popleft()
            if hashed and entry.path.rpartition("/")[2] in UNHASHED_NAMES:
                self._unhashed.append(entry)
            elif real := self._locate(entry):
                status = os.stat(real)
                if stat.S_ISDIR(status.st_mode):
                    pending += self._children(entry, real)
                elif stat.S_ISREG(status.st_mode):
                    yield entry._replace(on_disk=real), status.st_size
                else:
                    self._skip(entry, "pipe, socket or device")

    def _children(self, folder: _Entry, real: str) -> list[_Entry]:
        with os.scandir(real) as listing:
            names = sorted(child.name for child in islice(listing, self._entries_left + 1))
        self._entries_left -= len(names)
        prefix, ancestors = folder.path and f"{folder.path}/", (*folder.ancestors, real)
        return [_Entry(prefix + name, os.path.join(real, name), ancestors) for name in names]

    def _locate(self, entry: _Entry) -> str | None:
        """Where an entry really is, or None once it is listed as unread."""
        if len(entry.ancestors) > MAX_DEPTH or len(os.fsencode(entry.path)) > MAX_PATH_BYTES:
            self._skip(entry, "path too deep or too long")
        elif not os.path.islink(entry.on_disk):
            return entry.on_disk
        elif (real := _link_target(entry.on_disk)) is None:
            self._skip(entry, "link too long to follow")
        elif not Path(real).is_relative_to(self.root):
            self._skip(entry, "link out of the folder")
        elif real in entry.ancestors or not os.path.exists(real):
            self._skip(entry, "broken or circular link", code=False)
        else:
            return real
        return None

    def _read(self, entry: _Entry, size: int, text_limit: int, *, hashed: bool) -> bool:
        """Take in one file. False if it would bring the text read to more than `text_limit`."""
        with open(entry.on_disk, "rb") as file:
            head = file.read(HEAD_BYTES)
            binary = binary_type(head)
            file.seek(0)
            if binary and not (head.startswith(b"#!") or _READ_ANYWAY.search(entry.path)):
                digest = hashlib.file_digest(file, "sha256").hexdigest() if hashed else None
                self.files.append(SkillFile(entry.path, digest, None))
                if binary == ZIP:
                    binary = self._read_zip(entry, file, hashed=hashed)
            elif self._text_bytes + size > text_limit:
                return False
            else:
                data = file.read(size)
                self._text_bytes += size
                digest = hashlib.sha256(data).hexdigest() if hashed else None
                self.files.append(SkillFile(entry.path, digest, as_text(data)))
                # It is named as a document or a script, and is something else.
                binary = binary and binary._replace(code=True)
        if binary == UNKNOWN_BINARY and (git := _GIT_DATA.fullmatch(entry.path)):
            self.unread.append(UnreadFile(git[1], "git history", False))
        elif binary:
            self._skip(entry, binary.name, code=binary.code)
        return True

    def _read_zip(self, entry: _Entry, file: BinaryIO, *, hashed: bool) -> BinaryType | None:
        """Take in its text. Gives the type to list it as, or None for a document read in full."""
        has_room = self._member_characters <= MAX_MEMBER_CHARACTERS
        kind, texts, complete = read_zip(file, with_text=hashed and has_room)
        self._member_characters += sum(map(len, texts.values()))
        self.files += [SkillFile(f"{entry.path}!/{name}", None, it) for name, it in texts.items()]
        return None if complete and not kind.code else kind._replace(code=kind.code or hashed)

    def _skip(self, entry: _Entry, why: str, *, code: bool = True) -> None:
        self.unread.append(UnreadFile(entry.path, why, code))

    def _require(self, within: bool, limit: str) -> None:
        if not within:
            raise TargetError(
                f"{self.root} holds more than {limit}, so it was not graded.",
                "Give the skill's own folder, and move large data out of it.",
            )


def _link_target(link: str) -> str | None:
    """Like `os.path.realpath`, whose work has no bound, but None after too many steps."""
    real, name = os.path.split(link)
    names = [name]
    for step in range(MAX_LINK_STEPS):
        path = os.path.normpath(os.path.join(real, names.pop()))
        if step and path == link and not names:
            return link  # A loop.
        if os.path.islink(path):
            names += reversed(Path(os.readlink(path)).parts)
        else:
            real = path
        if not 0 < len(names) <= MAX_LINK_STEPS:
            break
    return None if names else real
