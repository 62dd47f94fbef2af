"""Shares a server's slots: first come, first served. Which slot a request gets is the server's choice."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from gateway.orchestrator.metrics import MODEL_QUEUE


class SlotQueue:
    def __init__(self) -> None:
        self.count = 1
        self.in_use = 0
        self._taken_alone = False
        self._line: deque[asyncio.Event] = deque()

    @asynccontextmanager
    async def turn(self, *, alone: bool, on_wait: Callable[[], None] = lambda: None) -> AsyncIterator[None]:
        """With `alone`, no other request runs meanwhile."""
        called = asyncio.Event()
        self._line.append(called)
        try:
            while self._line[0] is not called or not self._has_room(alone):
                on_wait()
                called.clear()
                with MODEL_QUEUE.track_inprogress():
                    await called.wait()
            self.in_use += 1
            self._taken_alone = alone
        finally:
            self._line.remove(called)
            self._wake_first()
        try:
            yield
        finally:
            self.in_use -= 1
            self._taken_alone = False
            self._wake_first()

    def _has_room(self, alone: bool) -> bool:
        return not self.in_use or (not alone and not self._taken_alone and self.in_use < self.count)

    def _wake_first(self) -> None:
        if self._line:
            self._line[0].set()
