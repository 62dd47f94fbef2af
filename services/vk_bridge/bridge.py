"""Wires the workers together for one config."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

import structlog

from gateway.common.config import Config
from gateway.common.language import inline_code
from gateway.common.rpc import connect, connect_blocking
from gateway.vk_bridge import texts
from gateway.vk_bridge.base.store import Store
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.inbound.access import Access
from gateway.vk_bridge.inbound.admissions import admissions, member_rooms, save_room
from gateway.vk_bridge.inbound.commands import Commands
from gateway.vk_bridge.inbound.inbox import Inbox
from gateway.vk_bridge.inbound.people_command import PeopleCommand
from gateway.vk_bridge.inbound.poller import Poller
from gateway.vk_bridge.inbound.reception import Reception
from gateway.vk_bridge.outbound.delivery import Delivery
from gateway.vk_bridge.outbound.progress import Pace, ProgressDisplay
from gateway.vk_bridge.outbound.trace import Trace
from gateway.vk_bridge.outbound.watcher import Watcher
from gateway.vk_bridge.outbox import Outbox
from gateway.vk_bridge.vk.api import Api
from gateway.vk_bridge.vk.client import VkClient
from gateway.vk_bridge.vk.errors import VkError
from gateway.vk_bridge.voice.transcriber import Transcriber

log = structlog.get_logger()


class Bridge:
    """All that matters is in the store, so a bridge can be cancelled at any point and another started."""

    def __init__(self, config: Config, store: Store) -> None:
        folder = config.service_dir("vk_bridge")
        downloads = folder / "downloads"
        with suppress(OSError):  # A full disk must not stop the start. Each download then says why it fails.
            downloads.mkdir(exist_ok=True)
            for left in downloads.iterdir():
                left.unlink()
        self._access = Access(config, partial(admissions, config, store))
        self._context = Context(
            config=config,
            api=Api(VkClient(config.secret("token_vk"), config.vk_api_url, config.vk_ca_file), store),
            store=store,
            outbox=Outbox(store, folder / "spool", config.language),
            orchestrator=connect(config, "orchestrator"),
            file_channel=connect_blocking(config, "orchestrator"),
            downloads=downloads,
        )
        self._transcriber = Transcriber(config)
        self._trace = Trace(config.thinking_peer_id, self._context.api, config.language, self._trace_closed)
        people = PeopleCommand(self._access, self._context, self._peer_wrote)
        self._commands = Commands(self._context, self._obstacles, people)
        self._deliveries: dict[int, Delivery] = {}
        self._rooms: set[Room] = set()
        self._tasks = asyncio.TaskGroup()

    async def run(self, expect: Callable[[float], None]) -> None:
        context = self._context
        reception = Reception(self._access, context, self._tasks.create_task, self._peer_wrote)
        try:
            async with self._tasks as tasks:
                for peer in self._access.peers:
                    self._serve(peer)
                if (main := self._access.main_peer) and not self._access.owners:
                    context.outbox.say(
                        main, f"no owner:{main}", texts.GROUP_HAS_NO_OWNER(context.config.language)
                    )
                self._tell_of_disk()
                tasks.create_task(self._trace.run())
                tasks.create_task(self._commands.relay_reports())
                tasks.create_task(Poller(context.api, context.store, reception, expect).run())
        finally:
            await self._transcriber.close()
            await context.orchestrator.close(None)
            context.file_channel.close()

    def _serve(self, peer: int) -> None:
        context = self._context
        self._deliveries[peer] = Delivery(peer, context, partial(self._peer_closed, peer))
        inbox = Inbox(peer, context, self._transcriber, self._access, self._watch)
        with structlog.contextvars.bound_contextvars(chat=Room(peer).chat):
            for work in (self._deliveries[peer].run(), inbox.run(), self._commands.serve(peer)):
                self._tasks.create_task(work)
        for room in (Room(peer), *member_rooms(context.store, peer)):
            self._watch(room)

    def _watch(self, room: Room) -> None:
        if room in self._rooms:
            return
        context = self._context
        if room.member and room not in member_rooms(context.store, room.peer):
            save_room(context.store, room)
        self._rooms.add(room)
        progress = ProgressDisplay(room, context, Pace())
        trace = self._trace if not room.member and self._access.is_traced(room.peer) else None
        watcher = Watcher(room, context, progress, trace, lambda: room in map(Room, self._owners_chats()[:1]))
        with structlog.contextvars.bound_contextvars(chat=room.chat):
            self._tasks.create_task(watcher.run())
            self._tasks.create_task(progress.run())

    def _peer_wrote(self, peer: int) -> None:
        for paired in self._access.peers - self._deliveries.keys():
            self._serve(paired)
        self._deliveries[peer].peer_wrote()

    def _obstacles(self) -> list[str]:
        config = self._context.config
        senders: list[tuple[int, Delivery | Trace]] = [*self._deliveries.items()]
        senders.append((config.thinking_peer_id, self._trace))
        closed = [
            texts.obstacle(each.obstacle, peer, config.language) for peer, each in senders if each.obstacle
        ]
        return [*self._disk_fault(), *closed]

    def _disk_fault(self) -> list[str]:
        config, store = self._context.config, self._context.store
        if not store.fault:
            return []
        cause = store.fault if store.has_room() else texts.DISK_FULL(config.language)
        return [texts.CANNOT_STORE(config.language, folder=inline_code(str(config.state_dir)), cause=cause)]

    def _tell_of_disk(self) -> None:
        for notice in self._disk_fault():
            log.error("cannot write to state_dir; working in memory", cause=self._context.store.fault)
            for peer in self._owners_chats()[:1]:
                self._context.outbox.say(peer, f"disk:{datetime.now(UTC):%F %H}", notice)

    def _owners_chats(self) -> list[int]:
        """The main one first, then as they were named, so that a new owner does not take over the alerts."""
        return [peer for peer in dict.fromkeys([self._access.main_peer, *self._access.owners]) if peer]

    def _peer_closed(self, peer: int, error: VkError) -> None:
        notice = texts.obstacle(error, peer, self._context.config.language)
        open_chats = [each for each in self._owners_chats() if not self._deliveries[each].obstacle]
        for other in open_chats[:1]:
            self._context.outbox.say(other, f"closed:{peer}:{error.code}:{datetime.now(UTC).date()}", notice)

    def _trace_closed(self, error: VkError) -> None:
        config = self._context.config
        notice = texts.THINKING_CHAT_CLOSED(config.language, peer=config.thinking_peer_id, code=error.code)
        key = f"thinking:{config.thinking_peer_id}:{datetime.now(UTC).date()}"
        self._context.outbox.say(self._owners_chats()[0], key, notice)
