"""Shares a server's slots: chats first, then first come, first served. The server chooses the slot."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from gateway.orchestrator.metrics import MODEL_QUEUE

_KEPT_SECONDS = 3


class SlotQueue:
    def __init__(self) -> None:
        self.count = 1
        self.in_use = 0
        self._taken_alone = False
        self._chats: list[asyncio.Event] = []
        self._unattended: list[asyncio.Event] = []
        self._kept: asyncio.TimerHandle | None = None

    @asynccontextmanager
    async def turn(
        self, *, alone: bool, unattended: bool = False, on_wait: Callable[[], None] = lambda: None
    ) -> AsyncIterator[None]:
        """With `alone`, no other request runs meanwhile."""
        called, line = asyncio.Event(), self._unattended if unattended else self._chats
        line.append(called)
        if not unattended:
            self._give_up_kept()
        try:
            while self._first() is not called or not self._has_room(alone):
                on_wait()
                called.clear()
                with MODEL_QUEUE.track_inprogress():
                    await called.wait()
            self.in_use += 1
            self._taken_alone = alone
        finally:
            line.remove(called)
            self._wake_first()
        try:
            yield
        finally:
            self.in_use -= 1
            self._taken_alone = False
            self._wake_first()

    def keep_for_a_chat(self) -> None:
        """While its quick calls run, or each of its steps would wait for one of a night's."""
        if self._kept:
            self._kept.cancel()
        self._kept = asyncio.get_running_loop().call_later(_KEPT_SECONDS, self._give_up_kept)

    def _give_up_kept(self) -> None:
        if self._kept:
            self._kept.cancel()
            self._kept = None
            self._wake_first()

    def _has_room(self, alone: bool) -> bool:
        taken = self.in_use + bool(self._kept and not self._chats)
        return not taken or (not alone and not self._taken_alone and taken < self.count)

    def _first(self) -> asyncio.Event | None:
        return next(iter(self._chats or self._unattended), None)

    def _wake_first(self) -> None:
        if first := self._first():
            first.set()
