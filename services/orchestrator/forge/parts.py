"""Forge's parts, which its commands and its gRPC service share."""

from gateway.orchestrator.agent.agents import Agent, Agents
from gateway.orchestrator.agent.replies import Replies, Responder
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.forge.chosen_agents import ChosenAgents
from gateway.orchestrator.forge.design.cards import Cards
from gateway.orchestrator.forge.design.drafts import Drafts
from gateway.orchestrator.forge.design.morgan import Morgan
from gateway.orchestrator.forge.design.try_out import TryOuts
from gateway.orchestrator.forge.library import MORGAN, Library
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.forge.withdrawals import Withdrawals
from gateway.orchestrator.forge.workflows.webhooks import Webhooks
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks.erasure import Erasure
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.forge_pb2 import AgentPackage, Draft


class Forge:
    def __init__(
        self,
        settings: Settings,
        agents: Agents,
        chats: Chats,
        models: Models,
        replies: Replies,
        blobs: Blobs,
        events: EventStore,
        store: ForgeStore,
        erasure: Erasure,
        toolrunner: ToolrunnerClient,
    ) -> None:
        self.settings = settings
        self.chats = chats
        self.blobs = blobs
        self.store = store
        self.library = Library(store, agents)
        self.withdrawals = Withdrawals(settings, chats, events, toolrunner, self.library, erasure)
        self.drafts = Drafts(settings, models, store, self.library)
        self.cards = Cards(settings, self.library, self.drafts)
        self.morgan = Morgan(settings, replies, self.library, self.cards)
        self.chosen = ChosenAgents(events, store, self.cards)
        self.try_outs = TryOuts(settings, models, chats, store)
        self.webhooks = Webhooks(settings, blobs, store, self.library, self.cards, self.morgan)

    def responder(self, agent: Agent) -> Responder | None:
        responder = self.webhooks.responder(agent)
        if agent.name != MORGAN or not (responder or agent.origin == "builtin"):
            return responder
        return self.chosen.interviewing(responder or Responder(self.morgan.reply))

    async def edit(
        self, name: str, package: AgentPackage, revision: str | None = None, *, keep_both: bool = False
    ) -> Draft:
        self.drafts.expect(name, revision)
        # A running try-out would go on saving the draft as it was.
        await self.try_outs.stop(self.drafts.get(name).id)
        return self.drafts.edit(self.drafts.expect(name, revision), package, keep_both=keep_both)
