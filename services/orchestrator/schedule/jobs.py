"""Scheduled jobs in SQLite."""

import asyncio
import sqlite3
import time
from dataclasses import fields
from zoneinfo import ZoneInfo

from gateway.orchestrator.schedule.clock import DueTimes
from gateway.orchestrator.schedule.job import Job

MAX_JOBS_PER_CHAT = 50
# Stored in `paused` for a running job that the first release would misread, so that it leaves the job alone.
_RUNNING_HERE_ONLY = 2

_COLUMNS = ", ".join(each.name for each in fields(Job))


class Jobs:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.changed = asyncio.Event()
        self._due_times = DueTimes()

    def add(
        self,
        call_id: str,
        chat: str,
        agent: str,
        workdir: str,
        task: str,
        cron: str,
        due: float,
        **more: object,
    ) -> int:
        """`more` has other fields of `Job`. A repeated call adds nothing."""
        row = {"call_id": call_id, "chat": chat, "agent": agent, "workdir": workdir, "task": task, **more}
        row |= {"cron": cron, "due": due, "planned_at": time.time(), "paused": _stored_pause(False, more)}
        marks = ", ".join("?" * len(row))
        self._change(f"INSERT OR IGNORE INTO jobs ({', '.join(row)}) VALUES ({marks})", *row.values())
        return self._select("call_id = ?", call_id)[0].id

    def get(self, number: int) -> Job | None:
        return next(iter(self._select("id = ?", number)), None)

    def of_chat(self, chat: str) -> list[Job]:
        return self._select("chat = ? ORDER BY id", chat)

    def seen_from(self, chat: str) -> list[Job]:
        """The page is the owner's own, and has a chat for each agent, so it shows the jobs of every chat."""
        return self._select("1 ORDER BY id") if chat.startswith("web:") else self.of_chat(chat)

    def running(self) -> list[Job]:
        return self._select("paused != 1 ORDER BY due")

    def next_run(self, job: Job, zone: ZoneInfo) -> float:
        """`due`, unless a wrong clock has had a hand in that."""
        return self._due_times.of(job, time.time(), time.clock_gettime(time.CLOCK_BOOTTIME), zone)

    def set_paused(self, job: Job, paused: bool) -> None:
        self.update(job, paused=paused)

    def plan_next(self, job: Job, zone: ZoneInfo, **values: object) -> None:
        """Counted from now, so that the runs missed while the server was off make one run."""
        now = time.time()
        if later := job.timing.upcoming(now, zone, 1):
            self.update(job, due=later[0], planned_at=now, **values)
        else:
            self.delete(job)

    def update(self, job: Job, **values: object) -> None:
        if "paused" in values:
            values["paused"] = _stored_pause(bool(values["paused"]), vars(job) | values)
        settings = ", ".join(f"{name} = ?" for name in values)
        self._change(f"UPDATE jobs SET {settings} WHERE id = ?", *values.values(), job.id)

    def delete(self, job: Job) -> None:
        self._change("DELETE FROM jobs WHERE id = ?", job.id)

    def delete_all_of(self, chat: str) -> None:
        self._change("DELETE FROM jobs WHERE chat = ?", chat)

    def _change(self, statement: str, *parameters: object) -> None:
        self._database.execute(statement, parameters)
        self.changed.set()

    def _select(self, condition: str, *parameters: object) -> list[Job]:
        rows = self._database.execute(f"SELECT {_COLUMNS} FROM jobs WHERE {condition}", parameters)
        return [Job(**dict(row) | {"paused": row["paused"] == 1}) for row in rows]


def _stored_pause(paused: bool, values: dict[str, object]) -> int:
    return 1 if paused else _RUNNING_HERE_ONLY if values.get("every") or values.get("command") else 0
