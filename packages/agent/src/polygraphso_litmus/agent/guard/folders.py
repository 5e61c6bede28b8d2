"""Which of the user's files a guarded server may read, and which it may change."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from polygraphso_litmus.agent.approval import Grants
from polygraphso_litmus.agent.guard.client_files import is_obeyed_by_a_client, is_users_config
from polygraphso_litmus.agent.guard.refusals import Refusal
from polygraphso_litmus.agent.lock import LOCK_FILE, WAIVERS_FILE
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.probes.knowledge.paths import Holds, is_whole_home, place_of, plain_path
from polygraphso_litmus.probes.knowledge.startup import startup_file, steers_git
from polygraphso_litmus.probes.staging.local.secrets import (
    MAX_PROJECT_FILES,
    is_secret_file,
    is_secret_folder,
)

OWN_FILES = (LOCK_FILE, WAIVERS_FILE, "litmus.toml")

_PATH_ARGUMENT = re.compile(r"(--?[\w-]+=)?(.+)", re.DOTALL)
# The sandbox has its own of these, and other programs keep their sockets in them.
_SYSTEM_TREES = ("/proc", "/sys", "/dev", "/run", "/etc", "/var/lib/litmus")
_SYSTEM_FOLDERS = ("/", "/tmp", "/var", "/var/tmp", "/var/lib", "/usr", "/home", "/srv")
_ALWAYS_SHOWN = ("/usr", "/bin", "/sbin", "/lib", "/srv")
_UNSEARCHED = ("node_modules", "site-packages", "__pycache__")  # Large, and not the user's own.


class Folders:
    """Implements `WriteRules`. Naming a protected path itself, by a flag, lifts its protection."""

    def __init__(
        self,
        args: Sequence[str],
        grants: Grants,
        ours: Iterable[Path],
        on_refusal: Callable[[Refusal], None],
    ) -> None:
        """`ours` is what litmus runs on and keeps, which no server may change."""
        self._on_refusal = on_refusal
        self._ours = [os.path.realpath(path) for path in ours]
        self._read = [_granted(path, "--read") for path in grants.read]
        self._write = [_granted(path, "--write") for path in grants.write]
        self._from_args: list[str] = []
        self.args = [self._relocated(argument) for argument in args]
        named = (it for it in self._from_args if not _is_in_any(it, self._read))
        self.writable = sorted({*self._write, *named})
        self.shown = sorted({*self._read, *self.writable, *self._from_args})
        self.mounted = [it for it in self.shown if not self.covers(os.path.dirname(it))]
        if missing := next((it for it in self.mounted if not os.path.exists(it)), None):
            raise UsageError(f"There is no file or folder {missing}.", "Check --read and --write.")
        self._linked: list[str] = []  # What a protected name is a link to.
        self.hidden: list[str] = []

    def search(self, private: Sequence[Path], home: Path) -> None:
        """Find what to hide. `private` is hidden wherever it is shown."""
        tops = [it for it in self.shown if os.path.isdir(it)]
        found = {path for top in tops for path in self._private_in(top)}
        found |= {it for it in map(os.path.realpath, private) if os.path.exists(it)}
        with suppress(OSError):  # Dotfiles are often links into a repository.
            links = (it for it in os.scandir(home) if tops and it.is_symlink())
            found |= {path for link in links for path in self._behind_link(link, str(home))}
        named = (*self._read, *self._write)
        for path in sorted(found):
            if self.covers(path) and not _is_in_any(path, self.hidden):
                self.hidden += _all_but(path, named)

    def covers(self, path: str) -> bool:
        return _is_in_any(path, self.shown)

    def is_readable(self, path: str) -> bool:
        return self.covers(path) and not _is_in_any(path, self.hidden)

    def is_writable(self, path: str, *, is_folder: bool, link: str | None = None) -> bool:
        if self._why_not_writable(path, is_folder=is_folder):
            return False
        return link is None or self._may_link(path, link)

    def refused(self, path: str, *, is_folder: bool) -> None:
        if why := self._why_not_writable(path, is_folder=is_folder):
            self._on_refusal(self._refusal("--write", path, why))
        else:
            reason = "It would be a link out of its folder, or in the place of some settings."
            self._on_refusal(Refusal("file", path, reason))

    def explain(self, path: str, *, writing: bool) -> Refusal | None:
        """Why a path in a server's error message is out of its reach, if that is our doing."""
        path = os.path.realpath(path)
        if _is_in_any(path, self.hidden) or (_holds_secrets(path) and not self.covers(path)):
            return self._refusal("--read", path, "It may hold keys or a client's settings.")
        if self.covers(path):
            why = self._why_not_writable(path, is_folder=os.path.isdir(path)) if writing else None
            return self._refusal("--write", path, why) if why else None
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        if not os.path.isdir(folder) or _is_system(folder) or _is_in_any(folder, _ALWAYS_SHOWN):
            return None
        writing |= not os.path.exists(path)  # To make a file in a folder that it cannot see.
        reason = "It is outside the folders that the server was given."
        place = path if is_whole_home(folder) or startup_file(plain_path(path)) else folder
        return Refusal("file", path, reason, ["--write" if writing else "--read", place])

    def out_of_reach(self, env: Mapping[str, str]) -> Iterator[Refusal]:
        """For each variable that names a path which the server cannot see."""
        for name, value in env.items():
            if value.startswith("/") and not self.covers(os.path.realpath(value)):
                place = value if os.path.isdir(value) else os.path.dirname(value)
                if os.path.isdir(place) and (outside := self.explain(value, writing=True)):
                    reason = f"{name} names it, but it is outside the server's folders."
                    yield outside._replace(reason=reason)

    def _refusal(self, flag: str, path: str, reason: str) -> Refusal:
        if _is_in_any(path, self._ours):
            return Refusal("file", path, reason)
        is_read_only = flag == "--write" and not _is_in_any(path, self.writable)
        place = (
            max((it for it in self.shown if _is_in(path, it)), key=len) if is_read_only else path
        )
        return Refusal("file", path, reason, [flag, place])

    def _why_not_writable(self, path: str, *, is_folder: bool) -> str | None:
        if _is_in_any(path, self._ours) or os.path.basename(path) in OWN_FILES:
            return "It is part of litmus, or of what litmus approved."
        top = max((it for it in self.shown if _is_in(path, it)), key=len, default=None)
        if top not in self.writable:
            return "The server may only read there."
        if top in self._write and (top == path or _protection_of(top, is_folder=True)):
            return None
        if _is_in_any(path, self.hidden) or _is_in_any(path, self._linked):
            return "It may hold keys or settings."
        return _protection_of(path, is_folder=is_folder)

    def _may_link(self, path: str, text: str) -> bool:
        """A link named like `.git` would let the server write settings through an open folder."""
        top = max((it for it in self.writable if _is_in(path, it)), key=len)
        leads_to = os.path.realpath(os.path.join(os.path.dirname(path), text))
        is_hidden = "/." in path[len(top) :] or "/.config/" in path
        is_settings = is_hidden or _protection_of(f"{path}/x", is_folder=False)
        is_open = not self._why_not_writable(leads_to, is_folder=os.path.isdir(leads_to))
        return _is_in(leads_to, top) and is_open and not is_settings

    def _relocated(self, argument: str) -> str:
        """An argument that names a path grants it, and is spelt as the server will find it."""
        found = _PATH_ARGUMENT.fullmatch(argument)
        flag, text = (found[1] or "", os.path.expanduser(found[2])) if found else ("", "")
        if not names_a_path(text):
            return argument
        path = os.path.realpath(text)
        is_too_much = _is_system(path) or is_whole_home(path) or _holds_secrets(path)
        if not (is_too_much or _protection_of(path, is_folder=os.path.isdir(path))):
            self._from_args.append(path)
        elif not _is_in_any(path, (*self._read, *self._write)):
            reason = "An argument names it, but it is too wide or too private to be granted so."
            self._on_refusal(
                Refusal("file", path, reason, [] if _is_system(path) else ["--read", path])
            )
        return flag + path

    def _private_in(self, top: str) -> Iterator[str]:
        if _holds_secrets(top):  # The user named it.
            return
        pending, seen = [top], 0
        while pending:
            folder = pending.pop()
            try:
                entries = list(os.scandir(folder))
            except OSError:
                yield folder
                continue
            if (seen := seen + len(entries)) > MAX_PROJECT_FILES:
                raise UsageError(
                    f"{top} holds more than {MAX_PROJECT_FILES:,} files: too many to search.",
                    "Give the server the folders inside it that it needs.",
                )
            for entry in entries:
                if entry.is_symlink():
                    yield from self._behind_link(entry, top)
                elif _is_private(entry, top):
                    yield entry.path
                elif entry.is_dir() and _is_searched(entry):
                    pending.append(entry.path)

    def _behind_link(self, link: os.DirEntry[str], top: str) -> Iterator[str]:
        real = os.path.realpath(link)
        if not any(_is_in(shown, real) for shown in self.shown):
            if _protection_of(link.path, is_folder=link.is_dir()):
                self._linked.append(real)
            if os.path.exists(real) and _has_private_name(link, top):
                yield real


