"""Has our own llama-server read the default prompt before the owner's first message."""

import asyncio
from contextlib import suppress

import structlog

from gateway.common.errors import GatewayError
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import MAIN, Turn
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.log.thread import Entry, Thread
from gateway.orchestrator.model.errors import ModelAwayError, ModelError
from gateway.orchestrator.model.server import ModelServer
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Event

log = structlog.get_logger()

_GIVE_UP_SECONDS = 1800


async def warm_up(settings: Settings, agents: Agents, store: EventStore, replies: Replies) -> None:
    # A run that never starts, only to be asked what its prompt would be.
    run = AgentRun(
        settings, agents, ChatLog("cli:warm-up", store), Turn(Event(), None), MAIN, (agents.fixed[MAIN],)
    )
    server = replies.requests.server(run)
    with suppress(ModelError, GatewayError, TimeoutError):
        async with asyncio.timeout(_GIVE_UP_SECONDS):
            await _wait_for_server(server)
        if not server.profile.is_llama:
            return
        if store.busy_chats() or max((await server.llama.last_tasks()).values(), default=-1) >= 0:
            return  # A real request is coming, or the slots still hold conversations.
        greeting = Entry.of(0, "user", "Hello")
        run.log.state.threads[MAIN] = Thread(MAIN, await replies.prompt_start(run), [greeting])
        request = await replies.request(run)
        request.options["max_tokens"], request.alone = 1, True
        reply = await server.complete(request)
        log.info("prompt cache warmed", tokens=reply.usage.cached_tokens + reply.usage.computed_tokens)


async def _wait_for_server(server: ModelServer) -> None:
    while True:
        with suppress(ModelAwayError):
            await server.info()
            return
        await asyncio.sleep(1)
