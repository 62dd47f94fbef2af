"""The toolrunner, as the orchestrator calls it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from typing import TypeVar

import grpc
import structlog

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.common.people import Person
from gateway.orchestrator.texts import NOT_YOUR_FOLDER
from gateway.v1 import toolrunner_pb2 as pb
from gateway.v1.toolrunner_pb2_grpc import ToolrunnerStub

log = structlog.get_logger()

ResultT = TypeVar("ResultT")

_PASSING = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_COMMAND_SECONDS = 45
_UNDO_SECONDS = 600  # Enough for a million files.
_JUDGE_SECONDS = 5


class ToolrunnerError(GatewayError):
    def __init__(self, error: grpc.aio.AioRpcError) -> None:
        super().__init__(error.details() or error.code().name)
        self.code = error.code()


class ToolrunnerAwayError(GatewayError):
    """It did not answer in the time that a command may take."""


class ToolrunnerClient:
    """A turn waits out any restart of the toolrunner; a command waits for a bounded time."""

    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._stub = ToolrunnerStub(channel)

    async def list_tools(self) -> list[pb.ToolSpec]:
        response = await _retried(lambda: self._stub.ListTools(pb.ListToolsRequest(), wait_for_ready=True))
        return list(response.tools)

    async def run_tool(self, request: pb.RunToolRequest) -> pb.RunToolResponse:
        return await _retried(lambda: self._stub.RunTool(request, wait_for_ready=True))

    async def question(self, request: pb.RunToolRequest) -> pb.ApprovalRequest | None:
        """What a call would ask, without running it. None also if the toolrunner cannot say just now."""
        try:
            response = await self._stub.JudgeTool(request, timeout=_JUDGE_SECONDS)
        except grpc.aio.AioRpcError:
            return None
        return response.ask if response.HasField("ask") else None

    async def await_ending(self, stored: int) -> pb.Ending:
        request = pb.AwaitEndingRequest(stored=stored)
        return await _retried(lambda: self._stub.AwaitEnding(request, wait_for_ready=True))

    async def open_workdir(self, path: str, base: str = "", *, patient: bool = True) -> pb.Workdir:
        request = pb.OpenWorkdirRequest(path=path, base=base)
        seconds = None if patient else _COMMAND_SECONDS
        return await _retried(lambda: self._stub.OpenWorkdir(request, wait_for_ready=True), seconds)

    async def open_for(
        self, person: Person, language: Language, path: str, base: str = "", *, patient: bool = False
    ) -> pb.Workdir:
        """One who is no owner gets the same answer for a folder that is not theirs and one that is not there."""
        with suppress(*(() if person.is_owner else (ToolrunnerError,))):
            workdir = await self.open_workdir(path, base, patient=patient)
            if person.may_work_in(workdir.path):
                return workdir
        raise GatewayError(NOT_YOUR_FOLDER(language))

    async def put_file(
        self, request_id: str, workdir: str, name: str, content: Callable[[], Iterable[bytes]], draft: str
    ) -> str:
        def pieces() -> Iterator[pb.PutFileRequest]:
            yield pb.PutFileRequest(request_id=request_id, workdir=workdir, name=name, draft=draft)
            yield from (pb.PutFileRequest(data=data) for data in content())

        return (await _retried(lambda: self._stub.PutFile(pieces(), wait_for_ready=True))).path

    async def get_file(self, request: pb.GetFileRequest) -> AsyncIterator[bytes]:
        try:
            async for chunk in self._stub.GetFile(request, wait_for_ready=True, timeout=600):
                yield chunk.data
        except grpc.aio.AioRpcError as error:
            raise ToolrunnerError(error) from None

    async def changes(
        self, request: pb.GetChangesRequest, seconds: float | None = _COMMAND_SECONDS
    ) -> pb.Changes | None:
        """None if nothing changed."""
        return await _or_none(_retried(lambda: self._stub.GetChanges(request, wait_for_ready=True), seconds))

    async def checkpoints(self, chat: str) -> pb.CheckpointList:
        request = pb.ListCheckpointsRequest(chat=chat)
        return await _retried(
            lambda: self._stub.ListCheckpoints(request, wait_for_ready=True), _COMMAND_SECONDS
        )

    async def undo(self, request: pb.UndoRequest, *, patient: bool = False) -> pb.UndoResponse | None:
        """None if there is nothing to undo."""
        seconds = None if patient else _UNDO_SECONDS
        return await _or_none(_retried(lambda: self._stub.Undo(request, wait_for_ready=True), seconds))

    async def free_kept(self, chat: str, checkpoint_id: str) -> int:
        request = pb.FreeKeptRequest(chat=chat, checkpoint_id=checkpoint_id)
        return (
            await _retried(lambda: self._stub.FreeKept(request, wait_for_ready=True), _COMMAND_SECONDS)
        ).bytes

    async def assess_draft(self, workdir: str) -> pb.DraftState:
        request = pb.FolderDraft(workdir=workdir)
        return await _retried(lambda: self._stub.AssessDraft(request, wait_for_ready=True), _COMMAND_SECONDS)

    async def open_draft(self, draft: str, workdir: str, *, quick: bool = False) -> pb.DraftState:
        request = pb.FolderDraft(draft=draft, workdir=workdir, quick=quick)
        return await _retried(lambda: self._stub.OpenDraft(request, wait_for_ready=True))

    async def draft_state(self, draft: str) -> pb.DraftState | None:
        """None if there is no such draft."""
        return await _or_none(self.open_draft(draft, ""))

    async def merge_draft(self, request: pb.FolderDraft) -> pb.DraftState:
        return await _retried(lambda: self._stub.MergeDraft(request, wait_for_ready=True), _UNDO_SECONDS)

    async def apply_draft(self, request: pb.FolderDraft) -> pb.DraftState:
        return await _retried(lambda: self._stub.ApplyDraft(request, wait_for_ready=True), _UNDO_SECONDS)

    async def discard_draft(self, draft: str) -> None:
        request = pb.FolderDraft(draft=draft)
        await _retried(lambda: self._stub.DiscardDraft(request, wait_for_ready=True), _UNDO_SECONDS)

    async def cancel(self, chat: str, turn_id: str = "", *, background: bool = False) -> None:
        try:
            await self._stub.Cancel(
                pb.CancelRequest(chat=chat, turn_id=turn_id, background=background), timeout=10
            )
        except grpc.aio.AioRpcError as error:
            # A toolrunner that is down took its processes with it.
            log.warning("the toolrunner did not confirm the cancellation", code=error.code().name)

    async def open_port(self, request: pb.OpenPortRequest) -> pb.OpenPortResponse | None:
        """None if no such server runs."""
        return await _or_none(
            _retried(lambda: self._stub.OpenPort(request, wait_for_ready=True), _COMMAND_SECONDS)
        )

    async def activity(self, chat: str) -> pb.Activity | None:
        """None if the toolrunner does not answer."""
        try:
            return await self._stub.GetActivity(pb.GetActivityRequest(chat=chat), timeout=2)
        except grpc.aio.AioRpcError:
            return None


async def _retried(call: Callable[[], Awaitable[ResultT]], seconds: float | None = None) -> ResultT:
    """Every call made through this is idempotent."""
    try:
        async with asyncio.timeout(seconds):
            while True:
                try:
                    return await call()
                except grpc.aio.AioRpcError as error:
                    if error.code() not in _PASSING:
                        raise ToolrunnerError(error) from None
                    log.warning("waiting for the toolrunner", code=error.code().name)
                await asyncio.sleep(0.2)
    except TimeoutError:
        raise ToolrunnerAwayError("the toolrunner does not answer") from None


async def _or_none(call: Awaitable[ResultT]) -> ResultT | None:
    try:
        return await call
    except ToolrunnerError as error:
        if error.code == grpc.StatusCode.NOT_FOUND:
            return None
        raise
