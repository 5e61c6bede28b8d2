"""The store of finished stages.

    stages/NAME/stage.json   what the stage is; no step can write to it
    stages/NAME/files/       what the target sees
    drafts/NAME.RANDOM/      a stage being made, or being removed
    locks/NAME               held by whoever makes or removes that stage

A stage appears and disappears by one rename, so a kill at any moment leaves at most a draft.
"""

import asyncio
import hashlib
import os
import re
import sys
import weakref
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from polygraphso_litmus.core.blocking import in_thread
from polygraphso_litmus.core.errors import StagingError
from polygraphso_litmus.core.jsontext import map_strings
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.staging.interface import Dependency, Hint
from polygraphso_litmus.probes.staging.starts import Start
from polygraphso_litmus.probes.staging.untrusted import names_inside, remove, size_of

STAGE_FORMAT_VERSION = 1
LABEL = "stage.json"
_LOCK_POLL_SECONDS = 0.1


class Recipe(Record, frozen=True, kw_only=True):
    """Everything that decides what a stage holds."""

    subject: str  # A ref's key, or what the dependencies are for.
    version: str = ""
    runtime: str
    inputs: str  # A digest of extra requirements, lock files and the like.
    source: str  # A digest of the registries in use.
    built: bool = False  # Whether install scripts have run.
    as_released: bool = False
    newer_python: bool = False

    @property
    def name(self) -> str:
        readable = re.sub(r"[^a-z0-9]+", "-", f"{self.subject} {self.version}".lower())
        return f"{readable[:48].strip('-')}-{digest(STAGE_FORMAT_VERSION, self)}"


class Contents(Record, frozen=True, kw_only=True):
    version: str | None = None
    starts: Sequence[Start] = ()
    import_roots: Sequence[str] = ()  # Folders of a repository to put on Python's path.
    interpreter: str | None = None  # A Python on this machine, if litmus's own is too old.
    egress: Sequence[str] = ()
    dependencies: Sequence[Dependency] = ()
    unbuilt: Sequence[str] = ()  # npm packages whose install scripts were left out.
    hints: Sequence[Hint] = ()
    resolved_as_of: str | None = None


class Label(Record, frozen=True):
    format_version: int
    recipe: Recipe
    contents: Contents
    size: int


class Entry(msgspec.Struct, frozen=True):
    """A stage in a listing. Unlike `Stage`, it does not keep the stage from being pruned."""

    name: str
    label: Label | None  # None if it is damaged, or from another release.
    size: int
    used: float

    @property
    def title(self) -> str:
        if self.label is None:
            return f"{self.name} (unreadable)"
        recipe = self.label.recipe
        title = f"{recipe.subject}@{recipe.version}" if recipe.version else recipe.subject
        notes = {"as released": recipe.as_released, "scripts run": recipe.built}
        return title + "".join(f" ({note})" for note, applies in notes.items() if applies)

    @property
    def runtime(self) -> str:
        return self.label.recipe.runtime if self.label else ""


class Draft(msgspec.Struct, frozen=True):
    files: Path  # Becomes the stage.
    scratch: Path  # Thrown away.


class Stage:
    """A finished stage. It cannot be pruned while this object lives."""

    def __init__(self, folder: Path) -> None:
        # The open file is the lease: by its lock or, on Windows, by blocking the rename.
        self._lease = os.open(folder / LABEL, os.O_RDONLY)
        weakref.finalize(self, os.close, self._lease)
        if sys.platform != "win32":
            import fcntl

            fcntl.flock(self._lease, fcntl.LOCK_SH)
        self.label = msgspec.json.decode((folder / LABEL).read_bytes(), type=Label)
        self.contents = self.label.contents
        self.files = folder / "files"


Fill = Callable[[Draft], Awaitable[Contents]]


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(msgspec.to_builtins(values)).encode()).hexdigest()[:20]


