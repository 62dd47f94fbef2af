"""Forge's parts, which its commands and its gRPC service share."""

from gateway.orchestrator.chats import Chats
from gateway.orchestrator.forge.cards import Cards
from gateway.orchestrator.forge.drafts import Drafts
from gateway.orchestrator.forge.library import Library
from gateway.orchestrator.forge.morgan import Morgan
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.forge.switchboard import Switchboard
from gateway.orchestrator.forge.try_out import TryOuts
from gateway.orchestrator.forge.webhooks import Webhooks
from gateway.orchestrator.hub import Hub
from gateway.v1.forge_pb2 import AgentPackage, Draft


class Forge:
    def __init__(self, hub: Hub, chats: Chats, store: ForgeStore) -> None:
        self.hub = hub
        self.chats = chats
        self.store = store
        self.library = Library(store, hub.agents)
        self.drafts = Drafts(hub, store, self.library)
        self.cards = Cards(hub, self.library, self.drafts)
        self.morgan = Morgan(hub, self.library, self.cards)
        self.switchboard = Switchboard(hub, store, self.cards)
        self.try_outs = TryOuts(hub, chats, store)
        self.webhooks = Webhooks(hub, store, self.library, self.cards, self.morgan)

    async def edit(self, name: str, package: AgentPackage) -> Draft:
        # A running try-out would go on saving the draft as it was.
        await self.try_outs.stop(self.drafts.get(name).id)
        return self.drafts.edit(self.drafts.get(name), package)
