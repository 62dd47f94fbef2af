"""Deleting an agent, which must not go on working where nobody looks, nor leave its chat behind."""

import asyncio
from functools import partial

from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.chosen_agents import is_on_page
from gateway.orchestrator.forge.design.cards import name_of
from gateway.orchestrator.forge.library import Library
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks.erasure import Erasure


class Deletions:
    def __init__(self, settings: Settings, chats: Chats, library: Library, erasure: Erasure) -> None:
        self._erasure = erasure
        self._settings = settings
        self._chats = chats
        self._library = library
        self._unfinished: set[asyncio.Task[None]] = set()

    def delete(self, agent_id: str) -> "asyncio.Task[None]":
        """The task ends once its work has stopped. A command cannot await that: its own chat waits for it."""
        why = self._settings.say(texts.DELETED_AND_STOPPED, name=name_of(self._library.get(agent_id).package))
        self._library.delete(agent_id)
        self._erasure.doom_chats_of(agent_id)
        task = asyncio.create_task(self._stop(agent_id, why))
        self._unfinished.add(task)
        task.add_done_callback(self._unfinished.discard)
        return task

    async def _stop(self, agent_id: str, why: str) -> None:
        works_in = partial(_works_in, agent_id)
        chats = (chat for chat in self._chats.loaded if works_in(chat.log))
        await asyncio.gather(*(chat.interrupt(works_in, why) for chat in chats))
        await self._erasure.finish()


def _works_in(agent_id: str, log: ChatLog) -> bool:
    """On the page an agent has a chat to itself, so the background processes there are its own."""
    turn = log.state.turn
    owns_the_chat = is_on_page(log.chat) and log.state.own_thread == agent_id
    return owns_the_chat or bool(turn and turn.started.agent == agent_id)
