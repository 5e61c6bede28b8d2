"""Changing the user's files on a target's behalf.

A mount can protect only a file that exists, and only until someone replaces it. So the target
has the user's folders read-only, and this broker makes each change that its caller's rules allow.
It acts on its own copy of the path, with links resolved, and follows none afterwards. The target
is handed descriptors of regular files only.
"""

import errno
import os
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager

from polygraphso_litmus.probes.sandbox.namespace.notifications import SystemCall, waiting_calls
from polygraphso_litmus.probes.sandbox.surroundings import WriteRules

MAX_MOVED_FILES = 100_000

_AT_NO_FOLLOW, _AT_REMOVE_FOLDER = 0x100, 0x200
_NO_REPLACE = 1
_TIME_NOW, _TIME_OMIT = 2**30 - 1, 2**30 - 2
_PERMISSIONS = 0o777
_PASSED_FLAGS = (
    os.O_ACCMODE | os.O_CREAT | os.O_EXCL | os.O_TRUNC | os.O_APPEND | os.O_SYNC | os.O_DSYNC
)


class _NotOursError(Exception):
    """The call is about the sandbox's own files."""


class WriteBroker:
    def __init__(self, rules: WriteRules) -> None:
        self._rules = rules

    def serve(self, listener: int) -> None:
        """Blocks until the target ends. Should it fail, every change of the target's fails."""
        try:
            for call in waiting_calls(listener):
                try:
                    getattr(self, f"_{call.action}")(call)
                except _NotOursError:
                    call.go_on()
                except OSError as error:
                    call.finish(error.errno or errno.EIO)
                except (OverflowError, ValueError, struct.error, RecursionError):
                    call.finish(errno.EINVAL)
        finally:
            os.close(listener)

    def _open(self, call: SystemCall, flags: int | None = None) -> None:
        flags = call.number("flags") if flags is None else flags
        if flags & (os.O_PATH | os.O_DIRECTORY):
            raise _NotOursError
        path = self._resolved(call, follow=not flags & (os.O_NOFOLLOW | os.O_EXCL))
        self._require(path)
        mode = _mode_for(call) if flags & os.O_CREAT else 0
        with _opened(path, flags & _PASSED_FLAGS, mode) as file:
            call.finish_with(file, flags & os.O_CLOEXEC)

    def _create(self, call: SystemCall) -> None:
        self._open(call, os.O_CREAT | os.O_WRONLY | os.O_TRUNC)

    def _truncate(self, call: SystemCall) -> None:
        self._require(path := self._resolved(call, follow=True))
        with _opened(path, os.O_WRONLY) as file:
            os.ftruncate(file, call.arguments["size"])
        call.finish()

    def _mkdir(self, call: SystemCall) -> None:
        if os.path.lexists(path := self._resolved(call)):
            raise _NotOursError  # `mkdir -p` goes through folders that it may not change.
        self._require(path, is_folder=True)
        with _parent_of(path) as (folder, name):
            os.mkdir(name, _mode_for(call), dir_fd=folder)
        call.finish()

    def _unlink(self, call: SystemCall) -> None:
        if call.number("flags") & _AT_REMOVE_FOLDER:
            self._rmdir(call)
            return
        if not os.path.lexists(path := self._resolved(call)):
            raise FileNotFoundError(errno.ENOENT, path)
        self._require(path)
        with _parent_of(path) as (folder, name):
            os.unlink(name, dir_fd=folder)
        call.finish()

    def _rmdir(self, call: SystemCall) -> None:
        self._require(path := self._resolved(call), is_folder=True)
        with _parent_of(path) as (folder, name):
            os.rmdir(name, dir_fd=folder)
        call.finish()

    def _rename(self, call: SystemCall) -> None:
        source, destination = self._both(call)
        if call.number("flags") & ~_NO_REPLACE:
            raise OSError(errno.EINVAL, "only a plain rename is brokered")
        if call.number("flags") and os.path.lexists(destination):
            raise FileExistsError(errno.EEXIST, destination)
        for below in _everything_in(source):
            self._require_move(source + below, destination + below)
        with _parent_of(source) as (old, old_name), _parent_of(destination) as (new, new_name):
            os.rename(old_name, new_name, src_dir_fd=old, dst_dir_fd=new)
        call.finish()

    def _link(self, call: SystemCall) -> None:
        source, destination = self._both(call)
        self._require_move(source, destination)
        with _parent_of(source) as (old, old_name), _parent_of(destination) as (new, new_name):
            os.link(old_name, new_name, src_dir_fd=old, dst_dir_fd=new, follow_symlinks=False)
        call.finish()

    def _symlink(self, call: SystemCall) -> None:
        path, text = self._resolved(call), call.text("text")
        self._require(path, link=text)
        with _parent_of(path) as (folder, name):
            os.symlink(text, name, dir_fd=folder)
        call.finish()

    def _chmod(self, call: SystemCall) -> None:
        path = self._resolved(call, follow=True)
        self._require(path, is_folder=os.path.isdir(path))
        with _parent_of(path) as (folder, name):
            file = os.open(name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
        try:
            os.chmod(f"/proc/self/fd/{file}", call.number("mode") & _PERMISSIONS)
        finally:
            os.close(file)
        call.finish()

    def _utime(self, call: SystemCall) -> None:
        path = self._resolved(call, follow=not call.number("flags") & _AT_NO_FOLLOW)
        self._require(path, is_folder=os.path.isdir(path))
        given = call.memory("times", 32) if call.arguments["times"] else None
        with _parent_of(path) as (folder, name):
            os.utime(name, ns=_times(given, path), dir_fd=folder, follow_symlinks=False)
        call.finish()

    def _access(self, call: SystemCall) -> None:
        path = self._resolved(call, follow=True)
        may_write = self._rules.is_writable(path, is_folder=os.path.isdir(path))
        if not (may_write and os.access(path, call.number("mode"))):
            raise _NotOursError
        call.finish()

    def _resolved(
        self, call: SystemCall, argument: str = "path", folder: str = "dir", *, follow: bool = False
    ) -> str:
        """The real path that an argument names. It is the same inside the sandbox and out."""
        try:
            path = call.path(argument, folder)
        except OSError:
            raise _NotOursError from None
        if not self._rules.covers(os.path.normpath(path)):
            raise _NotOursError
        parent, name = os.path.split(path.rstrip("/"))
        if follow or name in (".", ".."):
            real = os.path.realpath(path)
        else:
            real = os.path.join(os.path.realpath(parent), name)
        if not self._rules.covers(real):
            raise _NotOursError
        return real

    def _both(self, call: SystemCall) -> tuple[str, str]:
        """If only one is the user's, the kernel says that they are on different devices."""
        return self._resolved(call), self._resolved(call, "to", "to_dir")

    def _require_move(self, source: str, destination: str) -> None:
        mode = os.lstat(source).st_mode
        link = os.readlink(source) if stat.S_ISLNK(mode) else None
        self._require(source, is_folder=stat.S_ISDIR(mode))
        self._require(destination, is_folder=stat.S_ISDIR(mode), link=link)

    def _require(self, path: str, *, is_folder: bool = False, link: str | None = None) -> None:
        if not self._rules.is_writable(path, is_folder=is_folder, link=link):
            self._rules.refused(path, is_folder=is_folder)
            raise PermissionError(errno.EACCES, path)


@contextmanager
def _parent_of(path: str) -> Iterator[tuple[int, str]]:
    """Its folder, opened without following a link that has appeared since the check."""
    *steps, name = path.split("/")
    folder = os.open("/", os.O_PATH)
    try:
        for step in filter(None, steps):
            inner = os.open(step, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder, name
    finally:
        os.close(folder)


@contextmanager
def _opened(path: str, flags: int, mode: int = 0) -> Iterator[int]:
    """Opening a pipe or a device would reach beyond the folder, or never return."""
    with _parent_of(path) as (folder, name):
        file = os.open(
            name, flags | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, mode, dir_fd=folder
        )
    try:
        if not stat.S_ISREG(os.fstat(file).st_mode):
            raise PermissionError(errno.EACCES, path)
        os.set_blocking(file, True)
        yield file
    finally:
        os.close(file)


def _mode_for(call: SystemCall) -> int:
    return call.number("mode") & _PERMISSIONS & ~call.umask()


def _everything_in(top: str) -> Iterator[str]:
    """What to append to `top` to name it, and each thing that moves with it."""
    pending, count = [""], 0
    while pending:
        yield (below := pending.pop())
        if stat.S_ISDIR(os.lstat(top + below).st_mode):
            pending += [f"{below}/{name}" for name in os.listdir(top + below)]
        if (count := count + 1) > MAX_MOVED_FILES:
            raise OSError(errno.EXDEV, top)  # Programs then copy, a file at a time.


def _times(given: bytes | None, path: str) -> tuple[int, int]:
    """The access and modification times that utimensat(2) is asked for, in nanoseconds."""
    old = os.lstat(path)
    pairs = struct.iter_unpack("qq", given) if given else [(0, _TIME_NOW)] * 2
    accessed, modified = (
        {_TIME_NOW: time.time_ns(), _TIME_OMIT: kept}.get(part, seconds * 10**9 + part)
        for (seconds, part), kept in zip(pairs, (old.st_atime_ns, old.st_mtime_ns), strict=True)
    )
    return accessed, modified