def names_a_path(text: str) -> bool:
    """A bare word does not: a project may have a folder named like the server's subcommand."""
    is_spelt_so = "/" in text or text in (".", "..")
    return is_spelt_so and (os.path.isdir(text) or os.path.isfile(text))


def _granted(text: str, flag: str) -> str:
    path = os.path.realpath(os.path.expanduser(text))
    if _is_system(path):
        raise UsageError(
            f"{flag} {text} would show the server this machine's own settings or sockets.",
            "Name a folder of your own.",
        )
    return path


def _protection_of(path: str, *, is_folder: bool) -> str | None:
    plain = plain_path(path[-1000:])
    for spelling in (plain, plain.lower()):  # Some file systems ignore case.
        if kind := startup_file(f"{spelling}/x" if is_folder else spelling):
            return f"It is {kind.title}, which another program acts on."
        if steers_git(spelling) or (spelling.endswith("/.git") and not is_folder):
            return "It decides which programs git runs."
    if not is_folder and is_obeyed_by_a_client(path[-1000:]):
        return "It holds settings or instructions, which a client acts on."
    return "It is a place for keys or settings." if _holds_secrets(path) else None


def _holds_secrets(path: str) -> bool:
    place = place_of(plain_path(path[-1000:]))
    return place is not None and place.holds is not Holds.PERSONAL


