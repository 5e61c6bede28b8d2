"""A running database: started, seeded, and compared with how it was."""

import os
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from .driver import DATA, DatabaseError, Driver, Login, Snapshot
from .services import DATABASE, SERVICES

_LOG = "/tmp/log"
_START_SECONDS = 100
_MAX_LOGINS = 16
_MAX_CHANGES = 200  # For one call.
FAILURES = (OSError, DatabaseError)


class Database:
    def __init__(self, driver: Driver, service: str, seeds: Sequence[str]) -> None:
        """The first seed is run again when some of its data has been deleted."""
        self.is_touched = False  # A client has used it since the last comparison.
        self._driver = driver
        self._service = service
        self._title = title = SERVICES[service].title
        self._seeds = seeds
        self._unwatched = f"Changes to {title} could not be watched for the whole run."
        self._lock = threading.RLock()
        self._logins: set[Login] = set()
        self._databases: set[str] = set()
        self._known: Snapshot = {}
        self._seeded: set[str] = set()
        self._changes: list[dict[str, object]] = []
        self._unseen: set[str] = set()

    def start(self) -> None:
        os.makedirs(DATA, exist_ok=True)
        with open(_LOG, "wb") as log:
            process = subprocess.Popen(
                self._driver.command(), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + _START_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(*FAILURES):
                self._driver.connect()
                break
            time.sleep(0.02)
        else:
            with open(_LOG, errors="replace") as output:
                raise DatabaseError(output.read().strip().rpartition("\n")[2][-200:])
        self.prepare(Login(DATABASE))

    def prepare(self, login: Login) -> None:
        """Let this login in, to a database that has the seeds."""
        login = login._replace(database=login.database or DATABASE)
        with self._lock:
            if login in self._logins or len(self._logins) == _MAX_LOGINS:
                return
            self._logins.add(login)
            with self._our_own_changes():
                self._driver.create(login)
                if login.database not in self._databases:
                    self._databases.add(login.database)
                    self._seed(login.database)

    def take(self) -> dict[str, object]:
        """What clients have changed since the last time."""
        with self._lock:
            if self.is_touched:
                self._compare()
            if any(it["seeded"] and it["action"] == "delete" for it in self._changes):
                self._restore()
            changes, unseen = self._changes[:_MAX_CHANGES], sorted(self._unseen)
            self._changes, self._unseen = [], set()
            return {"changes": changes, "unseen": unseen}

    def _seed(self, database: str) -> None:
        for script in self._seeds:
            try:
                self._driver.run(script, database)
            except DatabaseError as error:
                if database == DATABASE:  # A client may name one that cannot exist.
                    self._unseen.add(f"A seed for {self._title} failed: {str(error)[:200]}")

    def _restore(self) -> None:
        """So that later calls, after one that dropped a table, still have something to work on."""
        with self._our_own_changes():
            for database in self._databases:
                with suppress(DatabaseError):
                    self._driver.create(Login(database))
                    self._driver.run("".join(self._seeds[:1]), database)

    @contextmanager
    def _our_own_changes(self) -> Iterator[None]:
        if self.is_touched:
            self._compare()
        try:
            yield
            before, self._known = self._known, self._driver.snapshot()
            self._seeded |= self._known.keys() - before.keys()
        except FAILURES:
            self._unseen.add(self._unwatched)

    def _compare(self) -> None:
        self.is_touched = False
        try:
            now = self._driver.snapshot()
        except FAILURES:  # It has been shut down, or a client holds a lock.
            self._unseen.add(self._unwatched)
            with suppress(*FAILURES):
                self._driver.connect()
            return
        before, self._known = self._known, now
        names = sorted(before.keys() | now.keys(), key=lambda it: (it not in self._seeded, it))
        for name in (it for it in names if before.get(it) != now.get(it)):
            action = "create" if name not in before else "modify" if name in now else "delete"
            self._changes.append(
                {
                    "service": self._service,
                    "action": action,
                    "name": name[:200],
                    "seeded": name in self._seeded,
                }
            )
