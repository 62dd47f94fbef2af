"""Full-text search over what owners and agents said."""

import re
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from gateway.common.relevance import COMMON
from gateway.common.words import fold, stem, words
from gateway.orchestrator.log.names import chat_of
from gateway.v1.events_pb2 import Event

_EXCERPT_CHARS = 400
_MAX_HITS = 3


@dataclass(frozen=True)
class Hit:
    time_ms: int
    text: str
    """A request and its answer, a line for each message."""


def owner_of(chat: str) -> str:
    """Whose memory and history a chat uses. The page has one token, so its sessions have one owner."""
    chat = chat_of(chat)
    return "web" if chat.startswith("web:") else chat


class History:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def index(self, event: Event) -> None:
        if text := _said_in(event):
            speaker = "agent" if event.turn_ended.answer else "owner"
            self._database.execute(
                "INSERT INTO history (words, text, owner, speaker, time_ms) VALUES (?, ?, ?, ?, ?)",
                (" ".join(words(text)), text, owner_of(event.chat), speaker, event.time_ms),
            )

    def forget(self, chat: str, events: Iterable[Event]) -> None:
        """Rows do not name their chat, and the page's chats share an owner, so time and text tell them apart."""
        if said := {(event.time_ms, text) for event in events if (text := _said_in(event))}:
            rows = self._database.execute(
                "SELECT rowid, time_ms, text FROM history WHERE owner = ?", (owner_of(chat),)
            )
            gone = [(rowid,) for rowid, time_ms, text in rows if (time_ms, text) in said]
            self._database.executemany("DELETE FROM history WHERE rowid = ?", gone)

    def compact(self) -> None:
        """Until its parts are merged, the index still holds the words of deleted rows."""
        self._database.execute("INSERT INTO history (history) VALUES ('optimize')")

    def counts(self, terms: Sequence[str]) -> dict[str, int]:
        """As `weights_of` takes them."""
        count = f"SELECT count(*) FROM (SELECT 1 FROM history WHERE history MATCH ? LIMIT {COMMON})"
        (total,) = self._database.execute("SELECT count(*) FROM history_docsize").fetchone()
        held = {term: forms for term in terms if (forms := self._forms([term]))}
        return {term: self._database.execute(count, [held[term]]).fetchone()[0] for term in held} | {
            "": total
        }

    def search(self, owners: Sequence[str], terms: Sequence[str], period: tuple[float, float]) -> list[Hit]:
        """The best matches of these stems in these owners' conversations, each with its request or answer."""
        forms = self._forms(terms)
        return self._found("history MATCH ? AND", [forms], "rank", owners, terms, period) if forms else []

    def latest(self, owners: Sequence[str], period: tuple[float, float]) -> list[Hit]:
        return self._found("speaker = 'owner' AND", [], "rowid DESC", owners, [], period)

    def _forms(self, terms: Sequence[str]) -> str:
        """The table holds whole words, which every release can search, so a stem's are looked up."""
        self._database.execute(
            "CREATE VIRTUAL TABLE IF NOT EXISTS temp.said USING fts5vocab (main, history, row)"
        )
        near = "SELECT term FROM said WHERE term >= ?1 AND term < ?1 || char(0x10ffff)"
        words = ((word, term) for term in terms for (word,) in self._database.execute(near, [term[:2]]))
        return " OR ".join(f'"{word}"' for word, term in words if stem(word) == term)

    def _found(
        self,
        condition: str,
        values: list[str],
        order: str,
        owners: Sequence[str],
        terms: Sequence[str],
        period: tuple[float, float],
    ) -> list[Hit]:
        start_ms, end_ms = (each * 1000 for each in period)
        rows = self._database.execute(
            f"SELECT rowid, speaker, owner FROM history WHERE {condition} owner IN ({', '.join('?' * len(owners))})"
            f" AND time_ms >= ? AND time_ms < ? ORDER BY {order} LIMIT {_MAX_HITS}",
            (*values, *owners, start_ms, end_ms),
        )
        exchanges = (self._exchange(owner, match, who, end_ms) for match, who, owner in rows.fetchall())
        hits = (
            Hit(each[0]["time_ms"], "\n".join(f"{who}: {_excerpt(text, terms)}" for _, who, text in each))
            for each in exchanges
        )
        return list(dict.fromkeys(hits))

    def _exchange(self, owner: str, rowid: int, speaker: str, before_ms: float) -> list[sqlite3.Row]:
        """A request runs on to the next answer, since a message sent in mid-work has none of its own."""
        query = "SELECT time_ms, speaker, text FROM history WHERE owner = ? AND time_ms < ? AND rowid "
        scope = (owner, before_ms, rowid)
        if speaker == "agent":
            answer, *before = self._database.execute(query + "<= ? ORDER BY rowid DESC LIMIT 2", scope)
            return [*(row for row in before if row["speaker"] == "owner"), answer]
        rows = self._database.execute(query + ">= ? ORDER BY rowid LIMIT 3", scope).fetchall()
        return rows[: next((end for end, row in enumerate(rows, 1) if row["speaker"] == "agent"), 1)]


def _said_in(event: Event) -> str:
    message = event.message_received
    return "" if message.is_command else message.text or event.turn_ended.answer


def _excerpt(text: str, terms: Sequence[str]) -> str:
    """Around the longest word that matched, which is seldom a mere "the"."""
    matched = (word for word in re.finditer(r"[^\W_]+", text) if stem(fold(word[0])) in terms)
    found = max(matched, key=lambda word: len(word[0]), default=None)
    start = max(0, min(found.start() - _EXCERPT_CHARS // 3, len(text) - _EXCERPT_CHARS)) if found else 0
    return " ".join(text[start : start + _EXCERPT_CHARS].split())
