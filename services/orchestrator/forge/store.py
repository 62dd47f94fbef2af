"""Forge's own database."""

import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from gateway.common.database import open_database, transaction
from gateway.v1.forge_pb2 import AgentPackage, Draft, ForgedAgent, Pin

KEPT_DRAFTS = 300
KEPT_VERSIONS = 20

_MIGRATIONS = [
    """
    CREATE TABLE agents (id TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE forwarded (agent TEXT PRIMARY KEY, version TEXT NOT NULL, prompt_token TEXT NOT NULL);
    CREATE TABLE pins (agent TEXT PRIMARY KEY, note TEXT NOT NULL, pinned_at TEXT NOT NULL, position INTEGER);
    CREATE TABLE past_pins (agent TEXT NOT NULL, pinned_at TEXT NOT NULL, PRIMARY KEY (agent, pinned_at));
    CREATE TABLE drafts (id TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE chat_agents (chat TEXT PRIMARY KEY, agent TEXT NOT NULL, reset_seq INTEGER NOT NULL);
    CREATE TABLE login_codes (digest TEXT PRIMARY KEY, expires REAL NOT NULL)
    """,
    """
    CREATE TABLE versions (
        agent TEXT NOT NULL,
        revision TEXT NOT NULL,
        replaced_ms INTEGER NOT NULL,
        package BLOB NOT NULL,
        PRIMARY KEY (agent, revision)
    )
    """,
]


def open_forge_database(path: Path) -> sqlite3.Connection:
    """It also has the table of `sign_in`, since releases have stored the codes here."""
    return open_database(path, _MIGRATIONS)


class ForgeStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database

    def _value(self, query: str, *parameters: object) -> str:
        rows = self._db.execute(query, parameters).fetchall()
        return str(rows[0][0]) if rows else ""

    def agents(self) -> list[ForgedAgent]:
        rows = self._db.execute("SELECT data FROM agents ORDER BY rowid")
        return [ForgedAgent.FromString(data) for (data,) in rows]

    def save_agent(self, agent: ForgedAgent) -> None:
        self._db.execute(
            "INSERT INTO agents VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
            (agent.package.agent_id, agent.SerializeToString()),
        )

    def keep_version(self, agent: ForgedAgent) -> None:
        agent_id = agent.package.agent_id
        row = (agent_id, agent.revision, time.time_ns() // 1_000_000, agent.package.SerializeToString())
        with transaction(self._db):
            self._db.execute("REPLACE INTO versions VALUES (?, ?, ?, ?)", row)
            self._db.execute(
                "DELETE FROM versions WHERE rowid IN"
                " (SELECT rowid FROM versions WHERE agent = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (agent_id, KEPT_VERSIONS),
            )

    def versions_before(self, agent: ForgedAgent) -> list[tuple[int, AgentPackage]]:
        """Newest first, each with the time at which it was replaced."""
        rows = self._db.execute(
            "SELECT replaced_ms, package FROM versions WHERE agent = ? AND revision != ? ORDER BY rowid DESC",
            (agent.package.agent_id, agent.revision),
        )
        return [(replaced_ms, AgentPackage.FromString(package)) for replaced_ms, package in rows]

    def delete_agent(self, agent_id: str) -> None:
        with transaction(self._db):
            self._db.execute("DELETE FROM agents WHERE id = ?", (agent_id,))
            for table in ("forwarded", "pins", "chat_agents", "versions"):
                self._db.execute(f"DELETE FROM {table} WHERE agent = ?", (agent_id,))
            rows = self._db.execute("SELECT data FROM drafts WHERE instr(data, ?)", (agent_id.encode(),))
            for draft in [Draft.FromString(data) for (data,) in rows]:
                draft.was_deleted |= draft.package.agent_id == agent_id
                self._db.execute(
                    "UPDATE drafts SET data = ? WHERE id = ?", (draft.SerializeToString(), draft.id)
                )

    def prompt_token(self, agent_id: str, version: str) -> str:
        """What the registration webhook answered for this version; empty if it has not had it."""
        query = "SELECT prompt_token FROM forwarded WHERE agent = ? AND version = ?"
        return self._value(query, agent_id, version)

    def save_prompt_token(self, agent_id: str, version: str, token: str) -> None:
        self._db.execute("INSERT OR REPLACE INTO forwarded VALUES (?, ?, ?)", (agent_id, version, token))

    def pins(self) -> list[Pin]:
        rows = self._db.execute("SELECT agent, note, pinned_at FROM pins ORDER BY position NULLS LAST, rowid")
        return [Pin(agent_id=agent, note=note, pinned_at=pinned_at) for agent, note, pinned_at in rows]

    def save_pin(self, pin: Pin) -> None:
        with transaction(self._db):
            self._db.execute(
                "INSERT INTO pins VALUES (?, ?, ?, NULL) ON CONFLICT DO UPDATE SET note = excluded.note",
                (pin.agent_id, pin.note, pin.pinned_at),
            )
            self._db.execute("INSERT OR IGNORE INTO past_pins VALUES (?, ?)", (pin.agent_id, pin.pinned_at))

    def has_had(self, pin: Pin) -> bool:
        query = "SELECT 1 FROM past_pins WHERE agent = ? AND pinned_at = ?"
        return bool(self._value(query, pin.agent_id, pin.pinned_at))

    def delete_pin(self, agent_id: str) -> None:
        self._db.execute("DELETE FROM pins WHERE agent = ?", (agent_id,))

    def order_pins(self, agent_ids: Sequence[str]) -> None:
        with transaction(self._db):
            self._db.execute("UPDATE pins SET position = NULL")
            self._db.executemany("UPDATE pins SET position = ? WHERE agent = ?", enumerate(agent_ids))

    def draft(self, draft_id: str) -> Draft | None:
        row = self._db.execute("SELECT data FROM drafts WHERE id = ?", (draft_id,)).fetchone()
        return Draft.FromString(row["data"]) if row else None

    def save_draft(self, draft: Draft) -> None:
        with transaction(self._db):
            self._db.execute(
                "INSERT OR REPLACE INTO drafts VALUES (?, ?)", (draft.id, draft.SerializeToString())
            )
            self._db.execute(
                "DELETE FROM drafts WHERE rowid IN (SELECT rowid FROM drafts ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                (KEPT_DRAFTS,),
            )

    def chat_agent(self, chat: str) -> tuple[str, int]:
        """Whom the chat was last switched to, and its latest reset at that time."""
        row = self._db.execute("SELECT agent, reset_seq FROM chat_agents WHERE chat = ?", (chat,)).fetchone()
        return (row["agent"], row["reset_seq"]) if row else ("", 0)

    def save_chat_agent(self, chat: str, agent: str, reset_seq: int) -> None:
        self._db.execute("INSERT OR REPLACE INTO chat_agents VALUES (?, ?, ?)", (chat, agent, reset_seq))
