"""Tasks in SQLite."""

import sqlite3
from dataclasses import dataclass
from enum import IntEnum

from gateway.orchestrator.log.names import task_log
from gateway.v1.events_pb2 import ConversationReset, WorkQueued


class Stage(IntEnum):
    QUEUED = 0
    RUNNING = 1
    HELD = 2
    """It has ended, and its report waits for the digest."""
    TOLD = 3
    """Calls of it may still wait for the owner."""
    CLOSED = 4


@dataclass(frozen=True)
class Task:
    id: int
    chat: str
    number: int | None
    """What the owner calls it. A job's run and a side question give theirs back when they end."""
    work: WorkQueued
    """Its words, folder, check and model. Its kind gives its budget, and who is asked."""
    setting: ConversationReset
    """What its chat had allowed and pinned."""
    reset_seq: int
    """The conversation that it was ordered in."""
    message_seq: int
    """The message that its report settles, if any."""
    starts_at: float
    stage: Stage
    relayed_seq: int
    """How much of its log the chat has been given."""
    draft_waits: bool

    @property
    def log(self) -> str:
        return task_log(self.id, self.chat)

    @property
    def is_night(self) -> bool:
        return self.work.kind == WorkQueued.KIND_NIGHT

    @property
    def is_ordered(self) -> bool:
        """By the owner's own words, as a night or a goal is."""
        return self.is_night or self.work.kind == WorkQueued.KIND_GOAL


class TaskStore:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def add(self, key: str, chat: str, work: WorkQueued, setting: ConversationReset, **more: float) -> Task:
        """A repeated key adds nothing."""
        row = {
            "key": key,
            "chat": chat,
            "work": work.SerializeToString(),
            "setting": setting.SerializeToString(),
            "checkpoint": work.checkpoint_id,
        }
        self._database.execute(
            f"INSERT OR IGNORE INTO tasks (number, {', '.join([*row, *more])})"
            f" VALUES ((SELECT ifnull(max(number), 0) + 1 FROM tasks){', ?' * (len(row) + len(more))})",
            [*row.values(), *more.values()],
        )
        return self.select("key = ?", key)[0]

    def update(self, task: Task, **values: object) -> Task:
        stored = [
            each.SerializeToString() if isinstance(each, WorkQueued) else each for each in values.values()
        ]
        self._database.execute(
            f"UPDATE tasks SET {', '.join(f'{name} = ?' for name in values)} WHERE id = ?", [*stored, task.id]
        )
        return self.select("id = ?", task.id)[0]

    def delete(self, task: Task) -> None:
        self._database.execute("DELETE FROM tasks WHERE id = ?", (task.id,))

    def open(self) -> list[Task]:
        """In the order of the queue."""
        return self.select(f"stage < {Stage.CLOSED.value} ORDER BY starts_at, id")

    def seen_from(self, chat: str, condition: str, *values: object) -> list[Task]:
        """The page is the owner's own, so it shows the tasks of every chat."""
        return self.select(f"(chat = ? OR ?) AND {condition}", chat, chat.startswith("web:"), *values)

    def select(self, condition: str, *values: object) -> list[Task]:
        return [
            Task(
                *(row["id"], row["chat"], row["number"], WorkQueued.FromString(row["work"])),
                *(ConversationReset.FromString(row["setting"]), row["reset_seq"], row["message_seq"]),
                *(row["starts_at"], Stage(row["stage"]), row["relayed_seq"], bool(row["draft_waits"])),
            )
            for row in self._database.execute(f"SELECT * FROM tasks WHERE {condition}", values)
        ]
