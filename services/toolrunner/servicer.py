"""The gRPC face of the toolrunner."""

import asyncio
import os
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import grpc
from grpc import StatusCode

from gateway.common.errors import GatewayError
from gateway.common.rpc import FILE_CHUNK_BYTES
from gateway.toolrunner.calls.registry import ToolRegistry
from gateway.toolrunner.calls.runner import Runner
from gateway.toolrunner.drafts import Drafts
from gateway.toolrunner.sandbox import Sandbox
from gateway.toolrunner.undo.checkpoints import Checkpoints, NoChangesError
from gateway.toolrunner.workspace.transfers import Transfers, UnreadableError
from gateway.toolrunner.workspace.workdir import open_workdir
from gateway.v1 import toolrunner_pb2 as pb
from gateway.v1 import toolrunner_pb2_grpc

Rpc = grpc.aio.ServicerContext[Any, Any]


class Servicer(toolrunner_pb2_grpc.ToolrunnerServicer):
    def __init__(
        self,
        runner: Runner,
        tools: ToolRegistry,
        sandbox: Sandbox,
        transfers: Transfers,
        checkpoints: Checkpoints,
        drafts: Drafts,
    ) -> None:
        self._runner, self._masks = runner, runner.masks
        self._tools = tools
        self._sandbox = sandbox
        self._transfers = transfers
        self._checkpoints = checkpoints
        self._drafts = drafts

    async def ListTools(self, request: pb.ListToolsRequest, context: Rpc) -> pb.ListToolsResponse:
        return pb.ListToolsResponse(tools=[tool.spec for tool in await self._tools.all()])

    async def RunTool(self, request: pb.RunToolRequest, context: Rpc) -> pb.RunToolResponse:
        await _check_call(request, context)
        return await self._runner.run(request)

    async def JudgeTool(self, request: pb.RunToolRequest, context: Rpc) -> pb.RunToolResponse:
        await _check_call(request, context)
        return pb.RunToolResponse(ask=await self._runner.question(request))

    async def Cancel(self, request: pb.CancelRequest, context: Rpc) -> pb.CancelResponse:
        if not request.chat:
            await context.abort(StatusCode.INVALID_ARGUMENT, "Give a chat.")
        await self._runner.cancel(request.chat, request.turn_id)
        if request.background:
            await self._tools.shell.end_background(request.chat)
        return pb.CancelResponse()

    async def GetActivity(self, request: pb.GetActivityRequest, context: Rpc) -> pb.Activity:
        network = self._sandbox.chat_networks.find(request.chat)
        activity = pb.Activity(
            background=self._tools.shell.background(request.chat),
            sandboxed=self._sandbox.active,
            running_calls=len(self._runner.tasks(request.chat)),
            ports=sorted(network.loopback.servers()) if network else (),
        )
        return self._masks.hide_in(activity)

    async def OpenPort(self, request: pb.OpenPortRequest, context: Rpc) -> pb.OpenPortResponse:
        network = self._sandbox.chat_networks.find(request.chat)
        if not network or request.port not in network.loopback.servers():
            await context.abort(StatusCode.NOT_FOUND, "Nothing of that chat listens on that port.")
        network.loopback.close_port(request.port)
        if request.reach not in (request.REACH_MACHINE, request.REACH_NETWORK):
            return pb.OpenPortResponse()
        address = network.loopback.open_port(request.port, to_network=request.reach == request.REACH_NETWORK)
        return pb.OpenPortResponse(address=str(address))

    async def AwaitEnding(self, request: pb.AwaitEndingRequest, context: Rpc) -> pb.Ending:
        endings = self._tools.shell.endings
        if request.stored:
            endings.mark_told(request.stored)
        return self._masks.hide_in(await endings.next_untold())

    async def OpenWorkdir(self, request: pb.OpenWorkdirRequest, context: Rpc) -> pb.Workdir:
        config, protected = self._runner.config, self._runner.protected
        try:
            workdir = await asyncio.to_thread(open_workdir, request.path, request.base, config, protected)
        except GatewayError as error:
            await context.abort(StatusCode.INVALID_ARGUMENT, str(error))
        await self._masks.learn(config, [workdir.path] if workdir.instructions else [])
        return self._masks.hide_in(workdir)

    async def PutFile(
        self, request_iterator: AsyncIterator[pb.PutFileRequest], context: Rpc
    ) -> pb.PutFileResponse:
        pieces = _unbroken(request_iterator, context)
        header = await anext(pieces, pb.PutFileRequest())
        if not header.request_id:
            await context.abort(StatusCode.INVALID_ARGUMENT, "Give a request_id.")
        config, protected = self._runner.config, self._runner.protected
        async with _reporting(context):
            return pb.PutFileResponse(path=await self._transfers.receive(header, pieces, config, protected))

    async def GetFile(self, request: pb.GetFileRequest, context: Rpc) -> AsyncIterator[pb.FileChunk]:
        protected = replace(
            self._runner.protected, opened=(*self._sandbox.temp_folders(), self._drafts.folder)
        )
        if not self._transfers.may_send(request, protected):
            await context.abort(StatusCode.PERMISSION_DENIED, "That call did not name that file.")
        async with _reporting(context):
            pieces = self._transfers.send(request, self._runner.config)
            async for data in self._masked(pieces) if request.before_checkpoint_id else pieces:
                yield pb.FileChunk(data=data)

    async def _masked(self, pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        """For a recording. A file that is sent to the owner stays as it is."""
        whole = self._masks.hide_bytes(b"".join([piece async for piece in pieces]))
        for start in range(0, len(whole), FILE_CHUNK_BYTES):
            yield whole[start : start + FILE_CHUNK_BYTES]

    async def SealCheckpoint(
        self, request: pb.SealCheckpointRequest, context: Rpc
    ) -> pb.SealCheckpointResponse:
        return pb.SealCheckpointResponse()

    async def GetChanges(self, request: pb.GetChangesRequest, context: Rpc) -> pb.Changes:
        async with _reporting(context):
            if draft := self._drafts.find(request.draft):
                request.chat = draft.chat
            changes = await asyncio.to_thread(self._checkpoints.changes, request)
        changes.workdir = str(draft.folder) if draft else changes.workdir
        await self._masks.learn(self._runner.config, [changes.workdir] if changes.diff else [])
        return self._masks.hide_in(changes)

    async def ListCheckpoints(self, request: pb.ListCheckpointsRequest, context: Rpc) -> pb.CheckpointList:
        async with _reporting(context):
            return await asyncio.to_thread(self._checkpoints.latest, request.chat)

    async def Undo(self, request: pb.UndoRequest, context: Rpc) -> pb.UndoResponse:
        async with _reporting(context):
            if draft := self._drafts.find(request.draft):
                request.chat = draft.chat
            return await asyncio.to_thread(self._checkpoints.undo, request)

    async def FreeKept(self, request: pb.FreeKeptRequest, context: Rpc) -> pb.FreeKeptResponse:
        async with _reporting(context):
            freed = await asyncio.to_thread(self._checkpoints.free, request.chat, request.checkpoint_id)
        return pb.FreeKeptResponse(bytes=freed)

    async def AssessDraft(self, request: pb.FolderDraft, context: Rpc) -> pb.DraftState:
        async with _reporting(context):
            return await asyncio.to_thread(self._drafts.assess, Path(request.workdir))

    async def OpenDraft(self, request: pb.FolderDraft, context: Rpc) -> pb.DraftState:
        async with _reporting(context):
            return await asyncio.to_thread(self._drafts.open, request)

    async def MergeDraft(self, request: pb.FolderDraft, context: Rpc) -> pb.DraftState:
        async with _reporting(context):
            return await asyncio.to_thread(self._drafts.merge, request)

    async def ApplyDraft(self, request: pb.FolderDraft, context: Rpc) -> pb.DraftState:
        async with _reporting(context):
            return await asyncio.to_thread(self._drafts.apply, request)

    async def DiscardDraft(self, request: pb.FolderDraft, context: Rpc) -> pb.DraftState:
        async with _reporting(context):
            await asyncio.to_thread(self._drafts.discard, request.draft)
        return pb.DraftState()


async def _check_call(request: pb.RunToolRequest, context: Rpc) -> None:
    if not request.call_id or not os.path.isabs(request.workdir):
        await context.abort(StatusCode.INVALID_ARGUMENT, "Give a call_id and an absolute workdir.")


async def _unbroken(
    pieces: AsyncIterator[pb.PutFileRequest], context: Rpc
) -> AsyncIterator[pb.PutFileRequest]:
    """gRPC ends a broken stream just as it ends a whole one. Only an attempt to answer tells them apart."""
    async for piece in pieces:
        yield piece
    try:
        await context.send_initial_metadata(())
    except grpc.aio.InternalError:
        raise asyncio.CancelledError from None


@asynccontextmanager
async def _reporting(context: Rpc) -> AsyncIterator[None]:
    try:
        yield
    except (NoChangesError, UnreadableError) as error:
        await context.abort(StatusCode.NOT_FOUND, str(error))
    except (GatewayError, OSError, sqlite3.Error) as error:
        await context.abort(StatusCode.FAILED_PRECONDITION, str(error))
