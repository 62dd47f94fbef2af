"""The journal's database.

A checkpoint is what one `/undo` takes back. It has a stretch for each stage of the work, and a stretch has
writes. A write takes one thing from `source` to `target`: it has no source if it was made, no target if it
was removed, and the same path in both if it was changed where it is.
"""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gateway.common.database import migrate, transaction

_MIGRATIONS = (
    """
    CREATE TABLE stretches (
        id INTEGER PRIMARY KEY AUTOINCREMENT, chat TEXT NOT NULL, checkpoint TEXT NOT NULL,
        stage INTEGER NOT NULL, request TEXT NOT NULL, workdir BLOB NOT NULL, is_aside INTEGER NOT NULL,
        undoes TEXT NOT NULL, is_within INTEGER NOT NULL, number INTEGER NOT NULL, started REAL NOT NULL,
        watched_until REAL NOT NULL DEFAULT 0, unreached TEXT NOT NULL DEFAULT '', response BLOB,
        UNIQUE (chat, checkpoint, stage, request)
    );
    CREATE TABLE writes (
        id INTEGER PRIMARY KEY AUTOINCREMENT, stretch INTEGER NOT NULL, call INTEGER NOT NULL, source BLOB,
        target BLOB, before TEXT, after TEXT, kept BLOB, left BLOB, is_covered INTEGER NOT NULL DEFAULT 0,
        is_lost INTEGER NOT NULL DEFAULT 0, is_wanted INTEGER NOT NULL DEFAULT 0,
        is_retimed INTEGER NOT NULL DEFAULT 0, is_open INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX writes_by_target ON writes (stretch, target);
    CREATE INDEX open_writes ON writes (id) WHERE is_open;
    CREATE TABLE kept (
        path BLOB PRIMARY KEY, stretch INTEGER NOT NULL, store BLOB NOT NULL, bytes INTEGER NOT NULL,
        is_derived INTEGER NOT NULL
    ) WITHOUT ROWID;
    CREATE INDEX kept_by_stretch ON kept (stretch, store, is_derived, bytes);
    CREATE TABLE facts (name TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID
    """,
)
_WAIT_SECONDS = 30


@dataclass(frozen=True)
class Stretch:
    chat: str
    checkpoint: str
    workdir: bytes
    stage: int = 0
    is_aside: bool = False
    """Not a turn of the owner's, so a bare undo passes over it."""
    request: str = ""
    """For an undo, its request's id. It then has `undoes`, the checkpoint that it takes back."""
    undoes: str = ""
    is_within: bool = False
    """The undo also counts as work of the checkpoint that it takes back."""


class Ledger:
    """Any thread may use it. A commit survives a kill at once, and a power cut once `sync` has run."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        self._db = self.connect()
        self._db.execute("PRAGMA journal_mode = WAL")
        migrate(self._db, _MIGRATIONS)

    def connect(self) -> sqlite3.Connection:
        """A connection of one's own, for long reading that must not hold up a stopped process."""
        db = sqlite3.connect(self._path, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        db.row_factory = sqlite3.Row
        db.execute("PRAGMA synchronous = NORMAL")
        return db

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(query, values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The first column of the first row, if there is one."""
        return next((row[0] for row in self.rows(query, *values)), None)

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._lock, transaction(self._db):
            yield

    def sync(self) -> None:
        # SQLite locks the database and its shared memory but never this file, so closing it drops no lock.
        descriptor = os.open(f"{self._path}-wal", os.O_RDONLY)
        try:
            os.fdatasync(descriptor)
        finally:
            os.close(descriptor)

    def id_of(self, stretch: Stretch, number: int = 0, started: float = 0) -> int:
        """Stores it if it is new. Its checkpoint's number in the chat never shifts."""
        key = (stretch.chat, stretch.checkpoint, stretch.stage, stretch.request)
        with self._lock:
            query = "SELECT id FROM stretches WHERE (chat, checkpoint, stage, request) = (?, ?, ?, ?)"
            if known := self.value(query, *key):
                return int(known)
            number = number or self.value(
                "SELECT coalesce(max(number) FILTER (WHERE checkpoint = ?), max(number) + 1, 1)"
                " FROM stretches WHERE chat = ?",
                *(stretch.checkpoint, stretch.chat),
            )
            new = self.value(
                "INSERT INTO stretches (chat, checkpoint, stage, request, workdir, is_aside, undoes, is_within,"
                " number, started) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
                *(*key, stretch.workdir, stretch.is_aside, stretch.undoes, stretch.is_within),
                *(number, started or time.time()),
            )
            return int(new)

    def follow_store(self, home: bytes) -> None:
        """The state folder may have been moved, as installation does."""
        old = self.value("SELECT value FROM facts WHERE name = 'home'")
        if old == home:
            return
        paths = {"writes": ("kept", "left", "source", "target"), "kept": ("path", "store")}
        with self.together():
            self.rows("REPLACE INTO facts VALUES ('home', ?)", home)
            for table, column in ((table, each) for table, columns in paths.items() for each in columns):
                moved = f"CAST(?2 || substr({column}, length(?1) + 1) AS BLOB)"
                self.rows(
                    f"UPDATE {table} SET {column} = {moved} WHERE substr({column}, 1, length(?1)) = ?1",
                    old,
                    home,
                )

    def add_unreached(self, stretch: int, line: str) -> None:
        """Tell the owner of something that an undo will not take back."""
        query = "UPDATE stretches SET unreached = unreached || ?1 WHERE id = ?2 AND NOT instr(unreached, ?1)"
        self.rows(query, f"{line}\n", stretch)

    def stretches(self, chat: str) -> list[sqlite3.Row]:
        """Oldest first."""
        return self.rows("SELECT * FROM stretches WHERE chat = ? ORDER BY id", chat)


def listed(ids: Sequence[int]) -> str:
    return f"({', '.join(map(str, ids))})"
