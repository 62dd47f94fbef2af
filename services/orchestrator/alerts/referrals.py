"""Sends an owner each approval that a member's work waits for."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress

from gateway.orchestrator.alerts import texts
from gateway.orchestrator.alerts.elsewhere import copy_of, real_chats
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Event

_RETRY_SECONDS = 60


class Referrals:
    def __init__(self, settings: Settings, chats: Chats, home: Callable[[], str]) -> None:
        self._settings, self._chats, self._home = settings, chats, home
        self._asked = asyncio.Event()

    def notice(self, events: Sequence[Event]) -> None:
        if any(each.HasField("approval_asked") for each in events):
            self._asked.set()

    async def serve(self) -> None:
        while True:
            self._asked.clear()
            with suppress(sqlite3.OperationalError):
                self._refer()
            with suppress(TimeoutError):  # A crash or a full disk may have left one unsent.
                await asyncio.wait_for(self._asked.wait(), _RETRY_SECONDS)

    def _refer(self) -> None:
        for chat in real_chats(self._chats):
            waiting = chat.log.state.waiting_approvals
            if waiting and not chat.log.person(self._settings.config).is_owner:
                for each in waiting:
                    key = f"referred {chat.log.chat} {each.asked.seq} {each.asked.time_ms}"
                    copy = copy_of(self._settings, chat, each.asked)
                    self._chats.get(self._home()).log.append_once(key, copy)
                    told = notice(self._settings.say(texts.REFERRED))
                    told.display.quiet = True
                    chat.log.append_once(key, told)
