"""Plugs Forge into the orchestrator."""

from gateway.orchestrator.chats import Chats
from gateway.orchestrator.forge.commands import commands
from gateway.orchestrator.forge.forge import Forge
from gateway.orchestrator.forge.servicer import ForgeServicer
from gateway.orchestrator.forge.store import ForgeStore
from gateway.orchestrator.hub import Hub
from gateway.v1.forge_pb2_grpc import add_ForgeServicer_to_server


def install(hub: Hub, chats: Chats) -> None:
    forge = Forge(hub, chats, ForgeStore(hub.service.state_dir / "forge.db"))
    hub.agents.sources += [forge.morgan.agents, forge.library.agents, forge.try_outs.agents]
    hub.agents.adapters += [forge.webhooks.adapt, forge.switchboard.adapt]
    hub.agents.chosen_in = forge.switchboard.chosen_in
    hub.tools.append(forge.morgan.tool)
    hub.commands += commands(forge)
    add_ForgeServicer_to_server(ForgeServicer(forge), hub.service.server)
    hub.service.rpc_services.append("gateway.v1.Forge")
