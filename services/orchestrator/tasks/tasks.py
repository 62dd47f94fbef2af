"""Starts each task when its time has come, and sees it through to its report."""

import asyncio
import secrets
import sqlite3
import time
from collections.abc import Iterable
from contextlib import suppress

import structlog

from gateway.common.errors import GatewayError
from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts
from gateway.orchestrator.tasks.digest import digest
from gateway.orchestrator.tasks.relay import Relay, is_last_word
from gateway.orchestrator.tasks.store import Stage, Task, TaskStore
from gateway.v1.events_pb2 import ConversationReset, Event, TurnEnded, WorkQueued

log = structlog.get_logger()

MAX_OPEN_PER_CHAT = 50
SAME_NIGHT_SECONDS = 6 * 3600
"""A digest waits for the nights that start this soon."""
_LONGEST_SLEEP = 60  # The loop's clock stands still while the machine sleeps.
_MOVING = (
    "approval_answered",
    "question_answered",
    "permissions_changed",
    "turn_ended",
    "conversation_reset",
)


class Tasks:
    def __init__(self, settings: Settings, chats: Chats, store: TaskStore, events: EventStore) -> None:
        self.store = store
        self._settings, self._chats, self._events = settings, chats, events
        self._changed, self.advancing = asyncio.Event(), asyncio.Lock()
        self._has_any = True  # With no task, a chat's steps need not wake the queue.

    def add(
        self, chat: ChatLog, work: WorkQueued, key: str, *, message_seq: int = 0, starts_at: float = 0
    ) -> Task:
        """A repeated key adds nothing."""
        state, key = chat.state, f"{chat.chat} {key}"
        if work.kind != WorkQueued.KIND_JOB and len(self.unfinished(chat.chat)) >= MAX_OPEN_PER_CHAT:
            raise GatewayError(self._settings.say(texts.TOO_MANY, count=MAX_OPEN_PER_CHAT))
        # `/changes` finds the message by the number, and takes the letter j for a job.
        mark = "j" if work.kind == WorkQueued.KIND_JOB else "t"
        work.checkpoint_id = f"{message_seq or state.last_seq}-{mark}{secrets.token_hex(4)}"
        setting = ConversationReset(workdir=work.workdir, kept=state.permissions, pins=state.pins)
        self._changed.set()
        more = {
            "reset_seq": state.reset_seq,
            "message_seq": message_seq,
            "starts_at": starts_at or time.time(),
        }
        return self.store.add(key, chat.chat, work, setting, **more)

    def go_on(self, task: Task, given: WorkQueued, message_seq: int = 0, starts_at: float = 0) -> Task:
        """Queue an ended task again, in its own thread and with its draft. What is not given stays as it was."""
        if message_seq and task.message_seq == message_seq:  # The command is being repeated after a crash.
            return task
        work = WorkQueued()
        work.CopyFrom(task.work)
        for name in ("briefing", "attachments", "quoted"):
            work.ClearField(name)
        for checked in (event.checked for event in self.log_of(task).read(0)):
            work.check = checked.command if checked.command and not checked.refusal else work.check
        work.MergeFrom(given)
        work.kind = task.work.kind  # Its draft and its thread belong to that kind.
        self._changed.set()
        if (ended := self.last_word(task)) and task.stage == Stage.HELD:
            Relay(self._settings, self._chats, task).tell(ended)
        return self.store.update(
            task,
            work=work,
            message_seq=message_seq,
            stage=Stage.QUEUED,
            starts_at=starts_at or time.time(),
            relayed_seq=max(task.relayed_seq, ended.seq if ended else 0),
        )

    def unfinished(self, chat: str) -> list[Task]:
        return [task for task in self.store.open() if task.chat == chat and task.stage <= Stage.RUNNING]

    def nights_before(self, task: Task) -> int:
        """They run one at a time, since they would only take turns at the model."""
        nights = [each for each in self.store.open() if each.is_night and each.stage <= Stage.RUNNING]
        return sum(
            each.id != task.id
            and (each.stage == Stage.RUNNING or (each.starts_at, each.id) < (task.starts_at, task.id))
            for each in nights
        )

    def log_of(self, task: Task) -> ChatLog:
        return self._chats.get(task.log).log

    def last_word(self, task: Task) -> Event | None:
        words = [each for each in self.log_of(task).read(max(0, task.relayed_seq - 1)) if is_last_word(each)]
        return (
            words[-1]
            if words
            else next(self._events.newest_first(task.log, "turn_ended", task.relayed_seq + 1), None)
        )

    def notice(self, events: Iterable[Event]) -> None:
        """Told of every event that any log stores."""
        if self._has_any and any(
            each.HasField("display") or each.trace or each.WhichOneof("body") in _MOVING for each in events
        ):
            self._changed.set()

    async def serve(self) -> None:
        for task in self.store.open():
            await self._chats.get(task.log).resume()
        while True:
            self._changed.clear()
            try:
                waits = await self.advance()
            except sqlite3.OperationalError as error:
                log.error("tasks cannot go on; is the disk full?", cause=str(error))
                waits = [2]
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), min([*waits, _LONGEST_SLEEP]) if waits else None)

    async def advance(self) -> list[float]:
        """Do all that is due. Returns the seconds until each task that has yet to start."""
        async with self.advancing:
            self._has_any = bool(self.store.open())
            for task in self.store.open():
                if task.stage > Stage.QUEUED:
                    await self._follow(task)
            for task in self.store.open():
                if (
                    task.stage == Stage.QUEUED
                    and task.starts_at <= time.time()
                    and not (task.is_night and self.nights_before(task))
                ):
                    await self._start(task)
            for chat in {task.chat for task in self.store.open() if task.stage == Stage.HELD}:
                await self._send_digest(chat)
            starts = (
                task.starts_at - time.time() for task in self.store.open() if task.stage == Stage.QUEUED
            )
            return [each for each in starts if each > 0]

    async def cancel(self, task: Task) -> None:
        """A running task ends with its report."""
        async with self.advancing:
            (task,), chat = self.store.select("id = ?", task.id) or (task,), self._chats.get(task.log)
            if chat.log.state.turn:
                await chat.pause()
                # An answer to one of these would start it again.
                waiting = (each for each in chat.log.state.waiting_approvals if each.is_put_aside)
                chat.log.append(*withdraw(self._settings, waiting), Event())
                await chat.stop()
            elif task.stage <= Stage.RUNNING:
                dropped = notice(self._settings.say(texts.CANCELLED, number=task.number))
                dropped.settles.extend(filter(None, [task.message_seq]))
                self._chats.get(task.chat).log.append_once(f"{task.log} cancelled {task.starts_at}", dropped)
                self.store.update(task, stage=Stage.TOLD)
            answered = (each for each in chat.log.state.approvals.values() if each.choice)
            chat.log.append(*withdraw(self._settings, answered), Event(settles=chat.log.state.inbox))
        await self.advance()

    def withdraw_calls(self, task: Task) -> None:
        own = self.log_of(task)
        own.append(*withdraw(self._settings, own.state.approvals.values()), Event())

    async def _start(self, task: Task) -> None:
        chat = self._chats.get(task.log)
        chat.log.append_once("setting", Event(conversation_reset=task.setting))
        await chat.queue(task.work, f"work {task.starts_at}")
        self.store.update(task, stage=Stage.RUNNING)

    async def _follow(self, task: Task, *, is_released: bool = False) -> None:
        relay = Relay(self._settings, self._chats, task)
        if relay.pass_answers():
            await self._chats.get(task.log).resume()
        own, stage, seq, waits = relay.own, task.stage, task.relayed_seq, task.draft_waits
        for event in own.read(seq):
            if is_last_word(event):
                waits = event.turn_ended.outcome.waits
                stage = Stage.HELD if _is_for_the_digest(task, event) and not is_released else Stage.TOLD
                if stage == Stage.HELD:
                    break
            relay.tell(event)
            seq = event.seq
        if stage == Stage.TOLD and not (own.state.has_work or own.state.approvals):
            stage = Stage.CLOSED
        if stage == Stage.CLOSED and task.work.kind == WorkQueued.KIND_JOB and _is_silent(own):
            self._events.forget_log(task.log)
            self.store.delete(task)
            return
        if (stage, seq) != (task.stage, task.relayed_seq):
            number = None if stage == Stage.CLOSED and not task.is_ordered else task.number
            task = self.store.update(task, stage=stage, relayed_seq=seq, draft_waits=waits, number=number)
        Relay(self._settings, self._chats, task).ask()

    async def _send_digest(self, chat: str) -> None:
        nights = [task for task in self.store.open() if task.chat == chat and task.is_night]
        if any(
            each.stage <= Stage.RUNNING and each.starts_at < time.time() + SAME_NIGHT_SECONDS
            for each in nights
        ):
            return
        ended = [(task, end) for task in nights if task.stage == Stage.HELD and (end := self.last_word(task))]
        if len(ended) > 1:
            event = digest(self._settings, ended)
            relays = [Relay(self._settings, self._chats, task) for task, _ in ended]
            for relay, (_, end) in zip(relays, ended, strict=True):
                relay.close_with(event, end)
            with self._events.together():
                for task, end in ended:
                    self.store.update(task, stage=Stage.TOLD, relayed_seq=end.seq)
                self._chats.get(chat).log.append(event)
        for task, _ in ended:
            await self._follow(self.store.select("id = ?", task.id)[0], is_released=True)


def _is_for_the_digest(task: Task, ended: Event) -> bool:
    """The owner is there for a night that they have stopped, or whose call they have allowed."""
    is_first_report = task.stage <= Stage.HELD
    return task.is_night and is_first_report and ended.turn_ended.reason != TurnEnded.REASON_STOPPED


def _is_silent(own: ChatLog) -> bool:
    """It said nothing and changed nothing, so its log is not worth keeping."""
    for event in own.read(0):
        call, result = event.tool_finished.call, event.tool_finished.result
        has_acted = result.changed or result.meant_to_change or result.irreversible or result.goes_on
        has_spoken = event.HasField("display") or event.HasField("approval_asked")
        if has_acted or has_spoken or call.name == "remember":
            return False
    return True
