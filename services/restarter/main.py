"""The restarter service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import get_args

from gateway.common.service import Service
from gateway.restarter.commands import Commands
from gateway.restarter.journal import Journal, Outcome
from gateway.restarter.managers import find_manager
from gateway.restarter.metrics import UPDATES
from gateway.v1 import restarter_pb2, restarter_pb2_grpc


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    with closing(Journal(service.state_dir)) as journal:
        # Every good update restarts this process, which must not look like a counter's reset.
        counts = journal.update_counts()
        for outcome in get_args(Outcome):
            UPDATES.labels(outcome).inc(counts.get(outcome, 0))
        commands = Commands(service, journal, find_manager(service.config))
        restarter_pb2_grpc.add_RestarterServicer_to_server(commands, service.server)
        service.rpc_services.append(restarter_pb2.DESCRIPTOR.services_by_name["Restarter"].full_name)
        commands.recover()
        yield
