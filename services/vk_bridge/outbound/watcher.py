"""Follows one chat's event log from a stored position, and passes on what VK should show."""

import asyncio
import time
from collections.abc import Callable
from typing import NamedTuple

import grpc
import structlog

from gateway.common.language import inline_code
from gateway.v1.alerts_pb2 import SetHomeRequest
from gateway.v1.alerts_pb2_grpc import AlertsStub
from gateway.v1.events_pb2 import Event
from gateway.v1.orchestrator_pb2 import Progress, WatchRequest
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.vk_bridge import texts
from gateway.vk_bridge.base.threads import in_thread
from gateway.vk_bridge.base.transfer import fetch_file
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.mishaps import contained
from gateway.vk_bridge.outbound.progress import ProgressDisplay
from gateway.vk_bridge.outbound.trace import Trace
from gateway.vk_bridge.outbox import Outgoing, SpooledFile

log = structlog.get_logger()

_RETRY_SECONDS = 0.5


class _Cursor(NamedTuple):
    """The last event handled. With `seq` 0, only its time is known, and all up to that time is history."""

    seq: int
    time_ms: int


class Watcher:
    def __init__(
        self,
        room: Room,
        context: Context,
        progress: ProgressDisplay,
        trace: Trace | None,
        is_home: Callable[[], bool],
    ) -> None:
        self._is_home = is_home
        self._room, self._peer = room, room.peer
        self._context = context
        self._progress = progress
        self._trace = trace
        self._is_quiet = False
        if stored := context.store.note(f"cursor:{room}"):
            self._cursor = _Cursor(*stored)
        else:  # A new chat, or our database was lost: what the log already holds is not news.
            self._move(_Cursor(0, time.time_ns() // 1_000_000))

    async def run(self) -> None:
        while True:
            try:
                if self._is_home():
                    await self._ask_for_alerts()
                await self._follow()
            except grpc.RpcError as error:
                log.debug("lost the orchestrator", cause=error.details())
            self._progress.update(Progress(state=Progress.STATE_WAITING))
            await asyncio.sleep(_RETRY_SECONDS)

    async def _ask_for_alerts(self) -> None:
        """Only the bridge knows who paired. A refusal, as by an older orchestrator, must not stop the chat."""
        request = SetHomeRequest(chat=self._room.chat)
        try:
            await AlertsStub(self._context.orchestrator).SetHome(request, wait_for_ready=True)
        except grpc.RpcError as error:
            log.info("the orchestrator did not take this chat for alerts", cause=error.details())

    async def _follow(self) -> None:
        start = self._cursor
        # Asking for the last handled event again shows whether this is still the same log.
        request = WatchRequest(chat=self._room.chat, after_seq=max(start.seq - 1, 0))
        call = OrchestratorStub(self._context.orchestrator).Watch(request, wait_for_ready=True)
        is_checked, is_live = not start.seq, False
        try:
            async for update in call:
                event = update.event
                if not is_checked:
                    if (event.seq, event.time_ms) != start:
                        log.warning("the chat's log was restored or replaced; going on by the time of events")
                        self._move(start._replace(seq=0))
                        return
                    is_checked = True
                elif update.HasField("progress"):
                    is_live, self._is_quiet = True, update.progress.quiet
                    self._progress.update(update.progress)
                elif event.seq and (is_live or self._cursor.seq or event.time_ms > start.time_ms):
                    # With its time, the key differs from that of an event with this seq in a log since wiped.
                    key = f"{event.chat}:{event.seq}:{event.time_ms}"
                    with contained(self._context, self._peer, key, texts.NOT_DELIVERED):
                        await self._show(event, key)
        finally:
            call.cancel()

    async def _show(self, event: Event, key: str) -> None:
        if event.HasField("turn_started"):
            self._is_quiet = bool(event.turn_started.night_id)
        is_traced = bool(self._trace and event.trace and not self._is_quiet)
        if self._trace and is_traced:
            self._trace.add(event.trace)
        is_shown = event.HasField("display") and not event.display.quiet
        if not (is_shown or is_traced or event.closes):
            return
        files = await self._spool_files(event, key) if is_shown else []
        outbox = self._context.outbox
        with self._context.store.transaction():
            for closed in event.closes:
                outbox.close(self._peer, key, closed, self._room.member)
            if is_shown:
                origin = Outgoing(seq=event.seq, member=self._room.member, turn=event.turn_id)
                outbox.show(self._peer, key, event.display, origin, files)
            self._move(_Cursor(event.seq, event.time_ms))

    async def _spool_files(self, event: Event, key: str) -> list[SpooledFile]:
        """Fetched now, so that the outbox never has to wait for the orchestrator."""
        files = []
        for index, file in enumerate(event.display.files):
            files.append(SpooledFile(name=file.name, media_type=file.media_type, key=f"{key}/file{index}"))
            path = self._context.outbox.spool_path(files[-1].key)
            try:
                await in_thread(fetch_file, self._context.file_channel, file.id, path)
            except OSError as error:
                log.error("cannot keep a file for sending", cause=error.strerror)
                path.unlink(missing_ok=True)
                language, name = self._context.config.language, inline_code(file.name)
                notice = texts.NOT_SAVED(language, name=name, cause=error.strerror)
                self._context.outbox.say(self._peer, files.pop().key, notice)
        return files

    def _move(self, cursor: _Cursor) -> None:
        self._context.store.set_note(f"cursor:{self._room}", cursor)
        self._cursor = cursor
