"""One chat's log: appending to it, and following it."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain

from gateway.common.config import Config
from gateway.common.people import OWNER, Person, is_listed, person_of
from gateway.orchestrator.log.deliverable import deliverable
from gateway.orchestrator.log.names import chat_of, user_of
from gateway.orchestrator.log.replay import Replay
from gateway.orchestrator.log.state import ChatState, first_seq_of
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import Channel, ConversationReset, Event
from gateway.v1.orchestrator_pb2 import Delta, Progress, Update

_WATCHER_BACKLOG = 1000
_PROGRESS_DELAY = 0.1
_IDLE = Progress(state=Progress.STATE_IDLE)


class ChatLog:
    def __init__(self, chat: str, store: EventStore) -> None:
        self.chat = chat
        self._replay = Replay(chat, store)
        self.state: ChatState = self._replay.load()
        self.progress = _IDLE
        self.watchers = 0
        self._store = store
        self._queues: dict[asyncio.Queue[Update], bool] = {}
        self._unfinished_reply: list[Delta] = []
        self._progress_timer: asyncio.TimerHandle | None = None
        self._grown = asyncio.Event()

    def append(self, *events: Event, request_id: str | None = None) -> None:
        """Number the events and store them as one, then let the state and the watchers know."""
        now = time.time_ns() // 1_000_000
        for seq, event in enumerate(events, self.state.last_seq + 1):
            event.chat, event.seq, event.time_ms = self.chat, seq, now
        self._store.add(events, request_id)
        for event in events:
            self._replay.apply(self.state, event)
            if event.thread:
                self._unfinished_reply.clear()
            self._publish(Update(event=event))
        self._grown.set()
        self._replay.tidy(self.state.last_seq)

    def append_once(self, request_id: str, *events: Event) -> None:
        """For news from outside the chat, whose sender repeats it after a crash."""
        if not self._store.seq_of_request(self.chat, request_id):
            self.append(*events, request_id=request_id)

    def seq_of(self, request_id: str) -> int:
        """Of the event that was stored with that key; 0 if none was."""
        return self._store.seq_of_request(self.chat, request_id)

    def channel(self, chat: str = "") -> Channel:
        """What its channel said with the latest message of that chat, by default this log's own."""
        messages = self._store.newest_first(chat or chat_of(self.chat), "message_received", sys.maxsize)
        return next(messages, Event()).message_received.channel

    def person(self, config: Config) -> Person:
        """Whose rights this log's work has. Somebody whom the config has dropped is a guest, never an owner."""
        chat = chat_of(self.chat)
        mark, *folders = self._store.setting(f"limited {chat}").split("\n")
        role, _, name = mark.partition(" ")
        if not role and not is_listed(config, chat):
            return OWNER
        return person_of(config, user_of(chat), "member" if role == "member" else "guest", name, folders)

    def note_rights(self, channel: Channel) -> None:
        """Kept outside the log, since they must outlast its erasure."""
        who = " ".join([channel.role or "guest", *channel.person.split()])
        key, mark = f"limited {self.chat}", "\n".join([who, *channel.folders]) if channel.is_limited else ""
        if self._store.setting(key) != mark:
            self._store.save_setting(key, mark)

    def read_spans(self, spans: Iterable[ConversationReset.Span]) -> Iterator[Event]:
        return self._replay.read_spans(spans)

    def read_conversation(self) -> Iterator[Event]:
        """This conversation's events, with those from before a `/resume`."""
        return chain(self.read_spans(self.state.resumed), self.read(self.state.reset_seq))

    def read_work(self, work_id: str) -> Iterator[Event]:
        """The event that asked for a turn or a night, then the events of all its turns, and no others."""
        source_seq, turns = first_seq_of(work_id), {work_id}
        for event in self.read(source_seq - 1):
            if event.turn_started.night_id == work_id:
                turns.add(event.turn_id)
            if event.seq == source_seq or event.turn_id in turns:
                yield event

    def read(self, after_seq: int) -> Iterator[Event]:
        return self._store.read(self.chat, after_seq)

    async def wait_until(self, condition: Callable[[], object]) -> None:
        while not condition():
            self._grown.clear()
            await self._grown.wait()

    def show_progress(self, progress: Progress = _IDLE) -> None:
        """A new phase goes out at once. New words wait a moment, since quick steps would replace them unread."""
        if progress == self.progress:
            return
        is_new_phase = (progress.state, progress.turn_id) != (self.progress.state, self.progress.turn_id)
        self.progress = progress
        if is_new_phase:
            self._publish_progress()
        elif not self._progress_timer:
            self._progress_timer = asyncio.get_running_loop().call_later(
                _PROGRESS_DELAY, self._publish_progress
            )

    def _publish_progress(self) -> None:
        if self._progress_timer:
            self._progress_timer.cancel()
        self._progress_timer = None
        self._publish(Update(progress=self.progress))

    def show_delta(self, delta: Delta) -> None:
        if delta.restart:
            self._unfinished_reply.clear()
        self._unfinished_reply.append(delta)
        self._publish(Update(delta=delta))

    async def watch(self, after_seq: int, deltas: bool, send: Callable[[Update], Awaitable[None]]) -> None:
        """Send the events after `after_seq`, then everything that follows, until cancelled."""
        self.watchers += 1
        try:
            await self._follow(after_seq, deltas, lambda update: send(deliverable(update)))
        finally:
            self.watchers -= 1

    async def _follow(self, after_seq: int, deltas: bool, send: Callable[[Update], Awaitable[None]]) -> None:
        while True:
            for event in self.read(after_seq):
                after_seq = event.seq
                await send(Update(event=event))
            # Nothing was awaited since the store ran dry, so no event falls between it and the queue.
            queue: asyncio.Queue[Update] = asyncio.Queue()
            queue.put_nowait(Update(progress=self.progress))
            if deltas and self._unfinished_reply:
                queue.put_nowait(Update(delta=self._reply_so_far()))
            self._queues[queue] = deltas
            try:
                while queue in self._queues:
                    update = await queue.get()
                    after_seq = update.event.seq or after_seq
                    await send(update)
            finally:
                self._queues.pop(queue, None)

    def _reply_so_far(self) -> Delta:
        parts = self._unfinished_reply
        return Delta(
            agent=parts[-1].agent,
            delegated=parts[-1].delegated,
            content="".join(part.content for part in parts),
            reasoning="".join(part.reasoning for part in parts),
            restart=True,
        )

    def _publish(self, update: Update) -> None:
        is_delta = update.HasField("delta")
        for queue, wants_deltas in list(self._queues.items()):
            if queue.qsize() > _WATCHER_BACKLOG:
                del self._queues[queue]  # It catches up from the store instead.
            elif wants_deltas or not is_delta:
                queue.put_nowait(update)
