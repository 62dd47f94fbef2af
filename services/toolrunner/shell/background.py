"""Commands that go on after their call has returned, and the `bg` lines with which a model handles them.

`bg` is not a tool of its own, so it costs the prompt nothing. Bash has no use for the name without a terminal.
"""

import asyncio
import re
import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import structlog

from gateway.toolrunner.base.tool import Context, DeniedError, Plan, ToolError, succeeded
from gateway.toolrunner.shell.endings import Endings
from gateway.toolrunner.shell.execution import Running
from gateway.v1.toolrunner_pb2 import Activity, ToolResult

log = structlog.get_logger()

MAX_PER_CHAT = 20
_HANDLE = re.compile(r"\s*bg (log|wait|stop) %?(\d{1,12})\s*")
_MAY_ANSWER = "You will be told when it ends, so you may answer now."
_STOPPED = ToolResult(outcome=ToolResult.OUTCOME_OK, content="It was stopped.")


@dataclass
class _Detached:
    running: Running
    task: asyncio.Task[ToolResult]
    ended: asyncio.Event
    waiters: int = 0


class Background:
    def __init__(self, endings: Endings) -> None:
        self._endings = endings
        self._commands: dict[int, _Detached] = {}
        self._is_closing = False

    def listed(self, chat: str) -> list[Activity.Background]:
        return [
            Activity.Background(command=running.command, started_ms=running.started_ms, tail=running.tail())
            for running in (each.running for each in self._of(chat))
        ]

    async def start(
        self, context: Context, running: Running, work: Callable[[], Awaitable[ToolResult]], patience: float
    ) -> ToolResult:
        """The command's result if it has one within `patience` seconds, and otherwise its number."""
        task = asyncio.ensure_future(work())
        try:
            if await context.midway.wait([task], patience):
                return task.result()
            if len(self._of(running.chat)) >= MAX_PER_CHAT:
                raise ToolError(f"Stopped: {MAX_PER_CHAT} commands already run in the background. Stop one.")
            number = self._endings.begin(context.call_id, running.chat, running.command)
        except BaseException:
            task.cancel()
            await asyncio.wait([task])
            raise
        self._commands[number] = _Detached(running, task, asyncio.Event())
        task.add_done_callback(lambda _: self._record(number))
        running.detach()
        return ToolResult(
            outcome=ToolResult.OUTCOME_OK,
            content=_still_running(number, running, context),
            background_started=number,
        )

    def plan(self, command: str, context: Context, timeout: float) -> Plan | None:
        """For a `bg` line. It reaches only the chat's own commands, so it needs no question."""
        if not (handle := _HANDLE.fullmatch(command)):
            return None
        verb, number = handle[1], int(handle[2])
        if verb == "stop" and context.policy.read_only:
            raise DeniedError("You are read-only, so you may not stop a command.")
        return Plan(command, lambda: self._handle(context, verb, number, timeout), repeatable=True)

    async def end(self, chat: str) -> None:
        """Stop a chat's commands. An empty name stops all as the service ends: they count as interrupted."""
        self._is_closing |= not chat
        await asyncio.gather(*map(_stop, self._of(chat)))

    def _of(self, chat: str) -> list[_Detached]:
        return [each for each in self._commands.values() if chat in (each.running.chat, "")]

    async def _handle(self, context: Context, verb: str, number: int, timeout: float) -> ToolResult:
        if (command := self._commands.get(number)) and command.running.chat == context.chat:
            if verb != "log":
                await (_stop(command) if verb == "stop" else _wait(command, timeout))
            if not command.ended.is_set():
                return succeeded(_still_running(number, command.running, context))
        if not (ending := self._endings.find(context.chat, number)):
            raise ToolError(f"This chat has no background command {number}.")
        self._endings.mark_told(number)
        ending.result.background_ended = number
        return ending.result

    def _record(self, number: int) -> None:
        command = self._commands.pop(number)
        command.ended.set()
        if not command.task.cancelled():
            error = command.task.exception()
            failure = ToolResult(outcome=ToolResult.OUTCOME_ERROR, content=str(error))
            result, told = failure if error else command.task.result(), bool(command.waiters)
        elif self._is_closing:
            return
        else:
            result, told = _STOPPED, True
        try:
            self._endings.end(number, result, told=told)
        except sqlite3.Error as error:
            log.error("a background command's end was not stored", cause=str(error))


async def _stop(command: _Detached) -> None:
    if not command.task.cancelling():  # A second cancellation would cut its clean-up short.
        command.task.cancel()
    await command.ended.wait()


async def _wait(command: _Detached, timeout: float) -> None:
    command.waiters += 1
    try:
        await asyncio.wait([command.task], timeout=timeout)
    finally:
        command.waiters -= 1


def _still_running(number: int, running: Running, context: Context) -> str:
    then = "Wait for it if you need its result." if context.policy.unattended else _MAY_ANSWER
    handles = f"bg log {number}, bg wait {number}, bg stop {number}"
    return f"{running.tail()}\n[Running in the background. {then} Commands for it: {handles}]".lstrip("\n")
