"""Deleting an agent, or taking a tool from it. What it had started must not go on with the old rights."""

import asyncio
from functools import partial

from gateway.common.language import Text
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.design.cards import name_of
from gateway.orchestrator.forge.library import Library
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks.erasure import Erasure
from gateway.orchestrator.toolrunner_client import ToolrunnerClient

_CHATS_SEARCHED = 100


class Withdrawals:
    def __init__(
        self,
        settings: Settings,
        chats: Chats,
        events: EventStore,
        toolrunner: ToolrunnerClient,
        library: Library,
        erasure: Erasure,
    ) -> None:
        self._settings, self._chats, self._events = settings, chats, events
        self._toolrunner, self._library, self._erasure = toolrunner, library, erasure
        self._unfinished: set[asyncio.Task[None]] = set()
        library.on_withdrawal.append(partial(self._stop, texts.WITHDRAWN_AND_STOPPED))

    def delete(self, agent_id: str) -> "asyncio.Task[None]":
        """The task ends once its work has stopped. A command cannot await that: its own chat waits for it."""
        stopping = self._stop(texts.DELETED_AND_STOPPED, agent_id)
        self._library.delete(agent_id)
        self._erasure.doom_chats_of(agent_id)
        return stopping

    def _stop(self, why: Text, agent_id: str) -> "asyncio.Task[None]":
        said = self._settings.say(why, name=name_of(self._library.get(agent_id).package))
        task = asyncio.create_task(self._stop_everywhere(agent_id, said))
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)
        return task

    async def _stop_everywhere(self, agent_id: str, why: str) -> None:
        has_turn = partial(_has_turn, agent_id)
        working = [chat for chat in self._chats.loaded if has_turn(chat.log)]
        await asyncio.gather(*(chat.interrupt(has_turn, why) for chat in working))
        # The toolrunner knows a background command's chat, and not its agent.
        for name in self._events.latest_chats(_CHATS_SEARCHED):
            activity = await self._toolrunner.activity(name)
            if (
                activity
                and activity.background
                and agent_id in (log := self._chats.get(name).log).state.threads
            ):
                await self._toolrunner.cancel(name, "none", background=True)
                log.append(notice(why))
        await self._erasure.finish()


def _has_turn(agent_id: str, log: ChatLog) -> bool:
    return bool(log.state.turn and log.state.turn.started.agent == agent_id)
