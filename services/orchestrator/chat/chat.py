"""A live chat: stores what arrives, carries out commands at once, and runs one turn at a time."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import structlog

from gateway.common.errors import GatewayError
from gateway.orchestrator import texts
from gateway.orchestrator.agent.agents import Agents, split_address
from gateway.orchestrator.agent.owner_messages import steering
from gateway.orchestrator.agent.terms import terms_of
from gateway.orchestrator.agent.tools.question import answer_question
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.commands.dispatch import command_line, is_command, run_command
from gateway.orchestrator.chat.turns import Turns
from gateway.orchestrator.displays import notice
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.log.state import Turn
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import ConversationReset, Event, MessageReceived, WorkQueued
from gateway.v1.orchestrator_pb2 import Progress

logger = structlog.get_logger()

MAX_WAITING_MESSAGES = 1000
_STORAGE_RETRY_SECONDS = 2
_BURST_SECONDS = 10


class Chat:
    def __init__(
        self,
        name: str,
        store: EventStore,
        settings: Settings,
        agents: Agents,
        turns: Turns,
        commands: Sequence[Command],
        on_worker_end: Callable[[asyncio.Task[None]], None],
    ) -> None:
        self.log = ChatLog(name, store)
        self._store = store
        self._settings = settings
        self._agents = agents
        self._turns = turns
        self._commands = commands
        self._on_worker_end = on_worker_end
        self._door = asyncio.Lock()  # Held until a command is done, so that nothing overtakes it.
        self._worker: asyncio.Task[None] | None = None

    @property
    def is_working(self) -> bool:
        return self._door.locked() or bool(self._worker and not self._worker.done())

    async def submit(self, message: MessageReceived) -> int:
        async with self._door:
            await self._finish_command()
            seq = self._store.seq_of_request(self.log.chat, message.request_id)
            if not seq:
                await self._confine(message)
                seq = self.log.state.last_seq + 1
                self.log.append(*self._arrival(message, seq), request_id=message.request_id)
                logger.info("message stored", chat=self.log.chat, seq=seq, command=message.is_command)
                await self._finish_command()
            self._wake()
            return seq

    async def queue(self, work: WorkQueued, request_id: str) -> None:
        async with self._door:
            await self._finish_command()
            if not self._store.seq_of_request(self.log.chat, request_id):
                self.log.append(Event(work_queued=work), request_id=request_id)
            self._wake()

    async def resume(self) -> None:
        """Pick up whatever the last process left unfinished."""
        async with self._door:
            await self._finish_command()
            self._wake()

    async def stop(self, *, background: bool = False) -> None:
        """End the turn with its model request, subagents and processes."""
        await self.pause()
        await self._turns.stop(self.log, background=background)
        self.log.show_progress()

    async def interrupt(self, applies: Callable[[ChatLog], bool], why: str) -> None:
        """Stop all that runs, for a cause outside the chat. What is queued goes on."""
        async with self._door:
            if applies(self.log):
                try:
                    await self.stop(background=True)
                    self.log.append(notice(why))
                finally:
                    self._wake()

    async def pause(self) -> None:
        """Leave the turn where it is in the log."""
        if self._worker:
            self._worker.cancel()
            await asyncio.wait([self._worker])

    async def _confine(self, message: MessageReceived) -> None:
        """One who is no owner starts in their own folder, with nothing that the chat was allowed before."""
        if message.channel.name:
            self.log.note_rights(message.channel)
        person = self.log.person(self._settings.config)
        if self.log.chat == chat_of(self.log.chat) and not person.may_work_in(self.log.state.workdir):
            await self.stop(background=True)
            self.log.append(Event(conversation_reset=ConversationReset(workdir=person.folders[0])))

    def _arrival(self, message: MessageReceived, seq: int) -> list[Event]:
        state, say = self.log.state, self._settings.say
        message.agent = message.agent or self._agents.chosen_in(self.log.chat)
        message.is_command = is_command(message.text, state)
        events = [Event(message_received=message)]
        if message.is_command:
            return events
        if len(state.inbox) >= MAX_WAITING_MESSAGES:
            raise GatewayError(say(texts.TOO_MANY_WAITING, count=MAX_WAITING_MESSAGES))
        if (question := state.waiting_question) and not self._agents.find(split_address(message.text)[0]):
            events.append(answer_question(question, message.text or "…"))
            if not message.attachments and not message.quoted:  # Else it also steers, with all that it holds.
                events[-1].settles.append(seq)
        elif state.waits_for_owner:
            events.append(notice(say(texts.AFTER_APPROVAL)))
        elif state.turn:
            events += self._acknowledge(state.turn, Event(seq=seq, message_received=message))
        return events

    def _acknowledge(self, turn: Turn, arrived: Event) -> list[Event]:
        """Messages that come in a burst, and share their fate, get one acknowledgement."""
        waiting = [*self.log.state.inbox.values()]
        joining = {each.seq for each in steering(self._agents, turn, [*waiting, arrived])}
        joins = arrived.seq in joining
        for last in waiting[-1:]:
            is_recent = time.time() - last.time_ms / 1000 < _BURST_SECONDS and last.seq > turn.started.seq
            if is_recent and last.HasField("message_received") and (last.seq in joining) == joins:
                return []
        told = texts.TOLD_TO_TASK if terms_of(turn.kind).is_long else texts.TOLD_TO_TURN
        return [notice(self._settings.say(told if joins else texts.AFTER_TURN))]

    async def _finish_command(self) -> None:
        if message := self.log.state.command:
            word, argument = command_line(message.message_received.text)
            call = Invocation(self._settings, self.log, message, argument, self.stop)
            self.log.append(*await run_command(self._commands, word, call))

    def _wake(self) -> None:
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
            self._worker.add_done_callback(self._on_worker_end)

    async def _work(self) -> None:
        structlog.contextvars.bind_contextvars(chat=self.log.chat)
        state = self.log.state
        while state.has_work:
            try:
                if state.turn:
                    await self._turns.run(self.log, state.turn)
                else:
                    await self._turns.start(self.log)
            except sqlite3.OperationalError as error:
                logger.error("cannot store events; is the disk full?", cause=str(error))
                text = self._settings.say(texts.CANNOT_STORE, cause=error)
                self.log.show_progress(Progress(state=Progress.STATE_WORKING, text=text))
                await asyncio.sleep(_STORAGE_RETRY_SECONDS)
        self.log.show_progress()
        if not state.command and not state.approvals:
            with suppress(sqlite3.OperationalError):  # The mark only saves loading the chat at start.
                self._store.mark_idle(self.log.chat)
