"""Long reads of the disk: off the event loop, and over when their time is up or the call is cancelled."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

SCAN_SECONDS = 10

T = TypeVar("T")


class Deadline:
    def __init__(self) -> None:
        self._end = time.monotonic() + SCAN_SECONDS

    def check(self) -> float:
        """The seconds left. Raises `OutOfTimeError` if there are none."""
        if (left := self._end - time.monotonic()) <= 0:
            raise OutOfTimeError
        return left

    def expire(self) -> None:
        self._end = 0


class OutOfTimeError(Exception):
    pass


async def scan(work: Callable[[Deadline], T]) -> T:
    deadline = Deadline()
    try:
        return await asyncio.to_thread(work, deadline)
    finally:
        deadline.expire()
