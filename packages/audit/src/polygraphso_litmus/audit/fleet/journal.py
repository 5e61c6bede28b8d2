"""What a batch has done, kept beside the bundles in a dot file, which an index does not read.

Each finished target appends one JSON line, and only then is its bundle written. So a kill at any
moment leaves no bundle unaccounted for, and an entry whose bundle is missing simply does not count.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import msgspec

from polygraphso_litmus.agent.index import bundle_path
from polygraphso_litmus.audit.fleet.job import Failure, Job, Result
from polygraphso_litmus.core.bundle import Bundle, parse_bundle
from polygraphso_litmus.core.canonical import canonical_hash
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import (
    read_json,
    require_writable,
    write_atomically,
    write_record,
)
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.stored import require_known_version
from polygraphso_litmus.core.version import METHODOLOGY_VERSION
from polygraphso_litmus.probes.evidence.verify import inconsistencies

JOURNAL_NAME = ".batch-journal"
JOURNAL_VERSION = 1
RESUME_ADVICE = "Finished targets are kept. To resume, run it again (without --regrade)."


class _Entry(Record, frozen=True):
    journal_version: int
    key: str
    target: str
    file: str | None = None
    verdict_hash: str | None = None
    failure: Failure | None = None


class Journal:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._path = folder / JOURNAL_NAME
        require_writable(self._path)
        self._entries = {entry.key: entry for entry in self._read()}

    def finished(self, job: Job) -> tuple[Path, Bundle] | None:
        """The job's bundle from an earlier run, if it is still there and sound."""
        entry = self._entries.get(_key(job))
        if not entry or not entry.file:
            return None
        path = self._folder / Path(entry.file).name
        try:
            bundle = parse_bundle(read_json(path))
        except UsageError:
            return None
        sound = bundle.verdict_hash == entry.verdict_hash and not inconsistencies(bundle)
        return (path, bundle) if sound else None

    def has_failed(self, job: Job) -> bool:
        entry = self._entries.get(_key(job))
        return bool(entry and entry.failure)

    def forget(self, jobs: Iterable[Job]) -> None:
        for job in jobs:
            self._entries.pop(_key(job), None)
        write_atomically(self._path, "".join(map(_line, self._entries.values())))

    def record(self, name: str, job: Job, result: Result) -> Path | None:
        """Returns where the bundle went, if there is one."""
        key, bundle = _key(job), result.bundle
        if not bundle:
            self._append(_Entry(JOURNAL_VERSION, key, name, failure=result.failure))
            return None
        path = bundle_path(self._folder, bundle.server_ref, bundle.resolved_version)
        is_server_json = job.folder is not None and bundle.server_ref != job.target
        if any(_launch(job)) or is_server_json:
            # The same server may be on another line, launched in another way.
            path = path.with_stem(f"{path.stem}-{key[2:10]}")
        self._append(_Entry(JOURNAL_VERSION, key, name, path.name, bundle.verdict_hash))
        write_record(path, bundle)
        return path

    def _append(self, entry: _Entry) -> None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with self._path.open("a+b") as file:
                file.seek(max(file.tell() - 1, 0))
                torn = file.read(1) not in (b"", b"\n")
                file.write(b"\n" * torn + _line(entry).encode())
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            message = f"Cannot write {self._path}: {error.strerror}."
            raise UsageError(message, RESUME_ADVICE) from None

    def _read(self) -> Iterable[_Entry]:
        for line in self._path.read_bytes().splitlines() if self._path.exists() else ():
            try:
                data = parse_json(line.decode("utf-8-sig"))
                require_known_version(data, "journalVersion", JOURNAL_VERSION, self._path)
                yield msgspec.convert(data, _Entry)
            except ValueError:
                continue  # Torn by a kill or a full disk. Its target is graded again.


def _line(entry: _Entry) -> str:
    return json.dumps(entry.to_dict()) + "\n"


def _launch(job: Job) -> list[object]:
    """Stored keys and file names are hashes of this list, so its form is fixed."""
    options = job.options
    launch = [options.server_args, options.server_env, options.entry, options.requirements]
    return [*launch, *filter(None, [options.fixtures])]


def _key(job: Job) -> str:
    """Limits and the choice of sandbox are left out, so that a resumed batch may change them."""
    return canonical_hash([METHODOLOGY_VERSION, job.target, job.folder, *_launch(job)])
