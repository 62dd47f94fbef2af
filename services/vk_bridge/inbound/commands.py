"""The commands that work while the orchestrator is dead, and the restarter's reports on them."""

import asyncio
import math
from collections.abc import Callable

import grpc
import structlog

from gateway.common.rpc import connect
from gateway.v1.orchestrator_pb2 import GetStatusRequest, Status
from gateway.v1.orchestrator_pb2_grpc import OrchestratorStub
from gateway.v1.restarter_pb2 import RunCommandRequest, RunCommandResponse, WatchReportsRequest
from gateway.v1.restarter_pb2_grpc import RestarterStub
from gateway.vk_bridge import texts
from gateway.vk_bridge.context import Context, Room
from gateway.vk_bridge.inbound.people_command import PeopleCommand
from gateway.vk_bridge.mishaps import contained
from gateway.vk_bridge.vk.incoming import Incoming

log = structlog.get_logger()

_JOINT_COMMANDS = ("/status", "/help", "/start")
OWN_COMMANDS = ("/restart", "/update", "/b", "/rollback", "/logs", "/log", "/people", *_JOINT_COMMANDS)

_ANSWER_SECONDS = 15
_RETRY_SECONDS = 2


class Commands:
    def __init__(self, context: Context, obstacles: Callable[[], list[str]], people: PeopleCommand) -> None:
        """`obstacles` says which chats, or which disk, cannot be written to, and why."""
        self._context = context
        self._language = context.config.language
        self._obstacles, self._people = obstacles, people
        self._replying = asyncio.Lock()  # So that a quick report does not overtake its command's reply.

    async def serve(self, peer: int) -> None:
        store = self._context.store
        while True:
            key, stored = await store.first("commands", peer)
            with contained(self._context, peer, key, texts.NOT_HANDLED):
                await self._answer(Incoming.model_validate_json(stored), f"{key}/reply")
            with store.transaction():
                store.finish("commands", key)

    async def _answer(self, message: Incoming, key: str) -> None:
        outbox = self._context.outbox
        if message.command == "/people":
            self._people.answer(message, key)
            return
        if message.command in _JOINT_COMMANDS:
            outbox.say(message.peer, key, await self._joint_reply(message))
            return
        async with self._replying:
            reply = await self._ask_restarter(message, message.text, patient=True)
            outbox.say(message.peer, key, reply.markdown, reply.verbatim)

    async def relay_reports(self) -> None:
        """Reports are few, so all are read each time, and the store knows which are ours and still unsent.

        Unlike a position, that stays right when either side loses its database.
        """
        async with connect(self._context.config, "restarter") as channel:
            while True:
                try:
                    async for report in RestarterStub(channel).WatchReports(WatchReportsRequest()):
                        if report.chat.startswith("vk:") and self._context.store.has(report.request_id):
                            peer, key = int(report.chat[3:]), f"{report.request_id}/report{report.seq}"
                            async with self._replying:
                                self._context.outbox.say(peer, key, report.markdown, report.verbatim)
                except grpc.RpcError as error:
                    log.debug("no reports from the restarter", cause=error.details())
                await asyncio.sleep(_RETRY_SECONDS)

    async def _joint_reply(self, message: Incoming) -> str:
        is_status = message.command == "/status"
        if not is_status and len(message.text.split()) == 1:
            everyday = (await self._ask_orchestrator(message.peer)).everyday_help_markdown
            if everyday:  # Otherwise the restarter's commands are what is needed.
                return f"{everyday}\n\n{texts.HELP(self._language)}"
        status, services = await asyncio.gather(
            self._ask_orchestrator(message.peer),
            self._ask_restarter(message, "/status" if is_status else "/help", patient=False),
        )
        chat = status.markdown if is_status else status.help_markdown
        own = self._own_status() if is_status else texts.HELP(self._language)
        return "\n\n---\n\n".join([chat, services.markdown, own])  # Or Markdown would merge their lists.

    async def _ask_orchestrator(self, peer: int) -> Status:
        # A channel of its own tells at once whether the service is there now.
        async with connect(self._context.config, "orchestrator") as channel:
            try:
                request = GetStatusRequest(chat=Room(peer).chat)
                status: Status = await OrchestratorStub(channel).GetStatus(request, timeout=_ANSWER_SECONDS)
            except grpc.RpcError:
                silent = texts.ORCHESTRATOR_SILENT(self._language)
                return Status(markdown=silent, help_markdown=silent)
        return status

    async def _ask_restarter(self, message: Incoming, text: str, patient: bool) -> RunCommandResponse:
        request = RunCommandRequest(request_id=message.key, chat=Room(message.peer).chat, text=text)
        # It restarts itself at the end of an update, which is worth waiting for; one that never ran is not.
        wait = patient and self._context.config.socket_path("restarter").parent.exists()
        async with connect(self._context.config, "restarter") as channel:
            try:
                reply: RunCommandResponse = await RestarterStub(channel).RunCommand(
                    request, timeout=_ANSWER_SECONDS, wait_for_ready=wait
                )
            except grpc.RpcError as error:
                log.warning("the restarter does not answer", cause=error.details())
                return RunCommandResponse(markdown=texts.RESTARTER_SILENT(self._language))
        return reply

    def _own_status(self) -> str:
        api, depths = self._context.api, self._context.store.depths
        today, month = api.calls_made()
        lines = [texts.CALLS(self._language, today=today, month=month)]
        if depths["inbox"] or depths["outbox"]:
            lines.append(texts.QUEUED(self._language, inbox=depths["inbox"], outbox=depths["outbox"]))
        if api.pause_left:
            minutes = math.ceil(api.pause_left / 60)
            lines.append(texts.PAUSED(self._language, code=api.limit_code, minutes=minutes))
        if api.over_budget:
            lines.append(texts.OVER_BUDGET(self._language))
        return "\n".join([*lines, *self._obstacles()])
