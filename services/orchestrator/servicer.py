"""The orchestrator's RPCs: unpack, call, map errors, pack."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable

import grpc

from gateway.common.errors import GatewayError
from gateway.orchestrator import texts
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.alerts.elsewhere import waiting_in
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.status_codes import Context, status_codes
from gateway.v1 import orchestrator_pb2 as pb
from gateway.v1.events_pb2 import Event, File, MessageReceived
from gateway.v1.orchestrator_pb2_grpc import OrchestratorServicer
from gateway.v1.toolrunner_pb2 import FileChunk

MAX_MESSAGE_CHARS = 200_000
MAX_ATTACHMENTS = 50


class ChatServicer(OrchestratorServicer):
    def __init__(
        self,
        settings: Settings,
        agents: Agents,
        chats: Chats,
        blobs: Blobs,
        status_of: Callable[[ChatLog | None], Awaitable[pb.Status]],
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._chats = chats
        self._blobs = blobs
        self._status_of = status_of

    async def Submit(self, request: pb.SubmitRequest, context: Context) -> pb.SubmitResponse:
        async with status_codes(context):
            # A caller that hangs up must not cut a command short.
            return pb.SubmitResponse(seq=await asyncio.shield(self._submit(request)))

    async def _submit(self, request: pb.SubmitRequest) -> int:
        if not request.request_id:
            raise GatewayError("Give the message a request_id that is unique in its chat.")
        if not (request.text.strip() or request.quoted or request.attachments):
            raise GatewayError("The message is empty.")
        if max(len(request.text), len(request.quoted)) > MAX_MESSAGE_CHARS:
            raise GatewayError(self._settings.say(texts.TOO_LONG, limit=MAX_MESSAGE_CHARS))
        if len(request.attachments) > MAX_ATTACHMENTS:
            raise GatewayError(self._settings.say(texts.TOO_MANY_FILES, count=MAX_ATTACHMENTS))
        if not all(self._blobs.has(file.id) for file in request.attachments):
            raise GatewayError(self._settings.say(texts.ATTACHMENT_GONE))
        message = MessageReceived(
            text=request.text,
            sender=request.sender,
            quoted=request.quoted,
            attachments=request.attachments,
            agent=request.agent,
            request_id=request.request_id,
            channel=request.channel,
        )
        return await self._chats.get(request.chat).submit(message)

    async def Watch(self, request: pb.WatchRequest, context: Context) -> None:  # type: ignore[override]
        async def send(update: pb.Update) -> None:
            if not (request.skip_steps and _is_bare_step(update.event)):
                await context.write(update)

        async with status_codes(context):
            await self._chats.get(request.chat).log.watch(request.after_seq, request.deltas, send)

    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.Status:
        async with status_codes(context):
            return await self._status_of(self._chats.get(request.chat).log if request.chat else None)

    async def ListAgents(self, request: pb.ListAgentsRequest, context: Context) -> pb.ListAgentsResponse:
        response = pb.ListAgentsResponse()
        for agent in self._agents.listed():
            response.agents.add(
                name=agent.name,
                description=agent.description,
                origin=agent.origin,
                created_ms=agent.created_ms,
            )
        return response

    async def ListWaitingChats(
        self, request: pb.ListWaitingChatsRequest, context: Context
    ) -> pb.ListWaitingChatsResponse:
        return pb.ListWaitingChatsResponse(
            chats=dict.fromkeys(chat_of(chat.log.chat) for chat, _ in waiting_in(self._chats)),
            unread=[chat for chat, seq in request.seen.items() if self._chats.has_shown(chat, seq)],
        )

    async def UploadFile(
        self, request_iterator: AsyncIterator[pb.UploadFileRequest], context: Context
    ) -> File:
        first = await anext(aiter(request_iterator), pb.UploadFileRequest())

        async def content() -> AsyncIterator[bytes]:
            yield first.data
            async for piece in request_iterator:
                yield piece.data

        async with status_codes(context):
            return await self._blobs.save(first.name[:500] or "file", content(), first.media_type)

    async def DownloadFile(
        self, request: pb.DownloadFileRequest, context: Context
    ) -> AsyncIterator[FileChunk]:
        if not self._blobs.has(request.id):
            await context.abort(grpc.StatusCode.NOT_FOUND, self._settings.say(texts.FILE_GONE))
        for data in self._blobs.read(request.id):
            yield FileChunk(data=data)


def _is_bare_step(event: Event) -> bool:
    is_step = event.WhichOneof("body") in ("model_replied", "tool_finished")
    return is_step and not event.HasField("display") and not event.tool_finished.result.sources