class StageCache:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._stages = folder / "stages"
        self._drafts = folder / "drafts"

    def find(self, recipe: Recipe) -> Stage | None:
        try:
            stage = Stage(self._stages / recipe.name)
        except (OSError, ValueError):
            return None
        interpreter = stage.contents.interpreter
        if not stage.files.is_dir() or (interpreter and not os.path.exists(interpreter)):
            return None
        with suppress(OSError):  # The cache may be read-only.
            os.utime(self._stages / recipe.name)
        return stage

    async def find_or_make(self, recipe: Recipe, fill: Fill, on_wait: Callable[[], None]) -> Stage:
        waited = False
        try:
            while (stage := self.find(recipe)) is None:
                with self._lock(recipe.name) as locked:
                    if locked:
                        return self.find(recipe) or await self._make(recipe, fill)
                if not waited:
                    on_wait()
                    waited = True
                await asyncio.sleep(_LOCK_POLL_SECONDS)
        except OSError as error:
            raise StagingError(
                f"Cannot stage into {self.folder}: {error.strerror or error}.",
                "Free some space with `cache prune`, or set LITMUS_CACHE_DIR to a writable folder.",
            ) from error
        return stage

    def entries(self) -> Iterator[Entry]:
        for name in names_inside(self._stages, "."):
            folder = self._stages / name
            if not _is_stage_name(name):
                continue
            try:
                label = msgspec.json.decode((folder / LABEL).read_bytes(), type=Label)
            except (OSError, ValueError):
                label = None
            with suppress(FileNotFoundError):
                yield Entry(
                    name, label, label.size if label else size_of(folder), folder.stat().st_mtime
                )

    def discard(self, name: str) -> bool:
        """Remove a stage, unless a run is using it."""
        with self._lock(name) as locked:
            return locked and self._discard_unless_leased(name)

    def sweep(self) -> None:
        """Remove what killed runs left behind."""
        for name in {draft.partition(".")[0] for draft in names_inside(self._drafts, ".")}:
            if _is_stage_name(name):
                with self._lock(name) as locked:
                    if locked:
                        self._remove_drafts(name)

    async def _make(self, recipe: Recipe, fill: Fill) -> Stage:
        await asyncio.to_thread(self._remove_drafts, recipe.name)
        await asyncio.to_thread(self.sweep)
        folder = self._new_draft(recipe.name)
        draft = Draft(folder / "stage" / "files", folder / "scratch")
        try:
            draft.files.mkdir(parents=True)
            draft.scratch.mkdir()
            contents = await fill(draft)
            size = await in_thread(size_of, draft.files)
            label = Label(STAGE_FORMAT_VERSION, recipe, contents, size)
            (draft.files.parent / LABEL).write_bytes(_encode(label))
            self._stages.mkdir(exist_ok=True)
            remove(self._stages / recipe.name)  # Only an unusable one can be there.
            draft.files.parent.rename(self._stages / recipe.name)
            return Stage(self._stages / recipe.name)
        finally:
            await asyncio.to_thread(remove, folder)

    def _discard_unless_leased(self, name: str) -> bool:
        folder, discarded = self._stages / name, self._new_draft(name)
        try:
            with _exclusively(folder / LABEL):
                folder.rename(discarded)
        except (BlockingIOError, PermissionError):
            return False
        except FileNotFoundError:
            return True
        remove(discarded)
        return True

    def _new_draft(self, name: str) -> Path:
        # A killed run's container may still be writing to its own draft.
        self._drafts.mkdir(parents=True, exist_ok=True)
        return self._drafts / f"{name}.{os.urandom(4).hex()}"

    def _remove_drafts(self, name: str) -> None:
        for draft in self._drafts.glob(f"{name}.*"):
            remove(draft)

    @contextmanager
    def _lock(self, name: str) -> Iterator[bool]:
        """Never blocks, so that waiting stays cancellable. The system drops a dead run's lock."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / "locks" / name)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()


def _is_stage_name(name: str) -> bool:
    """The user chooses the cache folder, so it may hold other files, which must stay."""
    return bool(re.fullmatch(r"[a-z0-9-]+-[0-9a-f]{20}", name))


def _encode(label: Label) -> bytes:
    # Manifests can hold lone surrogates, which UTF-8 cannot.
    data = map_strings(label.to_dict(), lambda text: text.encode(errors="replace").decode())
    return msgspec.json.encode(data)


@contextmanager
def _exclusively(label: Path) -> Iterator[None]:
    if sys.platform != "win32" and label.is_file():
        import fcntl

        with label.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            yield
    else:
        yield
