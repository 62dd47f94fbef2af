"""Whom a message with no `#name` goes to, in chats that have no agent menu: VK and the terminal."""

from collections.abc import AsyncIterator
from functools import partial

from gateway.orchestrator.agent.replies import Responder
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.displays import notice
from gateway.orchestrator.forge import texts
from gateway.orchestrator.forge.design.cards import Cards
from gateway.orchestrator.forge.library import MORGAN
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.log.store import EventStore
from gateway.v1.events_pb2 import Event


def is_on_page(chat: str) -> bool:
    return chat.startswith("web:")


class ChosenAgents:
    def __init__(self, events: EventStore, store: ForgeStore, cards: Cards) -> None:
        self._events = events
        self._store = store
        self._cards = cards

    def chosen_in(self, chat: str) -> str:
        agent, reset_seq = self._store.chat_agent(chat)
        return agent if agent and reset_seq == self._events.last_reset_seq(chat) else ""

    def switch(self, chat: str, agent: str) -> None:
        """Until the next switch or reset. An empty name is the default agent."""
        self._store.save_chat_agent(chat, agent, self._events.last_reset_seq(chat))

    def interviewing(self, morgan: Responder) -> Responder:
        return Responder(partial(self._interview, morgan), morgan.needs_model)

    async def _interview(self, morgan: Responder, run: AgentRun) -> AsyncIterator[Event]:
        async for event in morgan.reply(run):
            reply = event.model_replied
            is_answer = event.HasField("model_replied") and not reply.tool_calls and not reply.fault
            if is_answer and not is_on_page(run.log.chat) and not run.unattended:
                self._hold_or_give_back(run)
            yield event

    def _hold_or_give_back(self, run: AgentRun) -> None:
        """After Morgan's question the owner's answer needs no `#morgan`. After the card, the chat is as before."""
        chat = run.log.chat
        holding = self.chosen_in(chat) == MORGAN
        proposed = any(each.HasField("agent_proposed") for each in run.log.read(run.turn.started.seq))
        if proposed and holding:
            self.switch(chat, "")
        elif not proposed and not holding:
            self.switch(chat, MORGAN)
            button = self._cards.button
            buttons = [button(texts.CREATE_NOW, "build"), button(texts.LEAVE, "leave")]
            run.notify(notice(run.settings.say(texts.WITH_MORGAN), buttons=buttons))
