"""Puts the toolrunner together, and takes it apart in order."""

import asyncio
import signal
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import structlog

from gateway.common.service import Service
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.calls.records import Records
from gateway.toolrunner.calls.registry import ToolRegistry
from gateway.toolrunner.calls.runner import Runner
from gateway.toolrunner.drafts import Drafts
from gateway.toolrunner.files.index.index import Index
from gateway.toolrunner.journal import Journal
from gateway.toolrunner.mcp import McpTools
from gateway.toolrunner.sandbox import Sandbox
from gateway.toolrunner.servicer import Servicer
from gateway.toolrunner.shell import Shell
from gateway.toolrunner.shell.endings import Endings
from gateway.toolrunner.undo import old_snapshots
from gateway.toolrunner.undo.checkpoints import Checkpoints
from gateway.toolrunner.workspace.transfers import Transfers
from gateway.v1 import toolrunner_pb2, toolrunner_pb2_grpc

log = structlog.get_logger()

DRAIN_SECONDS = 120
_PRUNE_EVERY_SECONDS = 24 * 3600
_PRUNE_CHECKPOINTS_SECONDS = 600


@asynccontextmanager
async def lifespan(service: Service) -> AsyncIterator[None]:
    hurry = asyncio.Event()

    def stop_at_once() -> None:
        hurry.set()
        service.stop()

    # SIGTERM is a restart, which lets running calls finish. SIGINT is the owner's Ctrl-C.
    asyncio.get_running_loop().add_signal_handler(signal.SIGINT, stop_at_once)
    config, state = service.config, service.state_dir
    sandbox = Sandbox(config, state / "sandbox")
    with (
        closing(Records(state / "toolrunner.db")) as records,
        closing(Endings(state / "background.db")) as endings,
        closing(Journal(state / "journal")) as journal,
    ):
        await asyncio.to_thread(old_snapshots.take_over, journal, state / "checkpoints")
        checkpoints = Checkpoints(journal, protected_paths(config), config.language)
        shell, mcp = Shell(sandbox, endings), McpTools(config, sandbox, journal)
        index = Index(state)
        tools = ToolRegistry(shell, mcp, index)
        drafts = Drafts(state / "drafts", checkpoints, lambda: sandbox.active)
        runner = Runner(config, tools, records, checkpoints, drafts)
        service.reload_hooks += [
            sandbox.configure,  # It may refuse a new config, so it sees it first.
            mcp.configure,
            runner.configure,
            lambda config: checkpoints.configure(runner.protected, config.language),
        ]
        loop = asyncio.get_running_loop()

        def hide_the_new_store() -> None:
            sandbox.protected = runner.protected = protected_paths(service.config)
            checkpoints.configure(runner.protected, service.config.language)

        journal.stores.on_new_store = lambda: loop.call_soon_threadsafe(hide_the_new_store)
        servicer = Servicer(
            runner, tools, sandbox, Transfers(records, checkpoints, drafts), checkpoints, drafts
        )
        toolrunner_pb2_grpc.add_ToolrunnerServicer_to_server(servicer, service.server)
        service.rpc_services.append(toolrunner_pb2.DESCRIPTOR.services_by_name["Toolrunner"].full_name)
        service.spawn(_prune_daily(records))
        service.spawn(_prune_checkpoints(checkpoints, drafts))
        service.spawn(index.forget_hourly())
        service.spawn(endings.serve())
        yield
        waits = [asyncio.create_task(each) for each in (runner.drain(), hurry.wait())]
        await asyncio.wait(waits, timeout=DRAIN_SECONDS, return_when=asyncio.FIRST_COMPLETED)
        await runner.close()
        await asyncio.gather(shell.end_background(""), mcp.close())


async def _prune_checkpoints(checkpoints: Checkpoints, drafts: Drafts) -> None:
    while True:
        await asyncio.sleep(_PRUNE_CHECKPOINTS_SECONDS)
        try:
            await asyncio.to_thread(drafts.prune)
            await asyncio.to_thread(checkpoints.prune)
        except (sqlite3.Error, OSError) as error:
            log.warning("old checkpoints not pruned", cause=str(error))


async def _prune_daily(records: Records) -> None:
    while True:
        try:
            records.prune()
        except sqlite3.Error as error:
            log.warning("old records not pruned", cause=str(error))
        await asyncio.sleep(_PRUNE_EVERY_SECONDS)
