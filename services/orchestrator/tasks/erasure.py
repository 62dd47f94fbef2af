"""Deletes a chat, or its old conversations, with the logs of its tasks."""

import asyncio
import sqlite3
import time
from collections.abc import Callable

import structlog

from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.log.upkeep import forget_conversations
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks.store import Stage
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.v1.events_pb2 import ConversationReset, Event

log = structlog.get_logger()

_DAY = 86400
_DOOMED = "chats to erase"


class Erasure:
    def __init__(
        self,
        settings: Settings,
        chats: Chats,
        events: EventStore,
        tasks: Tasks,
        drop_jobs: Callable[[str], None],
    ) -> None:
        self._settings, self._chats, self._events, self._tasks = settings, chats, events, tasks
        self._drop_jobs = drop_jobs
        self._finishing = asyncio.Lock()

    def doom_chats_of(self, agent: str) -> None:
        """Note the page's chats that spoke to this agent alone, so that a crash cannot save them from `finish`."""
        own = []
        for chat in self._events.page_chats():
            said = self._events.newest_first(chat, "message_received", self._events.last_seq(chat) + 1)
            is_to_it = (
                each.message_received.agent == agent for each in said if not each.message_received.quiet
            )
            if next(is_to_it, False) and all(is_to_it):
                own.append(chat)
        self._events.save_setting(_DOOMED, "\n".join([*self._doomed(), *own]))

    def _doomed(self) -> list[str]:
        return list(filter(None, self._events.setting(_DOOMED).split("\n")))

    async def finish(self) -> None:
        async with self._finishing:
            while doomed := self._doomed():
                await self._erase(doomed[0])
                self._events.save_setting(_DOOMED, "\n".join(self._doomed()[1:]))
            await self._events.wipe()

    async def _erase(self, chat: str) -> None:
        self._drop_jobs(chat)
        await self._empty(chat)
        async with self._tasks.advancing:
            for task in self._tasks.store.select("chat = ?", chat):
                await self._empty(task.log)
                self._events.forget_log(task.log)
                self._tasks.store.delete(task)
            self._events.forget_log(f"btw:{chat}")
            await self._empty(chat)  # A task may have reported meanwhile.

    async def _empty(self, name: str) -> None:
        """A reset stays, so that whoever follows the chat can go on counting its events."""
        chat = self._chats.get(name)
        state = chat.log.state
        if state.has_work:
            await chat.stop(background=True)
        reset = Event(conversation_reset=ConversationReset(), settles=state.inbox)
        chat.log.append(*withdraw(self._settings, state.approvals.values()), reset)
        self._events.erase_before(name, reset.seq)

    async def serve(self) -> None:
        """Applies the owner's retention once a day."""
        while True:
            try:
                if days := self._settings.config.keep_conversations_days:
                    for chat in self._events.chats_with_resets():
                        self._forget_old(chat, time.time() - days * _DAY)
                        await asyncio.sleep(0)
                    self._events.doubt_earlier_deletions()
                await self.finish()
            except sqlite3.OperationalError as error:
                log.warning("old conversations were not deleted", cause=str(error))
            await asyncio.sleep(_DAY)

    def _forget_old(self, chat: str, ended_before: float) -> None:
        """A task goes with the conversation that ordered it, unless it was in use later or its draft waits."""
        if not (kept_seq := forget_conversations(self._events, chat, ended_before)):
            return
        ended = "chat = ? AND reset_seq < ? AND stage = ? AND NOT draft_waits"
        tasks = {each.log: each for each in self._tasks.store.select(ended, chat, kept_seq, Stage.CLOSED)}
        for name in [*tasks, f"btw:{chat}"]:
            last_seq = self._events.last_seq(name)
            if all(each.time_ms < ended_before * 1000 for each in self._events.read(name, last_seq - 1)):
                self._events.erase_before(name, last_seq + 1)
                if name in tasks:
                    self._tasks.store.delete(tasks[name])
