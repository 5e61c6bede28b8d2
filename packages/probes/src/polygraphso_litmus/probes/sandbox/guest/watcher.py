"""File events, from inotify."""

import ctypes
import errno
import os
import struct
from collections.abc import Mapping
from contextlib import suppress

from .event_log import EventLog

# From linux/inotify.h.
_ACCESS, _MODIFY, _ATTRIB, _CLOSE_WRITE, _CLOSE_NOWRITE = 0x1, 0x2, 0x4, 0x8, 0x10
_MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IGNORED, _IS_DIR = 0x4000, 0x8000, 0x40000000
_ONLY_DIR, _DONT_FOLLOW, _EXCLUDE_UNLINKED = 0x1000000, 0x2000000, 0x4000000

_READ = _ACCESS | _CLOSE_NOWRITE  # Reading through mmap shows only as the second.
_APPEARED, _VANISHED = _CREATE | _MOVED_TO, _DELETE | _MOVED_FROM
_FILE_EVENTS = _READ | _MODIFY | _CLOSE_WRITE
_FOLDER_EVENTS = _FILE_EVENTS | _ATTRIB | _APPEARED | _VANISHED | _ONLY_DIR | _EXCLUDE_UNLINKED
_HEADER = struct.Struct("iIII")


class Watcher:
    def __init__(self, log: EventLog, roots: list[str], fixtures: Mapping[str, bytes]) -> None:
        """`fixtures` holds the content of the user's files, by absolute path."""
        self._log = log
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._fd: int = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        if self._fd < 0:
            raise OSError(ctypes.get_errno(), "no inotify instance is free")
        self._devices = {os.stat(root).st_dev for root in roots}
        self._folders: dict[int, bytes] = {}
        self._fixtures = {os.fsencode(path) for path in fixtures}
        self._untouched = {os.fsencode(path): content for path, content in fixtures.items()}
        self._links: list[str] = []
        self._own_events: set[tuple[bytes, int]] = set()  # Caused here, and still to be read.
        # Watched by inode as well, or a hard link in a cache folder would hide a change.
        self._files = {self._watch(path, _FILE_EVENTS): path for path in self._fixtures}
        for root in roots:
            self._watch_tree(os.fsencode(root) + b"/", is_new=False)

    def fileno(self) -> int:
        return self._fd

    def set_links(self, links: Mapping[str, str]) -> None:
        """Replace our symbolic links, without events. One whose folder is gone is left out."""
        old, self._links = self._links, []
        for path in filter(_is_direct, old):
            with suppress(OSError):
                os.unlink(path)
                self._own_events.add((os.fsencode(path), _DELETE))
        for path in filter(_is_direct, links):
            with suppress(OSError):
                os.symlink(links[path], path)
                self._links.append(path)
                self._own_events.add((os.fsencode(path), _CREATE))

    def read(self) -> None:
        events = os.read(self._fd, 2**18)
        at = 0
        while at < len(events):
            watch, mask, _, length = _HEADER.unpack_from(events, at)
            at += _HEADER.size + length
            if mask & _OVERFLOW:
                self._log.overflowed = True
            elif mask & _IGNORED:
                self._folders.pop(watch, None)
            elif watch in self._files:
                self._on_file(self._files[watch], mask)
            elif watch in self._folders and length:
                path = self._folders[watch] + events[at - length : at].rstrip(b"\0")
                (self._on_folder if mask & _IS_DIR else self._on_file)(path, mask)

    def _on_folder(self, path: bytes, mask: int) -> None:
        if mask & _APPEARED:
            self._watch_tree(path + b"/", is_new=True)
        elif mask & _VANISHED:
            self._log.file("delete", path + b"/")
            self._forget(path + b"/")

    def _on_file(self, path: bytes, mask: int) -> None:
        if (path, mask) in self._own_events:
            self._own_events.remove((path, mask))
        elif mask & _READ:
            self._log.file("read", path)
        elif mask & _VANISHED:
            self._log.file("delete", path)
            self._forget(path)
        elif mask & _APPEARED and path not in self._fixtures:
            self._log.file("create", path)
        elif not mask & _CLOSE_WRITE or self._differs(path):
            self._log.file("modify", path)
            self._untouched.pop(path, None)

    def _differs(self, path: bytes) -> bool:
        """Writing through mmap sends no event, and opening for writing, as SQLite does, is none."""
        if path not in self._untouched:
            return False
        content = self._untouched[path]
        try:
            with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                return file.read(len(content) + 1) != content
        except OSError:
            return False  # It is gone, which is an event of its own.

    def _forget(self, path: bytes) -> None:
        for watch, known in list(self._files.items()):
            if known == path or (path.endswith(b"/") and known.startswith(path)):
                del self._files[watch]
                self._fixtures.discard(known)
                self._untouched.pop(known, None)

    def _watch_tree(self, top: bytes, *, is_new: bool) -> None:
        """What a new folder got before its watch was in place is found by listing it."""
        pending = [top]
        while pending:
            path = pending.pop()
            if is_new:
                self._log.file("create", path)
            if not path.endswith(b"/"):
                continue
            try:
                pending += self._watch_folder(path)
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTDIR):
                    self._log.overflowed = True

    def _watch_folder(self, path: bytes) -> list[bytes]:
        if os.lstat(path[:-1]).st_dev not in self._devices:
            return []  # A read-only mount.
        self._folders[self._watch(path[:-1], _FOLDER_EVENTS)] = path
        with os.scandir(path) as entries:
            return sorted(it.path + b"/" * it.is_dir(follow_symlinks=False) for it in entries)

    def _watch(self, path: bytes, events: int) -> int:
        watch: int = self._libc.inotify_add_watch(self._fd, path, events | _DONT_FOLLOW)
        if watch < 0:
            raise OSError(ctypes.get_errno(), "inotify cannot watch", os.fsdecode(path))
        return watch


def _is_direct(path: str) -> bool:
    """Whether the target has put no link of its own on the way to it."""
    folder = os.path.dirname(path)
    return os.path.realpath(folder) == folder