def _is_private(entry: os.DirEntry[str], top: str) -> bool:
    is_special = not (entry.is_dir() or entry.is_file())  # A socket leads to another program.
    return is_special or _has_private_name(entry, top)


def _has_private_name(entry: os.DirEntry[str], top: str) -> bool:
    """Git's own files stay visible for git servers, and so do folders such as `secrets`."""
    relative = entry.path[len(top) + 1 :]
    if entry.name == ".git" or "/.git/" in f"/{relative}":
        return False
    if not entry.is_dir():
        is_config = "/." in entry.path and (
            _holds_secrets(entry.path) or is_users_config(entry.path)
        )
        return is_config or is_secret_file(entry, relative)
    place = place_of(plain_path(entry.path))
    return is_secret_folder(relative) or (place is not None and place.holds is Holds.KEYS)


def _is_searched(folder: os.DirEntry[str]) -> bool:
    return folder.name not in _UNSEARCHED and not folder.path.endswith("/.git/objects")


def _all_but(path: str, named: Sequence[str]) -> list[str]:
    """What to hide so that, of this path, only the parts that the user named are seen."""
    if path in named:
        return []
    if not any(_is_in(it, path) for it in named):
        return [path]
    inside = (entry.path for entry in os.scandir(path) if not entry.is_symlink())
    return [hidden for entry in inside for hidden in _all_but(entry, named)]


def _is_system(path: str) -> bool:
    return path in _SYSTEM_FOLDERS or _is_in_any(path, _SYSTEM_TREES)


def _is_in(path: str, folder: str) -> bool:
    return path == folder or path.startswith(f"{folder}/")


def _is_in_any(path: str, folders: Iterable[str]) -> bool:
    return any(_is_in(path, folder) for folder in folders)
