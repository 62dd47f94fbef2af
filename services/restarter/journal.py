"""The record of operations and of the reports on them. It outlasts the restarter, which restarts itself."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import closing
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Literal

from gateway.common.database import open_database, transaction
from gateway.v1.restarter_pb2 import Report

Kind = Literal["update", "rollback", "restart"]
Step = Literal["fetch", "build", "check", "switch", "health", "handover"]
Outcome = Literal["succeeded", "unchanged", "failed", "rolled_back", "interrupted"]

_FILE = "restarter.db"
_MIGRATIONS = [
    """
    CREATE TABLE operations (
        request_id TEXT PRIMARY KEY, chat TEXT NOT NULL, kind TEXT NOT NULL, argument TEXT NOT NULL,
        step TEXT NOT NULL, source TEXT NOT NULL, target TEXT NOT NULL,
        markdown TEXT NOT NULL, verbatim TEXT NOT NULL, outcome TEXT, ended REAL
    );
    CREATE TABLE reports (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, request_id TEXT NOT NULL, chat TEXT NOT NULL,
        markdown TEXT NOT NULL, verbatim TEXT NOT NULL, final INTEGER NOT NULL, succeeded INTEGER NOT NULL
    )
    """
]


@dataclass
class Operation:
    request_id: str
    chat: str
    kind: Kind
    argument: str = ""
    """An update's branch or a restart's service, if one was named."""
    step: Step = "check"
    source: str = ""
    """The release that ran when it began."""
    target: str = ""
    markdown: str = ""
    """With `verbatim`: the final report, which the next restarter sends after a handover."""
    verbatim: str = ""
    outcome: Outcome | None = None
    ended: float | None = None


_COLUMNS = [field.name for field in fields(Operation)]


class Journal:
    def __init__(self, folder: Path) -> None:
        self._db = open_database(folder / _FILE, _MIGRATIONS)
        self._news = asyncio.Event()

    def close(self) -> None:
        self._db.close()

    def copy_to(self, folder: Path) -> None:
        folder.mkdir()
        with closing(sqlite3.connect(folder / _FILE)) as copy:
            self._db.backup(copy)

    def save(self, operation: Operation) -> None:
        values = ", ".join(f":{name}" for name in _COLUMNS)
        self._db.execute(
            f"REPLACE INTO operations ({', '.join(_COLUMNS)}) VALUES ({values})", asdict(operation)
        )

    def finish(self, operation: Operation, outcome: Outcome) -> None:
        operation.outcome, operation.ended = outcome, time.time()
        with transaction(self._db):
            self.save(operation)
            self.report(operation, operation.markdown, operation.verbatim)

    def report(self, operation: Operation, markdown: str, verbatim: str = "") -> None:
        final, succeeded = bool(operation.outcome), operation.outcome in ("succeeded", "unchanged")
        self._db.execute(
            "INSERT INTO reports (request_id, chat, markdown, verbatim, final, succeeded) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            (operation.request_id, operation.chat, markdown, verbatim, final, succeeded),
        )
        self._news.set()
        self._news = asyncio.Event()

    async def watch(self, after: int) -> AsyncIterator[Report]:
        query = (
            "SELECT seq, request_id, chat, markdown, verbatim, final, succeeded FROM reports WHERE seq > ?"
        )
        while True:
            news = self._news
            for row in self._db.execute(f"{query} ORDER BY seq", (after,)).fetchall():
                after = row["seq"]
                yield Report(**{**row, "final": bool(row["final"]), "succeeded": bool(row["succeeded"])})
            await news.wait()

    def find(self, request_id: str) -> Operation | None:
        return self._newest("request_id = ?", request_id)

    def unfinished(self) -> Operation | None:
        return self._newest("outcome IS NULL")

    def last_update(self) -> Operation | None:
        return self._newest("outcome IS NOT NULL AND kind != 'restart'")

    def update_counts(self) -> dict[str, int]:
        query = "SELECT outcome, count(*) FROM operations WHERE kind = 'update' GROUP BY outcome"
        return dict(self._db.execute(query).fetchall())

    def _newest(self, condition: str, *values: str) -> Operation | None:
        query = f"SELECT {', '.join(_COLUMNS)} FROM operations WHERE {condition} ORDER BY rowid DESC LIMIT 1"
        row = self._db.execute(query, values).fetchone()
        return Operation(**row) if row else None
