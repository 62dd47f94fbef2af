"""The Review gRPC service. It only reads: a decision is a command in the chat that the work belongs to."""

import asyncio
import time
from pathlib import PurePath

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.chat.change_words import in_a_line
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands.checkpoints import cause_of
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.status_codes import Context, status_codes
from gateway.orchestrator.tasks.commands import state_of
from gateway.orchestrator.tasks.digest import title
from gateway.orchestrator.tasks.store import Stage, Task
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1 import review_pb2 as pb
from gateway.v1 import review_pb2_grpc
from gateway.v1.events_pb2 import Display, Event, MessageReceived, TaskOutcome
from gateway.v1.toolrunner_pb2 import Changes, GetChangesRequest

_ENDED_LISTED = 20
_CHATS_LISTED = 10
_CHANGES_LISTED = 30
_LATELY_SECONDS = 24 * 3600
_DECISIONS = ("/undo ", "/keep ", "/tasks ", "/allow ", "/always ", "/deny ")


class ReviewServicer(review_pb2_grpc.ReviewServicer):
    def __init__(
        self, settings: Settings, chats: Chats, tasks: Tasks, events: EventStore, toolrunner: ToolrunnerClient
    ) -> None:
        self._settings, self._chats, self._tasks = settings, chats, tasks
        self._events, self._toolrunner = events, toolrunner

    async def ListTasks(self, request: pb.ListWorkRequest, context: Context) -> pb.WorkList:
        return pb.WorkList(work=sorted(map(self._of_task, self._listed()), key=_worst_first))

    async def ListChanges(self, request: pb.ListWorkRequest, context: Context) -> pb.WorkList:
        of_tasks, found = {task.work.checkpoint_id for task in self._listed()}, []
        async with status_codes(context):
            for chat in self._events.latest_chats(_CHATS_LISTED):
                listed = (await self._toolrunner.checkpoints(chat)).checkpoints
                found += [(chat, each) for each in listed if each.checkpoint_id not in of_tasks]
        # Or each undo of a file would push down the change that the owner is going through.
        found.sort(key=lambda each: (each[1].is_undo, -each[1].time_ms))
        return pb.WorkList(work=[self._of_changes(*each) for each in found[:_CHANGES_LISTED]])

    async def GetWork(self, request: pb.GetWorkRequest, context: Context) -> pb.WorkDetails:
        name = request.checkpoint_id
        tasks = self._tasks.store.select("chat = ? AND checkpoint = ?", request.chat, name)
        asking = GetChangesRequest(chat=request.chat, checkpoint_id=name, draft=name if tasks else "")
        asking.only.extend(filter(None, [request.path]))
        async with status_codes(context):
            details = pb.WorkDetails(changes=await self._toolrunner.changes(asking))
            if request.path:
                return details
            asking.remaining = True
            remaining = {each.path for each in (await self._toolrunner.changes(asking) or Changes()).files}
        details.changes.diff = ""
        details.undone.extend(each.path for each in details.changes.files if each.path not in remaining)
        for task in tasks:
            asked = (each.asked for each in self._chats.get(task.chat).log.state.waiting_approvals)
            details.questions.extend(
                each.display for each in asked if each.approval_asked.task_log == task.log
            )
            if (ended := self._ending(task)).HasField("display"):
                details.report.CopyFrom(ended.display)
                del details.report.buttons[:]
        return details

    async def Decide(self, request: pb.DecideRequest, context: Context) -> Display:
        message = MessageReceived(
            text=request.command, sender="web", request_id=request.request_id, quiet=True
        )
        async with status_codes(context):
            if not (request.command.startswith(_DECISIONS) and request.request_id):
                raise GatewayError("Give a request_id, and the command of one of the work's buttons.")
            chat = self._chats.get(request.chat)
            seq = await asyncio.shield(chat.submit(message))  # A caller that hangs up must not cut it short.
        return next((each.display for each in chat.log.read(seq) if seq in each.settles), Display())

    def _listed(self) -> list[Task]:
        store, is_open = self._tasks.store, f"(stage < {Stage.CLOSED.value} OR draft_waits)"
        ended = store.select(f"NOT {is_open} AND number NOT NULL ORDER BY id DESC LIMIT {_ENDED_LISTED}")
        return [*store.select(f"{is_open} ORDER BY starts_at, id"), *ended]

    def _ending(self, task: Task) -> Event:
        return (self._tasks.last_word(task) if task.stage > Stage.RUNNING else None) or Event()

    def _of_task(self, task: Task) -> pb.Work:
        return pb.Work(
            chat=task.chat,
            checkpoint_id=task.work.checkpoint_id,
            name=task.work.checkpoint_id,
            title=title(task),
            state=state_of(self._settings, self._tasks, task),
            time_ms=int(task.starts_at * 1000),
            rank=self._ending(task).turn_ended.outcome.rank,
            is_unfinished=task.stage <= Stage.RUNNING or self._tasks.log_of(task).state.has_work,
            draft_waits=task.draft_waits,
        )

    def _of_changes(self, chat: str, changes: Changes) -> pb.Work:
        cause = cause_of(self._settings, self._chats.get(chat).log, changes)
        what = in_a_line(self._settings.config.language, changes.groups)
        return pb.Work(
            chat=chat,
            checkpoint_id=changes.checkpoint_id,
            name=str(changes.number),
            title=f"{cause} ({inline_code(PurePath(changes.workdir).name or '/')})",
            state=what or escape_markdown(" ".join([*changes.unreached, *changes.not_covered])),
            time_ms=changes.time_ms,
        )


def _worst_first(work: pb.Work) -> tuple[bool, int]:
    """Last week's failure must not stand above last night's work. What has no verdict comes after what has."""
    is_past = work.time_ms / 1000 < time.time() - _LATELY_SECONDS and not (
        work.draft_waits or work.is_unfinished
    )
    return is_past, 0 if is_past else work.rank or TaskOutcome.RANK_DONE + 1
