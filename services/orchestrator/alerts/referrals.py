"""Sends an owner each approval that a member's work waits for."""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress

from gateway.orchestrator.agent.approval_wording import exact_text
from gateway.orchestrator.alerts import texts
from gateway.orchestrator.alerts.elsewhere import copy_of, referral_key, waiting_in
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Event

_RETRY_SECONDS = 60
_SUBJECT_CHARS = 300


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
        for chat, asked in waiting_in(self._chats):
            if asked.HasField("approval_asked") and not chat.log.person(self._settings.config).is_owner:
                home, key = self._chats.get(self._home()).log, referral_key(chat, asked)
                channel = home.channel()  # Unnamed until an owner has written there.
                is_private = bool(channel.name) and not channel.is_shared
                home.append_once(key, copy_of(self._settings, chat, asked, is_private=is_private))
                subject = shorten(exact_text(asked.approval_asked), _SUBJECT_CHARS)
                told = notice(self._settings.say(texts.REFERRED), verbatim=subject)
                told.display.quiet = chat.log.channel().is_shared  # There they read the owner's copy.
                chat.log.append_once(key, told)
