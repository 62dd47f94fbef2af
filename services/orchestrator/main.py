"""Puts the orchestrator together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from gateway.common.database import open_database
from gateway.common.rpc import connect
from gateway.common.service import Service
from gateway.orchestrator.chats import Chats
from gateway.orchestrator.commands import (
    answers,
    checkpoints,
    conversation,
    notes,
    record,
    status,
    unattended,
)
from gateway.orchestrator.forge.main import install as install_forge
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.log.schema import MIGRATIONS
from gateway.orchestrator.night.scheduler import run_scheduler
from gateway.orchestrator.servicer import Servicer
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.tools import delegation, question, recall, schedule, todo
from gateway.orchestrator.warm_up import warm_up
from gateway.v1.orchestrator_pb2_grpc import add_OrchestratorServicer_to_server


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    with closing(open_database(service.state_dir / "events.db", MIGRATIONS)) as database:
        async with connect(service.config, "toolrunner") as channel:
            hub = Hub(service, database, ToolrunnerClient(channel))
            for commands in (conversation, answers, checkpoints, unattended, record, notes, status):
                hub.commands += commands.COMMANDS
            for tools in (delegation, question, todo, recall, schedule):
                hub.tools += tools.TOOLS
            chats = Chats(hub)
            install_forge(hub, chats)
            add_OrchestratorServicer_to_server(Servicer(hub, chats), service.server)
            service.rpc_services.append("gateway.v1.Orchestrator")
            service.reload_hooks.append(hub.agents.reload)
            service.spawn(chats.resume())
            service.spawn(run_scheduler(hub, chats))
            service.spawn(_prune_daily(hub))
            if not service.config.names_model_server:
                service.spawn(warm_up(hub))
            try:
                yield
            finally:
                await chats.pause()


async def _prune_daily(hub: Hub) -> None:
    while True:
        hub.blobs.prune()
        await asyncio.sleep(86400)
