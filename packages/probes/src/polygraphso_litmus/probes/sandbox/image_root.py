"""An unpacked container image as a sandbox's root."""

import os
import shutil
import stat
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from polygraphso_litmus.probes.knowledge.layout import HOME
from polygraphso_litmus.probes.sandbox.environment import CA_BUNDLE, CA_FOLDER, UID, USER
from polygraphso_litmus.probes.sandbox.interface import Mount

# What the namespace sandbox puts over an image, from its own root. Docker does likewise.
COVERED_FOLDERS = (HOME, "/tmp", CA_FOLDER)
COVERED_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/hostname", "/etc/nsswitch.conf")

_MOUNT_POINTS = (*COVERED_FOLDERS, "/dev", "/proc", "/sys", "/run/litmus/guest")
_CA_FILES = ("/etc/ssl/cert.pem", "/etc/pki/tls/cert.pem", "/etc/pki/tls/certs/ca-bundle.crt")
_ACCOUNTS = {
    "/etc/passwd": f"{USER}:x:{UID}:{UID}::{HOME}:/bin/sh",
    "/etc/group": f"{USER}:x:{UID}:",
}
_MAX_ACCOUNTS_BYTES = 2**20


class Image(Mount, frozen=True, kw_only=True):
    """A folder that has been through `prepare_root`. Launches see it as `/`, and no other mount.

    Only the sandbox's own helpers find it at `at`.
    """

    workdir: str


def image_among(mounts: Iterable[Mount]) -> Image | None:
    return next((mount for mount in mounts if isinstance(mount, Image)), None)


def prepare_root(root: Path) -> None:
    """No link in it is followed."""
    _make_harmless(root)
    for folder in _MOUNT_POINTS:
        _cleared(root, folder).mkdir()
    for file in COVERED_FILES:
        _cleared(root, file).touch()
    for file in _CA_FILES:
        _cleared(root, file).symlink_to(CA_BUNDLE)
    for file, line in _ACCOUNTS.items():
        path = root / file[1:]
        is_plain = not path.is_symlink() and path.is_file()
        own = path.read_bytes() if is_plain and path.stat().st_size < _MAX_ACCOUNTS_BYTES else b""
        _cleared(root, file).write_bytes(f"{line}\n".encode() + own)  # The first match wins.


def _make_harmless(root: Path) -> None:
    """No file stays set-uid, unreadable or open to other users, and no pipe stays at all."""
    root.chmod(0o755)
    pending = [root]
    while pending:
        for path in pending.pop().iterdir():
            mode = path.lstat().st_mode
            if stat.S_ISDIR(mode):
                path.chmod(0o755)
                pending.append(path)
            elif path.match("certifi/cacert.pem"):  # Many clients trust only that file.
                path.unlink()
                path.symlink_to(CA_BUNDLE)
            elif stat.S_ISREG(mode):
                path.chmod(0o755 if mode & 0o111 else 0o644)
            elif not stat.S_ISLNK(mode):
                path.unlink()


def _cleared(root: Path, name: str) -> Path:
    """A free path, below real folders."""
    *folders, last = PurePosixPath(name).parts[1:]
    path = root
    for folder in folders:
        path /= folder
        if path.is_symlink() or path.is_file():
            path.unlink()
        path.mkdir(exist_ok=True)
    path /= last
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()
    return path
