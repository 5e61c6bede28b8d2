"""Having the discovered clients start their approved servers through the guard, and undoing it.

An entry keeps its own command after the guard's `--`. So the client still fills in its
placeholders and secrets, discovery still sees what it runs, and undoing needs no record.
"""

import os
import shlex
import shutil
import stat
import sys
import sysconfig
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from polygraphso_litmus.agent.approval import PROGRAM
from polygraphso_litmus.agent.guard.log import state_folder
from polygraphso_litmus.agent.lock import LOCK_FILE, Lock
from polygraphso_litmus.audit.approvals.entries import ConfigEntry
from polygraphso_litmus.audit.approvals.matching import as_launched, name_in
from polygraphso_litmus.audit.approvals.rewriting import ConfigText
from polygraphso_litmus.audit.discovery.command_line import program_name
from polygraphso_litmus.audit.discovery.found import Found, UnusableError
from polygraphso_litmus.audit.discovery.launchers import is_launcher
from polygraphso_litmus.audit.discovery.secrets import words_without_secrets
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.refs import is_remote, kind_of
from polygraphso_litmus.probes.knowledge.clients import CLIENTS


class EntryEdit(Struct, frozen=True):
    found: Found
    before: str  # Its command line, without secrets, as is the next.
    after: str


class FileEdit(Struct, frozen=True):
    path: Path
    before: bytes
    after: bytes
    entries: Sequence[EntryEdit]


class Plan(Struct, frozen=True):
    files: list[FileEdit] = []
    left: list[tuple[Found, str]] = []  # Each entry that stays as it is, with the reason.
    unchanged: list[Found] = []  # Those that are as wanted already.


# Edits the text, and returns the entry's new words. None if it is as wanted already.
_Edit = Callable[[ConfigText, Found, ConfigEntry], list[str] | None]


def plan_protection(
    everything: Sequence[Found], lock: Lock, path: Path, project: Path, environ: Mapping[str, str]
) -> Plan:
    def wrap(text: ConfigText, found: Found, entry: ConfigEntry) -> list[str] | None:
        if entry.guard:
            return None
        name = _approved_name(found, entry, lock, path)
        # A project's config is for other machines too.
        is_shared = found.project is not None and found.path.is_relative_to(found.project)
        is_relative = is_shared and path.is_relative_to(project)
        place = os.path.relpath(path, entry.start) if is_relative else str(path)
        guard = [_program(environ, by_name=is_shared), "guard", name, "--lock", place, "--"]
        text.wrap(found.keys, guard)
        return [*guard, *entry.words]

    return _plan([it for it in everything if not it.disabled], wrap, path)


def plan_undoing(everything: Sequence[Found]) -> Plan:
    def unwrap(text: ConfigText, found: Found, entry: ConfigEntry) -> list[str] | None:
        if not entry.guard:
            return None
        text.unwrap(found.keys, len(entry.guard))
        return entry.words[len(entry.guard) :]

    return _plan(everything, unwrap, Path(LOCK_FILE))


def rewrite_file(edit: FileEdit, environ: Mapping[str, str]) -> Path:
    """Returns the backup. It is kept apart, as a copy beside a config could be committed."""
    real = Path(os.path.realpath(edit.path))
    folder = state_folder(environ) / "backups"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        backup = _written(folder, time.strftime("%Y%m%d-%H%M%S-"), f"-{real.name}", edit.before)
        draft = _written(real.parent, ".", ".tmp", edit.after)
        try:
            status = real.stat()
            with suppress(PermissionError, AttributeError):
                os.chown(draft, status.st_uid, status.st_gid)
            draft.chmod(stat.S_IMODE(status.st_mode))
            if real.read_bytes() != edit.before:
                raise UsageError(f"{edit.path} has changed meanwhile.", "Run the command again.")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot rewrite {edit.path}: {error.strerror}.", "It is as it was."
        ) from None
    return backup


def _plan(everything: Sequence[Found], edit: _Edit, lock: Path) -> Plan:
    plan = Plan()
    by_file: dict[str, dict[object, Found]] = {}
    for found in everything:
        if found.kind == "server":
            by_file.setdefault(os.path.realpath(found.path), {}).setdefault(found.keys, found)
        elif found.kind == "config" and found.problem:
            plan.left.append((found, found.problem))
    for entries in by_file.values():
        _plan_file(list(entries.values()), edit, lock, plan)
    return plan


def _plan_file(entries: list[Found], edit: _Edit, lock: Path, plan: Plan) -> None:
    path, edits = entries[0].path, []
    try:
        before = path.read_bytes()
        text = ConfigText(before.decode(), path.suffix)
    except (OSError, UnicodeError):
        plan.left.extend((found, "Its file cannot be read as UTF-8.") for found in entries)
        return
    for found in entries:
        entry = ConfigEntry(found, lock)
        try:
            if (after := edit(text, found, entry)) is None:
                plan.unchanged.append(found)
            else:
                edits.append(EntryEdit(found, _shown(entry.words), _shown(after)))
        except UnusableError as error:
            plan.left.append((found, str(error)))
    if edits:
        plan.files.append(FileEdit(path, before, text.text.encode(), edits))


def _approved_name(found: Found, entry: ConfigEntry, lock: Lock, path: Path) -> str:
    """Raises UnusableError with the reason for leaving the entry as it is."""
    if not found.server:
        raise UnusableError(found.problem or "It cannot be graded.")
    target, words = str(found.server.target), entry.words
    if found.installed_in or found.client not in {client.name for client in CLIENTS}:
        raise UnusableError("It belongs to a plugin or an extension, which is pinned as a whole.")
    if is_remote(target):
        raise UnusableError("It is remote, and its client signs in to it. Guard it by hand.")
    if kind_of(target).name == "oci":
        raise UnusableError("The guard cannot run a container image yet.")
    is_direct = is_launcher(words[0]) or Path(target).name.lower() == program_name(words[0])
    if (
        not is_direct
        or entry.data.get("envFile")
        or any(it.startswith("--env-file") for it in words)
    ):
        raise UnusableError("A wrapper or a file gives it settings, which the guard would not.")
    if variable := entry.steering_variable():
        raise UnusableError(f"Its {variable} would also apply to the guard, outside the sandbox.")
    name = name_in(lock, path, as_launched(found, path), found.name)
    if name is None or name.startswith("-"):
        raise UnusableError(f"It is not approved as it is now. Run `{PROGRAM} approve`.")
    return name


def _program(environ: Mapping[str, str], *, by_name: bool) -> str:
    """A desktop client has a short PATH, so its own config gets the whole path."""
    on_path = shutil.which(PROGRAM, path=environ.get("PATH"))
    if by_name and on_path:
        return PROGRAM
    beside = (sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0]))
    if program := shutil.which(PROGRAM, path=os.pathsep.join(beside)) or on_path:
        return os.path.abspath(program)
    raise UsageError(f"There is no {PROGRAM} program for clients to start.", "Put it on PATH.")


def _shown(words: Sequence[str]) -> str:
    return shlex.join(words_without_secrets(words))


def _written(folder: Path, prefix: str, suffix: str, data: bytes) -> Path:
    """A new file that only its owner can read."""
    descriptor, name = tempfile.mkstemp(suffix, prefix, folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(descriptor)
    except OSError:
        os.unlink(name)
        raise
    return Path(name)
