"""`litmus.lock`: the servers, skills and plugins that a team has approved."""

import json
import os
from pathlib import Path

from polygraphso_litmus.agent.approval import Approval
from polygraphso_litmus.core.bundle import Grade
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import read_json, write_atomically
from polygraphso_litmus.core.quoting import visible_json
from polygraphso_litmus.core.record import Record, convert
from polygraphso_litmus.core.stored import require_known_version

LOCK_FILE = "litmus.lock"
WAIVERS_FILE = ".litmus-waivers.toml"
LOCK_VERSION = 1


class Pin(Record, frozen=True, forbid_unknown_fields=True):
    """A skill or plugin."""

    content_hash: str
    grade: Grade


class Lock(Record, frozen=True, forbid_unknown_fields=True):
    """A misspelt key is an error: a lost digest would let any code run."""

    lock_version: int
    servers: dict[str, Approval] = {}
    skills: dict[str, Pin] = {}  # By path or ref, as are the plugins.
    plugins: dict[str, Pin] = {}


def read_lock(path: Path) -> Lock:
    data = read_json(path)
    require_known_version(data, "lockVersion", LOCK_VERSION, path)
    advice = "Take it from version control, or remove it and run `polygraphso-litmus approve`."
    lock = convert(data, Lock, f"{path} is not a lock file", advice)
    for it in lock.servers.values():
        if "\0" in "".join([it.target, *it.code, *it.args, *it.grants.flags()]):
            raise UsageError(f"{path} has a NUL character in a path or an argument.", advice)
    return lock


def read_lock_or_empty(path: Path) -> Lock:
    return read_lock(path) if os.path.lexists(path) else Lock(LOCK_VERSION)


def write_lock(path: Path, lock: Lock) -> None:
    """One value a line and in a fixed order, so that a review shows just what has changed."""
    data = {
        key: dict(sorted(value.items())) if isinstance(value, dict) else value
        for key, value in lock.to_dict().items()
    }
    write_atomically(path, visible_json(json.dumps(data, indent=2, ensure_ascii=False)) + "\n")


def nearest_lock(folder: Path) -> Path:
    """In this folder, or above it within its repository. Else where a new one would go."""
    folder = folder.absolute()
    above = [folder, *folder.parents]
    root = next((at for at, it in enumerate(above) if os.path.lexists(it / ".git")), 0)
    files = (it / LOCK_FILE for it in above[: root + 1])
    return next(filter(os.path.lexists, files), folder / LOCK_FILE)


def portable(path: str | Path, lock: Path) -> str:
    """A path as a lock holds it, so that it means the same on a colleague's machine."""
    real, home = Path(os.path.realpath(os.path.expanduser(path))), Path.home().resolve()
    for mark, base in ((".", lock.parent.resolve()), ("~", home)):
        if real.is_relative_to(base):
            return "/".join([mark, *real.relative_to(base).parts])
    return str(real)


def located(path: str, lock: Path) -> str:
    """The reverse of `portable`."""
    return os.path.abspath(lock.parent / os.path.expanduser(path))


def approval_named(lock: Lock, name: str, path: Path) -> Approval:
    if name not in lock.servers:
        known = f"It has {', '.join(sorted(lock.servers))}. " if lock.servers else ""
        raise UsageError(
            f"{path} has no server named {name}.",
            f"{known}Add one with `polygraphso-litmus approve TARGET`.",
        )
    return lock.servers[name]
