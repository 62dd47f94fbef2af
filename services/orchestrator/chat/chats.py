"""The chats that are in memory."""

import asyncio
import re
from collections.abc import Callable

from prometheus_client import Gauge

from gateway.common.errors import GatewayError
from gateway.orchestrator import metrics
from gateway.orchestrator.chat.chat import Chat
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.log.store import EventStore

_NAME = re.compile(r"[a-z]{2,10}:[^\x00-\x1f]{1,200}")
_KEPT_IN_MEMORY = 50


class Chats:
    def __init__(self, store: EventStore, load: Callable[[str], Chat]) -> None:
        self._store = store
        self._load = load
        self._loaded: dict[str, Chat] = {}
        self._measure(metrics.RUNNING_TURNS, lambda state: bool(state.turn))
        self._measure(metrics.INBOX, lambda state: len(state.inbox))
        self._measure(
            metrics.WAITING_APPROVALS,
            lambda state: sum(not each.task_log for each in state.waiting_approvals),
        )

    def _measure(self, gauge: Gauge, count: Callable[[ChatState], int]) -> None:
        # Scraped from another thread, hence the copy.
        gauge.set_function(lambda: sum(count(chat.log.state) for chat in [*self._loaded.values()]))

    @property
    def loaded(self) -> list[Chat]:
        """Among them is every chat that works, waits for the owner or is watched."""
        return list(self._loaded.values())

    def has_shown(self, name: str, after_seq: int) -> bool:
        """Whether the chat has had something for the owner to read since then."""
        events = (
            each for each in self._store.read(name, after_seq) if not each.HasField("conversation_reset")
        )
        return any(each.HasField("display") and not each.display.quiet for each in events)

    def get(self, name: str) -> Chat:
        if not _NAME.fullmatch(chat_of(name)):
            raise GatewayError("Name the chat as vk:PEER, web:SESSION or cli:NAME.")
        chat = self._loaded.pop(name, None) or self._load(name)
        for old_name, old in list(self._loaded.items())[:-_KEPT_IN_MEMORY]:
            if not (old.is_working or old.log.watchers or old.log.state.approvals):
                del self._loaded[old_name]
        self._loaded[name] = chat
        return chat

    async def resume(self) -> None:
        async def resume_one(name: str) -> None:
            await self.get(name).resume()

        await asyncio.gather(*map(resume_one, self._store.busy_chats()))

    async def pause(self) -> None:
        await asyncio.gather(*(chat.pause() for chat in self._loaded.values()))
