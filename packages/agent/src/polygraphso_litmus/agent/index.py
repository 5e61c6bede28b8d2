"""A folder of evidence bundles, read as an index of grades.

Every `*.json` file at any depth counts, whatever its name, and dot files do not. A file that is
not a bundle, or a bundle that disagrees with itself, is reported and never served.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

from msgspec import structs

from polygraphso_litmus.agent.bundles import (
    is_default_launch,
    published_detail,
    server_bundle,
)
from polygraphso_litmus.agent.identity import identity, split_pin
from polygraphso_litmus.agent.published import (
    ListedServer,
    Listing,
    Lookup,
    page_of,
)
from polygraphso_litmus.core.bundle import Bundle, Grade
from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.files import write_atomically
from polygraphso_litmus.onchain.evidence import BundleSource, bundle_data
from polygraphso_litmus.onchain.schemas import epoch_seconds
from polygraphso_litmus.probes.evidence.verify import inconsistencies


def bundle_path(folder: Path, server_ref: str, version: str | None) -> Path:
    """Where `store_bundle` keeps this version: a readable name that is safe on any file system."""
    name = identity(server_ref) + (f"@{version}" if version else "")
    readable = re.sub(r"[^A-Za-z0-9@.-]+", "_", name).strip("._")[:100]
    # Names that differ only in case or punctuation must not share a file.
    digest = hashlib.sha256(name.encode(errors="backslashreplace")).hexdigest()[:12]
    return folder / f"{readable}-{digest}.json"


def store_bundle(folder: str | os.PathLike[str], bundle: BundleSource) -> Path:
    """Add a bundle to an index, replacing the one stored for the same version."""
    data = bundle_data(bundle)
    parsed = server_bundle(data, "The value to store")
    path = bundle_path(Path(folder), parsed.server_ref, parsed.resolved_version)
    write_atomically(path, canonical_json(data) + "\n")
    return path


class Index:
    """The folder as it is now. Files that have not changed are not parsed again."""

    def __init__(self, folder: Path) -> None:
        require_index(folder)
        self._folder = folder.absolute()
        self._faults: list[str] = []
        self._servers: dict[str, list[_Entry]] = {}
        for path in json_files(self._folder, self._faults):
            entry = _open(path)
            if isinstance(entry, str):
                self._faults.append(entry)
            else:
                self._servers.setdefault(identity(entry.bundle.server_ref), []).append(entry)

    @property
    def skipped(self) -> list[str]:
        """The files left out so far, and why. They are named relative to the folder."""
        prefix = f"{self._folder}{os.sep}"
        return [fault.replace(prefix, "") for fault in dict.fromkeys(self._faults)]

    def find(self, target: str) -> Bundle | None:
        """The bundle of the pinned version, or else of the version graded last."""
        key, pin = split_pin(target)
        bundles = self._sound(self._servers.get(identity(key), []))
        pinned = [bundle for bundle in bundles if pin and bundle.resolved_version == pin]
        return _current_bundle(pinned or bundles)

    def check(self, target: str) -> Lookup:
        bundle, pin = self.find(target), split_pin(target)[1]
        if bundle is None:
            return Lookup("not_available", target, skipped=self.skipped)
        return Lookup(
            "graded",
            target,
            bundle.grade,
            published_detail(bundle),
            current_version=pin,
            version_match=bundle.resolved_version == pin if pin else None,
            skipped=self.skipped,
        )

    def listing(self, grade: Grade | None, limit: int | None, offset: int) -> Listing:
        """Each server once, with its newest grade."""
        servers = [
            ListedServer(bundle.server_ref, bundle.grade, bundle.resolved_version)
            for entries in self._servers.values()
            if (bundle := _current_bundle(self._sound(entries)))
        ]
        return structs.replace(page_of(servers, grade, limit, offset), skipped=self.skipped)

    def _sound(self, entries: list["_Entry"]) -> list[Bundle]:
        self._faults += [entry.fault for entry in entries if entry.fault]
        return [entry.bundle for entry in entries if not entry.fault]


def require_index(folder: Path) -> None:
    if not os.path.isdir(folder):
        raise UsageError(
            f"The index {folder} is not a folder.",
            "Point --index or LITMUS_INDEX at a folder of evidence bundles.",
        )


def _current_bundle(bundles: list[Bundle]) -> Bundle | None:
    """Of the version graded last, the newest bundle, by the default launch if there is one.

    A lookup names no arguments, so a run with `--read-only` must not hide a plain run's F.
    """
    if not bundles:
        return None
    version = max(bundles, key=_recency).resolved_version
    runs = [bundle for bundle in bundles if bundle.resolved_version == version]
    return max(runs, key=lambda bundle: (is_default_launch(bundle), _recency(bundle)))


def _recency(bundle: Bundle) -> tuple[float, Grade]:
    """A sort key: by time, then by the worse grade. An unreadable time sorts as the oldest."""
    try:
        return epoch_seconds(bundle.ran_at), bundle.grade
    except ValueError:
        return 0, bundle.grade


class _Entry:
    def __init__(self, path: Path, bundle: Bundle) -> None:
        self.path = path
        self.bundle = bundle

    @cached_property
    def fault(self) -> str | None:
        """Checked on demand, as it costs far more than parsing and a lookup needs one server."""
        faults = inconsistencies(self.bundle)
        return f"{self.path} disagrees with itself. {' '.join(faults)}" if faults else None


def json_files(folder: Path, skipped: list[str]) -> Iterator[Path]:
    """The files that count as an index's. A folder that cannot be read is added to `skipped`."""

    def report(error: OSError) -> None:
        skipped.append(f"Cannot read {error.filename}: {error.strerror}.")

    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(".json") and not name.startswith("."):
                yield Path(parent, name)


def _open(path: Path) -> _Entry | str:
    """A file's bundle, or why it has none."""
    try:
        status = path.stat()
    except OSError as error:
        return f"Cannot read {path}: {error.strerror}."
    if not path.is_file():
        return f"{path} is not a regular file."
    return _parse(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=10_000)
def _parse(path: Path, revision: tuple[int, ...]) -> _Entry | str:
    """`revision` only keys the cache."""
    try:
        return _Entry(path, server_bundle(bundle_data(path), str(path)))
    except UsageError as error:
        return error.message
