"""Waits for descriptors, timers and signals. asyncio would add half again to the supervisor's memory."""

import os
import sched
import select
import signal
from collections.abc import Callable
from contextlib import suppress

Action = Callable[[], object]


class Loop:
    def __init__(self) -> None:
        self._readers: dict[int, Action] = {}
        self._handlers: dict[int, Action] = {}
        self._timers = sched.scheduler()
        self._signals, writer = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(writer)
        self.add_reader(self._signals, self._handle_signals)

    def add_reader(self, descriptor: int, action: Action) -> None:
        self._readers[descriptor] = action

    def remove_reader(self, descriptor: int) -> None:
        self._readers.pop(descriptor, None)

    def on_signal(self, number: signal.Signals, action: Action) -> None:
        self._handlers[number] = action
        signal.signal(number, lambda *_: None)  # Its number arrives through the pipe, between other actions.

    def call_later(self, seconds: float, action: Action) -> sched.Event:
        return self._timers.enter(seconds, 0, action)

    def cancel(self, timer: sched.Event) -> None:
        with suppress(ValueError):  # It has fired.
            self._timers.cancel(timer)

    def run_until(self, done: Callable[[], bool]) -> None:
        while not done():
            wait = self._timers.run(blocking=False)
            before = dict(self._readers)
            for descriptor in select.select(list(before), [], [], wait)[0]:
                # An earlier action may have closed it, and another file taken its number.
                if self._readers.get(descriptor) is before[descriptor]:
                    before[descriptor]()

    def _handle_signals(self) -> None:
        for number in os.read(self._signals, 256):
            self._handlers[number]()
