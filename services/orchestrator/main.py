"""Starts and stops the orchestrator."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from functools import partial

from gateway.common.rpc import connect
from gateway.common.service import Service
from gateway.orchestrator.alerts.servicer import AlertsServicer
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.warm_up import warm_up
from gateway.orchestrator.forge.servicer import ForgeServicer
from gateway.orchestrator.log.upkeep import check_daily, open_log
from gateway.orchestrator.servicer import ChatServicer
from gateway.orchestrator.sign_in.links import redeem
from gateway.orchestrator.tasks.review import ReviewServicer
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.wiring import Wiring
from gateway.v1.alerts_pb2_grpc import add_AlertsServicer_to_server
from gateway.v1.forge_pb2_grpc import add_ForgeServicer_to_server
from gateway.v1.orchestrator_pb2_grpc import add_OrchestratorServicer_to_server
from gateway.v1.review_pb2_grpc import add_ReviewServicer_to_server


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    path = service.state_dir / "events.db"
    with closing(open_log(path)) as database:
        async with connect(service.config, "toolrunner") as channel:
            parts = Wiring(service, database, ToolrunnerClient(channel))
            chats, forge = parts.chats, parts.open_forge()
            for feature in parts.features(forge):
                parts.plug_in(feature)
            servicer = ChatServicer(parts.settings, parts.agents, chats, parts.blobs, parts.status_of)
            add_OrchestratorServicer_to_server(servicer, service.server)
            add_ForgeServicer_to_server(
                ForgeServicer(forge, partial(redeem, parts.forge_database)), service.server
            )
            add_AlertsServicer_to_server(AlertsServicer(parts.alerts), service.server)
            review = ReviewServicer(parts.settings, chats, parts.tasks, parts.store, parts.toolrunner)
            add_ReviewServicer_to_server(review, service.server)
            service.rpc_services += [
                f"gateway.v1.{name}" for name in ("Alerts", "Forge", "Orchestrator", "Review")
            ]
            service.reload_hooks.append(parts.agents.reload)
            service.spawn(chats.resume())
            service.spawn(_prune_daily(parts.blobs))
            service.spawn(check_daily(path))
            for start in parts.background:
                service.spawn(start())
            if not service.config.names_model_server:
                service.spawn(warm_up(parts.settings, parts.agents, parts.store, parts.replies))
            try:
                yield
            finally:
                await chats.pause()


async def _prune_daily(blobs: Blobs) -> None:
    while True:
        blobs.prune()
        await asyncio.sleep(86400)
