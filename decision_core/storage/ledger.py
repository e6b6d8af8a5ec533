"""The ledger: what must survive a crash, in SQLite, and the lock on its folder."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from decision_core.events import Row
from decision_core.reasons import BadInput

FILE_NAME = "ledger.sqlite3"
SCHEMA_VERSION = 1
HISTORY_ROWS = 10_000
"""Closed rows are kept until this many newer writes have been made. Open rows are always kept."""
UNCLEAN_EXIT = "the gate did not exit cleanly"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE entries (
    serial INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    json TEXT NOT NULL,
    open INTEGER NOT NULL,
    written_s REAL NOT NULL,
    UNIQUE (kind, key)
);
CREATE TABLE next_start (latched TEXT NOT NULL);
INSERT INTO next_start VALUES ('');
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
_LOCK_POLL_S = 0.05


class Ledger:
    """Every method raises `BadInput`, naming the file, if the ledger cannot be used."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.file = folder.absolute() / FILE_NAME
        with self._faults():
            self._db = sqlite3.connect(
                f"{self.file.as_uri()}?mode={'ro' if read_only else 'rwc'}", 1.0, uri=True
            )
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                self._db.close()
                raise BadInput(
                    f"{self.file}: its schema is version {version}, and this release reads up to "
                    f"{SCHEMA_VERSION}; upgrade the gate, or use another state folder"
                )
            if read_only:
                return
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute("PRAGMA synchronous = FULL")
            if version == 0:
                self._db.executescript(_SCHEMA)

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise BadInput(f"{self.file}: {error}") from None

    def begin_run(self) -> str:
        """Why this run must start latched, if it must. Until `end_run`, the next one must too."""
        with self._faults(), self._db:
            latched: str = self._db.execute("SELECT latched FROM next_start").fetchone()[0]
            self._db.execute("UPDATE next_start SET latched = ?", (UNCLEAN_EXIT,))
        return latched

    def end_run(self, latched: str) -> None:
        with self._faults(), self._db:
            self._db.execute("UPDATE next_start SET latched = ?", (latched,))

    def rows(self, only_open: bool = True) -> tuple[Row, ...]:
        """Oldest first."""
        query = "SELECT kind, key, json, open FROM entries WHERE open >= ? ORDER BY serial"
        with self._faults():
            found = self._db.execute(query, (only_open,)).fetchall()
        return tuple(Row(kind, key, json, bool(is_open)) for kind, key, json, is_open in found)

    def commit(self, rows: Iterable[Row]) -> None:
        """One durable transaction. It writes even with no rows, so that it shows whether the disk works."""
        now_s = time.time()
        with self._faults(), self._db:
            self._db.execute("REPLACE INTO next_start (rowid, latched) SELECT rowid, latched FROM next_start")
            self._db.executemany(
                "REPLACE INTO entries (kind, key, json, open, written_s) VALUES (?, ?, ?, ?, ?)",
                [(row.kind, row.key, row.json, row.open, now_s) for row in rows],
            )
            self._db.execute(
                "DELETE FROM entries WHERE NOT open AND serial <= (SELECT max(serial) FROM entries) - ?",
                (HISTORY_ROWS,),
            )

    def close(self) -> None:
        self._db.close()


def lock_folder(folder: Path, wait_s: float) -> int:
    """A descriptor that keeps other gates out for as long as any process holds it open."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o644)
    except OSError as error:
        raise BadInput(f"{folder}: cannot be the state folder: {error.strerror}") from None
    deadline_s = time.monotonic() + wait_s
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() >= deadline_s:
                os.close(descriptor)
                raise BadInput(f"{folder}: another gate is using this state folder") from None
            time.sleep(_LOCK_POLL_S)
        else:
            return descriptor
