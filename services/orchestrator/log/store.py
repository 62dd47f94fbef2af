"""Events in SQLite."""

import asyncio
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import takewhile

from gateway.common.database import transaction, wipe_database
from gateway.orchestrator.log.history import History
from gateway.orchestrator.log.names import chat_of
from gateway.v1.events_pb2 import Event

_PAGE = 200
_WIPED = "deleted text is wiped"
_RESETS = "events INDEXED BY resets WHERE kind = 'conversation_reset'"


class EventStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.history = History(database)
        self.listeners: list[Callable[[Sequence[Event]], None]] = []
        """Told of whatever is stored."""

    def add(self, events: Sequence[Event], request_id: str | None = None) -> None:
        """Store all of the events or none. `request_id` is the first one's idempotency key."""
        with transaction(self._database):
            for event in events:
                kind = event.WhichOneof("body")
                row = (event.chat, event.seq, request_id, kind, event.SerializeToString())
                self._database.execute(
                    "INSERT INTO events (chat, seq, request_id, kind, data) VALUES (?, ?, ?, ?, ?)", row
                )
                request_id = None
                # Tasks take up their own logs, whose names a release that is rolled back to would refuse.
                if kind in ("message_received", "work_queued") and event.chat == chat_of(event.chat):
                    self._database.execute(
                        "INSERT OR IGNORE INTO busy_chats (chat) VALUES (?)", (event.chat,)
                    )
                self.history.index(event)
        for listener in self.listeners:
            listener(events)

    def read(self, chat: str, after_seq: int) -> Iterator[Event]:
        """Page by page, so that a slow reader holds neither memory nor a transaction."""
        query = "SELECT data FROM events WHERE chat = ? AND seq > ? ORDER BY seq LIMIT ?"
        while rows := self._database.execute(query, (chat, after_seq, _PAGE)).fetchall():
            for (data,) in rows:
                event = Event.FromString(data)
                after_seq = event.seq
                yield event

    def seq_of_request(self, chat: str, request_id: str) -> int:
        return self._number("SELECT seq FROM events WHERE chat = ? AND request_id = ?", chat, request_id)

    def last_seq(self, chat: str) -> int:
        return self._number("SELECT max(seq) FROM events WHERE chat = ?", chat)

    def last_reset_seq(self, chat: str, through_seq: int = sys.maxsize) -> int:
        query = f"SELECT max(seq) FROM {_RESETS} AND chat = ? AND seq <= ?"
        return self._number(query, chat, through_seq)

    def chats_with_resets(self) -> list[str]:
        return [chat for (chat,) in self._database.execute(f"SELECT DISTINCT chat FROM {_RESETS}")]

    def saved_state(self, chat: str) -> tuple[int, bytes]:
        """The seq that it stands at, and its bytes."""
        row = self._database.execute("SELECT seq, data FROM saved_states WHERE chat = ?", (chat,)).fetchone()
        return (row["seq"], row["data"]) if row else (0, b"")

    def save_state(self, chat: str, seq: int, data: bytes) -> None:
        self._database.execute("REPLACE INTO saved_states VALUES (?, ?, ?)", (chat, seq, data))

    def forget_log(self, name: str) -> None:
        self.forget_before(name, sys.maxsize)

    def together(self) -> AbstractContextManager[None]:
        """All that is stored in the block, in any table, or nothing."""
        return transaction(self._database)

    def forget_before(self, chat: str, seq: int) -> None:
        """Deletes the events, and what search knows of them."""
        with transaction(self._database):
            self.history.forget(chat, takewhile(lambda event: event.seq < seq, self.read(chat, 0)))
            self._database.execute("DELETE FROM events WHERE chat = ? AND seq < ?", (chat, seq))

    def erase_before(self, chat: str, seq: int) -> None:
        """As `forget_before`, for what the owner wants gone: the next `wipe` takes it off the disk."""
        if self._number("SELECT 1 FROM events WHERE chat = ? AND seq < ?", chat, seq):
            self.save_setting(_WIPED, "no")
            self.forget_before(chat, seq)

    def doubt_earlier_deletions(self) -> None:
        """Releases that never wiped left deleted text in the file."""
        self.save_setting(_WIPED, self.setting(_WIPED) or "no")

    async def wipe(self) -> None:
        if self.setting(_WIPED) in ("no", "begun"):
            self.history.compact()
            self.save_setting(_WIPED, "begun")
            path = self._database.execute("PRAGMA database_list").fetchone()["file"]
            if await asyncio.to_thread(wipe_database, path) and self.setting(_WIPED) == "begun":
                self.save_setting(_WIPED, "yes")

    def page_chats(self) -> list[str]:
        query = "SELECT DISTINCT chat FROM events WHERE chat GLOB 'web:*'"
        return [chat for (chat,) in self._database.execute(query)]

    def newest_first(self, chat: str, kind: str, before_seq: int, after_seq: int = 0) -> Iterator[Event]:
        query = "SELECT data FROM events WHERE chat = ? AND kind = ? AND seq < ? AND seq > ? ORDER BY seq DESC LIMIT 1"
        while row := self._database.execute(query, (chat, kind, before_seq, after_seq)).fetchone():
            event = Event.FromString(row["data"])
            before_seq = event.seq
            yield event

    def latest_chats(self, count: int) -> list[str]:
        """Those that have stored an event most lately, with no task's own log."""
        query = "SELECT chat FROM events WHERE chat NOT LIKE 'task:%' GROUP BY chat ORDER BY max(rowid) DESC LIMIT ?"
        return [chat for (chat,) in self._database.execute(query, (count,))]

    def busy_chats(self) -> list[str]:
        """The chats that may have unfinished work; only these are loaded at start."""
        return [chat for (chat,) in self._database.execute("SELECT chat FROM busy_chats")]

    def mark_idle(self, chat: str) -> None:
        self._database.execute("DELETE FROM busy_chats WHERE chat = ?", (chat,))

    def setting(self, name: str) -> str:
        row = self._database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row["value"] if row else ""

    def save_setting(self, name: str, value: str) -> None:
        self._database.execute("INSERT OR REPLACE INTO settings (name, value) VALUES (?, ?)", (name, value))

    def _number(self, query: str, *parameters: object) -> int:
        row = self._database.execute(query, parameters).fetchone()
        return (row and row[0]) or 0
