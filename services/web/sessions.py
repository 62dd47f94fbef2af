"""The lasting copy of what the page keeps in a browser: each agent's session, and notes in its timeline."""

import secrets
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gateway.common.database import open_database, transaction

_MIGRATIONS = [
    """
    CREATE TABLE sessions (agent TEXT PRIMARY KEY, session TEXT NOT NULL);
    CREATE TABLE notes (
        session TEXT NOT NULL,
        id TEXT NOT NULL,
        role TEXT NOT NULL,
        content TEXT NOT NULL,
        timestamp TEXT NOT NULL,
        after_seq INTEGER NOT NULL,
        PRIMARY KEY (session, id, role)
    )
    """
]


class Note(NamedTuple):
    """A line of the timeline that is not in the chat's log: a marker, or a message found in a browser."""

    id: str
    role: str
    content: str
    timestamp: str
    after_seq: int


class Sessions:
    def __init__(self, path: Path) -> None:
        self._db = open_database(path, _MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def of_agent(self, agent: str, found: str | None = None) -> str:
        """The agent's session. The first one named, by any browser, is kept."""
        fresh = f"session-{agent}-{time.time_ns() // 1_000_000}-{secrets.token_hex(3)}"
        self._db.execute("INSERT OR IGNORE INTO sessions VALUES (?, ?)", (agent, found or fresh))
        return str(self._db.execute("SELECT session FROM sessions WHERE agent = ?", (agent,)).fetchone()[0])

    def forget(self, agent: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE agent = ?", (agent,))

    def add_notes(self, session: str, notes: Iterable[Note]) -> None:
        with transaction(self._db):
            rows = [(session, *note) for note in notes]
            self._db.executemany("INSERT OR IGNORE INTO notes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def notes(self, session: str, from_seq: int) -> list[Note]:
        rows = self._db.execute(
            "SELECT id, role, content, timestamp, after_seq FROM notes"
            " WHERE session = ? AND after_seq >= ? ORDER BY after_seq, rowid",
            (session, from_seq),
        )
        return [Note(*row) for row in rows]
