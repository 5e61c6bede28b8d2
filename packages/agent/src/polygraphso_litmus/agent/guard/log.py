"""The guard's log: one JSON object a line, with no argument, answer or secret in it."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec

from polygraphso_litmus.core.errors import UsageError
from polygraphso_litmus.core.record import Record
from polygraphso_litmus.probes.knowledge.clients import home_folder

LOG_VERSION = 1
MAX_BYTES = 8 * 2**20
OLD_FILES = 3


class LogEntry(Record, frozen=True, kw_only=True):
    version: int
    time: str
    server: str
    event: str  # "start", "call" or "refusal".
    kind: str = ""  # A call's method, or what a refusal is of, such as "host".
    subject: str = ""  # The tool, host or path.
    outcome: str = ""  # Of a call: "ok", "error", "withheld" or "cancelled".
    milliseconds: int | None = None
    allow: str = ""  # The command that would allow what was refused.


class RefusalCount(Record, frozen=True):
    kind: str
    subject: str
    count: int
    allow: str


class ServerSummary(Record, frozen=True):
    server: str
    last_seen: str
    starts: int
    calls: dict[str, int]  # By tool or method.
    failed_calls: int
    refusals: list[RefusalCount]


def state_folder(environ: Mapping[str, str]) -> Path:
    """Holds the log, and each server's HOME."""
    base = environ.get("XDG_STATE_HOME") or home_folder(environ, sys.platform) / ".local/state"
    return Path(environ.get("LITMUS_STATE_DIR") or Path(base, "polygraphso-litmus")).absolute()


def default_log(environ: Mapping[str, str]) -> Path:
    return state_folder(environ) / "guard.jsonl"


class Log:
    """Several guards may share one file. Each line is appended in one write."""

    def __init__(self, path: Path, server: str, max_bytes: int = MAX_BYTES) -> None:
        self._path, self._server, self._max_bytes = path, server, max_bytes
        with suppress(OSError):  # The first write says why.
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)

    def write(self, event: str, **fields: str | int) -> None:
        """Raises UsageError: a guard that cannot keep its log stops."""
        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        entry = {"version": LOG_VERSION, "time": now, "server": self._server, "event": event}
        try:
            file = os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            try:
                os.write(file, json.dumps(entry | fields).encode() + b"\n")
                if os.fstat(file).st_size > self._max_bytes:
                    self._rotate(file)
            finally:
                os.close(file)
        except OSError as error:
            message = f"Cannot write the log {self._path}: {error.strerror}."
            raise UsageError(message, "Free some space, or name another with --log.") from None

    def _rotate(self, file: int) -> None:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)
        with suppress(FileNotFoundError):
            # Another guard may have rotated it already.
            if os.path.samestat(os.fstat(file), self._path.stat()):
                for older, newer in pairwise(_files_of(self._path)):
                    with suppress(FileNotFoundError):
                        newer.replace(older)


def summarise(path: Path) -> list[ServerSummary]:
    by_server: dict[str, list[LogEntry]] = {}
    for entry in _entries(path):
        by_server.setdefault(entry.server, []).append(entry)
    return [_summary(server, by_server[server]) for server in sorted(by_server)]


def _summary(server: str, entries: list[LogEntry]) -> ServerSummary:
    calls = [it for it in entries if it.event == "call"]
    refusals = [it for it in entries if it.event == "refusal"]
    latest = {(it.kind, it.subject): it.allow for it in refusals}
    counts = Counter((it.kind, it.subject) for it in refusals)
    return ServerSummary(
        server,
        entries[-1].time,
        sum(it.event == "start" for it in entries),
        dict(Counter(it.subject or it.kind for it in calls).most_common()),
        sum(it.outcome in ("error", "withheld") for it in calls),
        [RefusalCount(*key, count, latest[key]) for key, count in counts.most_common()],
    )


def _entries(path: Path) -> Iterator[LogEntry]:
    """A line that a full disk cut short is left out."""
    decoder = msgspec.json.Decoder(LogEntry)
    for file in filter(os.path.lexists, _files_of(path)):
        try:
            lines = file.read_bytes().splitlines()
        except OSError as error:
            raise UsageError(f"Cannot read {file}: {error.strerror}.", "Check --log.") from None
        for line in lines:
            with suppress(msgspec.DecodeError, UnicodeError):
                yield decoder.decode(line)


def _files_of(path: Path) -> list[Path]:
    """Oldest first."""
    return [*(Path(f"{path}.{number}") for number in range(OLD_FILES, 0, -1)), path]
