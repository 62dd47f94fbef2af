"""Whom a message with no `#name` goes to, in chats that have no agent menu: VK and the terminal."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from gateway.orchestrator.agents import Agent
from gateway.orchestrator.displays import notice
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.cards import Cards
from gateway.orchestrator.forge.library import MORGAN
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.run import AgentRun
from gateway.v1.events_pb2 import ModelReplied


def is_on_page(chat: str) -> bool:
    return chat.startswith("web:")


class Switchboard:
    def __init__(self, hub: Hub, store: ForgeStore, cards: Cards) -> None:
        self._hub = hub
        self._store = store
        self._cards = cards

    def chosen_in(self, chat: str) -> str:
        agent, reset_seq = self._store.chat_agent(chat)
        return agent if agent and reset_seq == self._hub.store.last_reset_seq(chat) else ""

    def switch(self, chat: str, agent: str) -> None:
        """Until the next switch or reset. An empty name is the default agent."""
        self._store.save_chat_agent(chat, agent, self._hub.store.last_reset_seq(chat))

    def adapt(self, agent: Agent) -> Agent:
        if agent.name != MORGAN or not agent.responder:
            return agent
        return replace(agent, responder=partial(self._interview, agent.responder))

    async def _interview(
        self, respond: Callable[[AgentRun], Awaitable[ModelReplied]], run: AgentRun
    ) -> ModelReplied:
        """Morgan's question keeps the chat, so that the answer needs no `#morgan`. The card gives it back."""
        reply, chat = await respond(run), run.log.chat
        if is_on_page(chat) or run.turn.night_id or reply.tool_calls or reply.fault:
            return reply
        holding = self.chosen_in(chat) == MORGAN
        proposed = any(
            each.HasField("agent_proposed") for each in self._hub.store.read(chat, run.turn.started.seq)
        )
        if proposed and holding:
            self.switch(chat, "")
        elif not proposed and not holding:
            self.switch(chat, MORGAN)
            buttons = [
                self._cards.button(texts.CREATE_NOW, "build"),
                self._cards.button(texts.LEAVE, "leave"),
            ]
            run.append(notice(self._hub.say(texts.WITH_MORGAN), buttons=buttons))
        return reply
