"""Which snapshots belong to which checkpoint, in SQLite."""

import json
import sqlite3
import time
from dataclasses import dataclass, field
from pathlib import Path

from gateway.common.database import open_database

_MIGRATIONS = (
    """
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY, started REAL NOT NULL, chat TEXT NOT NULL, checkpoint TEXT NOT NULL,
        workdir TEXT NOT NULL, is_open INTEGER NOT NULL, details TEXT NOT NULL
    );
    CREATE INDEX turns_by_checkpoint ON turns (checkpoint);
    CREATE TABLE undos (
        id INTEGER PRIMARY KEY, started REAL NOT NULL, chat TEXT NOT NULL, request TEXT NOT NULL,
        target TEXT NOT NULL, response BLOB, UNIQUE (chat, request)
    )
    """,
)
_DETAILS = ("before", "after", "problem", "is_sealed", "reflogs", "commits")


@dataclass
class Turn:
    """One stretch of a checkpoint, from its first change to its seal. A night has several."""

    chat: str
    checkpoint: str
    workdir: str
    is_open: bool = True
    before: str = ""
    after: str = ""
    problem: str = ""
    """Why a snapshot is missing, for the owner."""
    is_sealed: bool = False
    """`after` was taken as the turn ended, so it holds no later edit."""
    reflogs: dict[str, int] = field(default_factory=dict)
    commits: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.time)
    id: int | None = None


class Ledger:
    def __init__(self, path: Path) -> None:
        self._database = open_database(path, _MIGRATIONS)

    def close(self) -> None:
        self._database.close()

    def save(self, turn: Turn) -> None:
        details = json.dumps({name: getattr(turn, name) for name in _DETAILS})
        turn.id = self._database.execute(
            "INSERT INTO turns (id, started, chat, checkpoint, workdir, is_open, details)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (id) DO UPDATE SET is_open = excluded.is_open, details = excluded.details RETURNING id",
            (turn.id, turn.started, turn.chat, turn.checkpoint, turn.workdir, turn.is_open, details),
        ).fetchall()[0][0]

    def delete(self, turn: Turn) -> None:
        self._database.execute("DELETE FROM turns WHERE id = ?", (turn.id,))

    def turns(self, **equal: str | bool) -> list[Turn]:
        """Oldest first."""
        condition = " AND ".join(f"{column} = :{column}" for column in equal)
        rows = self._database.execute(f"SELECT * FROM turns WHERE {condition} ORDER BY id", equal)
        return list(map(_turn, rows))

    def workdirs(self) -> list[str]:
        return [workdir for (workdir,) in self._database.execute("SELECT DISTINCT workdir FROM turns")]

    def undo(self, chat: str, request: str) -> tuple[str, bytes | None]:
        """The checkpoint that an undo reverts, if there is such an undo, and its response once it is done."""
        query = "SELECT target, response FROM undos WHERE chat = ? AND request = ?"
        row = self._database.execute(query, (chat, request)).fetchone()
        return (row["target"], row["response"]) if row else ("", None)

    def was_undone(self, chat: str, checkpoint: str) -> bool:
        query = "SELECT 1 FROM undos WHERE chat = ? AND target = ? AND response IS NOT NULL"
        return self._database.execute(query, (chat, checkpoint)).fetchone() is not None

    def save_undo(self, chat: str, request: str, target: str, response: bytes | None = None) -> None:
        self._database.execute(
            "REPLACE INTO undos (started, chat, request, target, response) VALUES (?, ?, ?, ?, ?)",
            (time.time(), chat, request, target, response),
        )

    def forget_older(self, seconds: float) -> int:
        """Whole checkpoints only, here and below. Returns how many turns went."""
        cutoff = time.time() - seconds
        self._database.execute("DELETE FROM undos WHERE started < ?", (cutoff,))
        return self._database.execute(
            "DELETE FROM turns WHERE (chat, checkpoint) IN"
            " (SELECT chat, checkpoint FROM turns GROUP BY 1, 2 HAVING max(started) < ?)",
            (cutoff,),
        ).rowcount

    def keep_newest(self, workdir: str, count: int) -> None:
        self._database.execute(
            "DELETE FROM turns WHERE (chat, checkpoint) IN (SELECT chat, checkpoint FROM turns WHERE workdir = ?"
            " GROUP BY 1, 2 ORDER BY max(id) DESC LIMIT -1 OFFSET ?)",
            (workdir, count),
        )


def _turn(row: sqlite3.Row) -> Turn:
    columns = {name: row[name] for name in ("id", "started", "chat", "checkpoint", "workdir")}
    details = {name: value for name, value in json.loads(row["details"]).items() if name in _DETAILS}
    return Turn(is_open=bool(row["is_open"]), **columns, **details)
