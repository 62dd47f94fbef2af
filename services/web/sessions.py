"""The lasting copy of what the page keeps in a browser: each agent's session, and notes in its timeline."""

import secrets
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from gateway.common.database import open_database, transaction, wipe_database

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
    """,
    "CREATE TABLE seen (session TEXT PRIMARY KEY, seq INTEGER NOT NULL)",
]


class Note(NamedTuple):
    """A line of the timeline that is not in the chat's log: a marker, or a message found in a browser."""

    id: str
    role: str
    content: str
    timestamp: str
    after_seq: int


def agent_key(name: str, created_ms: int) -> str:
    """What an agent's session is kept under. A deleted agent's id may be used again, and its key never is."""
    return f"{name}@{created_ms}" if created_ms else name


class Sessions:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._db = open_database(path, _MIGRATIONS)

    def close(self) -> None:
        self._db.close()

    def of_agent(self, agent: str, found: str | None = None) -> str:
        """The agent's session. The first one named, by any browser, is kept, unless it was another's."""
        found = None if found and self.agent_of(found) else found
        fresh = f"session-{agent.partition('@')[0]}-{time.time_ns() // 1_000_000}-{secrets.token_hex(3)}"
        self._db.execute("INSERT OR IGNORE INTO sessions VALUES (?, ?)", (agent, found or fresh))
        return str(self._db.execute("SELECT session FROM sessions WHERE agent = ?", (agent,)).fetchone()[0])

    def agent_of(self, session: str) -> str:
        row = self._db.execute("SELECT agent FROM sessions WHERE session = ?", (session,)).fetchone()
        return row["agent"] if row else ""

    def forget(self, agent: str) -> None:
        """Its notes go. The session stays taken, so that no browser can hand it to a later agent."""
        own = "SELECT session FROM sessions WHERE ? IN (agent, substr(agent, 1, instr(agent, '@') - 1))"
        if self._db.execute(f"DELETE FROM notes WHERE session IN ({own})", (agent,)).rowcount:
            wipe_database(str(self._path))
        self._db.execute("UPDATE OR REPLACE sessions SET agent = '@' || session WHERE agent = ?", (agent,))

    def mark_seen(self, session: str, seq: int) -> None:
        self._db.execute("REPLACE INTO seen VALUES (?, ?)", (session, seq))

    def seen(self) -> dict[str, int]:
        """How far the owner has read, in any browser, in each session that has been opened."""
        return dict(self._db.execute("SELECT session, seq FROM seen").fetchall())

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
