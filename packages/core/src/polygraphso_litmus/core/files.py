"""Reading the files that users hand us, and writing ours without ever leaving half of one."""

import codecs
import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from polygraphso_litmus.core.canonical import canonical_json
from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.jsontext import parse_json
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.core.streams import try_device

MAX_FILE_BYTES = 256 * 2**20

# UTF-32 first: its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def decode_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or UTF-32, dropping a byte order mark. Raises UnicodeDecodeError."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding)
    if len(data) >= 2 and data[:2].count(0) == 1:
        return data.decode("utf-16-le" if data[0] else "utf-16-be")
    return data.decode()


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB.", "Give a smaller file.")
    try:
        return decode_text(data)
    except UnicodeDecodeError as error:
        raise UsageError(
            f"{path} is not UTF-8 or UTF-16 text (byte {error.start}).", "Save it as UTF-8."
        ) from None


def read_json(path: Path) -> Any:
    try:
        return parse_json(read_text(path))
    except ValueError as error:
        raise UsageError(
            f"{path} is not valid JSON: {error}.", "Fix it or save it again."
        ) from None


def write_atomically(path: Path, text: str) -> None:
    """Replace `path` in one step. A device or pipe, such as /dev/stdout, is written in place."""
    data = text.encode(errors="backslashreplace")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def write_record(path: Path, record: Record) -> None:
    """Save a bundle, a transcript or the like as one line of canonical JSON."""
    write_atomically(path, canonical_json(record) + "\n")


def attempt_all(*steps: Callable[[], object]) -> None:
    """Take every step, so that one file that cannot be written loses no other. Then raise."""
    errors = []
    for step in steps:
        try:
            step()
        except UsageError as error:
            errors.append(error)
    if errors:
        raise UsageError(" ".join(error.message for error in errors), errors[0].advice)


def require_writable(path: Path) -> None:
    """Fail before the work, not after it, when its result could not be saved."""
    try:
        with suppress(FileNotFoundError):
            mode = path.stat().st_mode
            if stat.S_ISDIR(mode):
                raise _unwritable(path, "it is a folder")
            if not os.access(path, os.W_OK):
                raise _unwritable(path, "permission denied")
            if stat.S_ISCHR(mode):
                with path.open("wb") as device:
                    try_device(device.fileno())
            if not stat.S_ISREG(mode):
                return
        folder = next(place for place in Path(os.path.realpath(path)).parents if place.exists())
        draft = _draft_in(folder)
        try:
            draft.write_bytes(b"\n")  # An empty file would fit on a full disk.
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _draft_in(folder: Path) -> Path:
    return folder / f".{os.urandom(6).hex()}.tmp"


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_in(path.parent)
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _unwritable(path: Path, why: str | None) -> UsageError:
    return UsageError(f"Cannot write {path}: {why}.", "Choose another path.")
