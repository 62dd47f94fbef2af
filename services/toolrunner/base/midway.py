"""Questions that come up while a call runs. The caller collects each one, and comes back with the answer."""

import asyncio
import time
from collections.abc import Collection
from typing import Any

from gateway.v1.toolrunner_pb2 import ApprovalRequest


class Midway:
    def __init__(self, *, can_ask: bool = False) -> None:
        self.can_ask = can_ask
        self._open: dict[str, tuple[ApprovalRequest, asyncio.Future[bool | None]]] = {}
        self._raised: asyncio.Future[None] | None = None
        self._since = self._waited = 0.0

    def ask(self, question: ApprovalRequest) -> asyncio.Future[bool | None]:
        """Whether the owner allows it; None if they could not be asked."""
        if question.fingerprint in self._open:
            return self._open[question.fingerprint][1]
        answer: asyncio.Future[bool | None] = asyncio.get_running_loop().create_future()
        if not self.can_ask:
            answer.set_result(None)
            return answer
        if not self._open:
            self._since = time.monotonic()
        self._open[question.fingerprint] = question, answer
        if self._raised and not self._raised.done():
            self._raised.set_result(None)
        return answer

    async def question_before(self, call: asyncio.Future[Any]) -> ApprovalRequest | None:
        """The oldest one with no answer, or None once the call has ended. Cancelling this leaves the call alone."""
        while not (self._open or call.done()):
            if not self._raised or self._raised.done():
                self._raised = asyncio.get_running_loop().create_future()
            await asyncio.wait([call, self._raised], return_when=asyncio.FIRST_COMPLETED)
        return None if call.done() else next(iter(self._open.values()))[0]

    def answer(self, fingerprint: str, allowed: bool | None) -> None:
        if fingerprint in self._open:
            self._open.pop(fingerprint)[1].set_result(allowed)
            if not self._open:
                self._waited += time.monotonic() - self._since

    def close(self) -> None:
        self.can_ask = False
        for fingerprint in list(self._open):
            self.answer(fingerprint, None)

    async def settled(self) -> None:
        while self._open:
            await asyncio.wait([answer for _, answer in self._open.values()])

    async def wait(self, tasks: Collection[asyncio.Future[Any]], seconds: float) -> bool:
        """Whether one of the tasks ends in time. The owner's time to answer does not count."""
        end = self._clock() + seconds
        while (left := end - self._clock()) > 0 and not any(task.done() for task in tasks):
            timeout = max(left, 1) if self._open else left
            await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        return any(task.done() for task in tasks)

    def _clock(self) -> float:
        return (self._since if self._open else time.monotonic()) - self._waited
