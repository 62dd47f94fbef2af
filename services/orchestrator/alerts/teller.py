"""Tells stored news in the owner's chat, a storm as one message, and starts the hooks' tasks.

A message or a task is stored in one transaction with the mark that it was, so a crash repeats neither.
"""

import asyncio
import sqlite3
import time
from contextlib import suppress
from copy import deepcopy

import structlog

from gateway.common.language import escape_markdown
from gateway.orchestrator.alerts import texts
from gateway.orchestrator.alerts.inbox import Inbox
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks.store import Stage
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.v1.events_pb2 import Display, WorkQueued

log = structlog.get_logger()

_TERMINAL = "cli:default"
_QUIET_SECONDS, _LONGEST_GATHERING = 2, 30
_MESSAGES, _PERIOD_SECONDS = 5, 300
_SHOWN_CHARS = 3000
_RETRY_SECONDS = 2


class Teller:
    def __init__(
        self,
        settings: Settings,
        database: sqlite3.Connection,
        inbox: Inbox,
        events: EventStore,
        chats: Chats,
        tasks: Tasks,
        blobs: Blobs,
    ) -> None:
        self.inbox = inbox
        self._settings, self._database, self._events = settings, database, events
        self._chats, self._tasks, self._blobs = chats, tasks, blobs

    @property
    def home(self) -> str:
        """The owner's chat: the one that a messenger has named, else the page's, else the terminal's."""
        return self._events.setting("home_chat") or self._events.setting("page_chat") or _TERMINAL

    def move_home(self, chat: str, *, is_page: bool) -> None:
        setting = "page_chat" if is_page else "home_chat"
        if self._chats.get(chat).log.chat == self._events.setting(setting):  # `get` refuses a bad name.
            return
        with self._events.together():
            if not self._events.setting("home_chat"):  # What came before its first start was meant for it.
                self._database.execute("UPDATE alerts SET told = 0")
            self._events.save_setting(setting, chat)
        self.inbox.changed.set()

    async def serve(self) -> None:
        while True:
            self.inbox.changed.clear()
            try:
                await self.inbox.collect_notices()
                waits = [await self._tell(hook) for hook in self._hooks("told = 0")]
                waits += [self._start_task(hook) for hook in self._hooks("told > 0 AND for_task != ''")]
            except (sqlite3.OperationalError, OSError) as error:
                log.error("alerts cannot go on; is the disk full?", cause=str(error))
                waits = [_RETRY_SECONDS]
            with suppress(TimeoutError):
                await asyncio.wait_for(self.inbox.changed.wait(), min(filter(None, waits), default=None))

    def _hooks(self, condition: str) -> list[str]:
        return [
            hook for (hook,) in self._database.execute(f"SELECT DISTINCT hook FROM alerts WHERE {condition}")
        ]

    def _seconds_to_wait(self, hook: str) -> float:
        """Times after now are from before the clock was set back, and hold nothing up."""
        now = time.time()
        query = "SELECT min(received), max(received) FROM alerts WHERE hook = ? AND told = 0"
        first, last = self._database.execute(query, (hook,)).fetchone()
        due = min(last + _QUIET_SECONDS, first + _LONGEST_GATHERING) if last <= now else now
        query = "SELECT DISTINCT told FROM alerts WHERE hook = ? AND told <= ? ORDER BY told DESC LIMIT 1 OFFSET ?"
        for (told,) in self._database.execute(query, (hook, now, _MESSAGES - 1)):
            due = max(due, told + _PERIOD_SECONDS)
        return float(max(0, due - now))

    async def _tell(self, hook: str) -> float:
        """Returns the seconds until it should be tried again, or 0 when it is done."""
        if wait := self._seconds_to_wait(hook):
            return wait
        query = "SELECT id, received, display FROM alerts WHERE hook = ? AND told = 0 ORDER BY id"
        rows = self._database.execute(query, (hook,)).fetchall()
        parts = [Display.FromString(row["display"]) for row in rows]
        source = escape_markdown(hook) or self._settings.say(texts.FROM_SERVER)
        heading = self._settings.say(texts.FOLDED, source=source, count=len(rows)) if rows[1:] else source
        whole = "\n\n".join(part.verbatim for part in parts if part.verbatim)
        files = [file for part in parts for file in part.files]
        if len(whole) > _SHOWN_CHARS:
            files.insert(0, await self._blobs.save_text(f"{hook or 'notice'}.txt", whole))
        message = notice(f"🔔 **{heading}**", verbatim=shorten(whole, _SHOWN_CHARS), files=files)
        # The chat's agent hears that it came, but none of its words.
        message.note_left.content = f"[The owner was sent an alert from {hook or 'the server'}.]"
        with self._events.together():
            query = "UPDATE alerts SET told = ? WHERE hook = ? AND told = 0 AND id <= ?"
            self._database.execute(query, (time.time(), hook, rows[-1]["id"]))
            # The page gets it too, since the messenger may be down, or no longer set up.
            chats = (self._events.setting("home_chat") or _TERMINAL, self._events.setting("page_chat"))
            key = f"alert {rows[-1]['id']} {rows[-1]['received']}"
            for chat in filter(None, chats):
                self._chats.get(chat).log.append_once(key, deepcopy(message))
        return 0

    def _start_task(self, hook: str) -> float:
        """A hook has one task at a time, and the next gets all that came meanwhile. Returns as `_tell` does."""
        if self._tasks.store.select("stage <= ? AND key GLOB ?", Stage.RUNNING, f"* hook {hook} *"):
            return _RETRY_SECONDS
        config, untaken = self._settings.config, "hook = ? AND told > 0 AND for_task != ''"
        query = f"SELECT id, for_task FROM alerts WHERE {untaken} ORDER BY id"
        rows = self._database.execute(query, (hook,)).fetchall()
        with self._events.together():
            self._database.execute(f"UPDATE alerts SET for_task = '' WHERE {untaken}", (hook,))
            if hook in config.hooks and (task := config.hooks[hook].task):
                # Only `text` counts as the owner's words, so the bodies go in `quoted`.
                work = WorkQueued(kind=WorkQueued.KIND_JOB, text=task, workdir=str(config.workdir))
                work.quoted = "\n\n".join(row["for_task"] for row in rows)
                self._tasks.add(self._chats.get(self.home).log, work, f"hook {hook} {rows[-1]['id']}")
        return 0
