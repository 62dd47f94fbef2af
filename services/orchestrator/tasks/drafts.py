"""The buttons of a draft that waits, and what they do."""

from collections.abc import Sequence

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.change_words import in_a_line
from gateway.orchestrator.chat.commands.checkpoints import chosen, closing_buttons, shown_diff
from gateway.orchestrator.chat.commands.command import Invocation
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts
from gateway.orchestrator.tasks.store import Stage, Task
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, Event
from gateway.v1.toolrunner_pb2 import FolderDraft, GetChangesRequest, UndoRequest

_NAMES_SHOWN = 6


def draft_buttons(settings: Settings, checkpoint_id: str, *, force: bool = False) -> list[Button]:
    apply = f"/tasks apply {checkpoint_id}" + " force" * force
    return [
        Button(
            label=settings.say(texts.APPLY_ANYWAY if force else texts.APPLY),
            command=apply,
            style=Button.STYLE_POSITIVE,
        ),
        Button(label=settings.say(texts.DIFF), command=f"/tasks diff {checkpoint_id}"),
        Button(
            label=settings.say(texts.DISCARD),
            command=f"/tasks discard {checkpoint_id}",
            style=Button.STYLE_NEGATIVE,
        ),
    ]


def _undo_buttons(call: Invocation, task: Task) -> list[Button]:
    command = f"/undo {task.work.checkpoint_id}"
    undo = Button(label=call.say(texts.UNDO), command=command, style=Button.STYLE_NEGATIVE)
    return [undo] if task.chat == call.log.chat else []


def some_of(names: Sequence[str]) -> str:
    return ", ".join(
        [
            *(inline_code(one_line(each, 80)) for each in names[:_NAMES_SHOWN]),
            *["…"] * bool(names[_NAMES_SHOWN:]),
        ]
    )


class Drafts:
    def __init__(self, tasks: Tasks, toolrunner: ToolrunnerClient, blobs: Blobs) -> None:
        self._tasks, self._toolrunner, self._blobs = tasks, toolrunner, blobs

    async def diff(self, call: Invocation, task: Task, path: str) -> list[Event]:
        """Of the draft while there is one, and then of what was applied."""
        name = task.work.checkpoint_id
        request = GetChangesRequest(chat=task.chat, checkpoint_id=name, draft=name, only=filter(None, [path]))
        if not (changes := await self._toolrunner.changes(request)):
            raise GatewayError(call.say(texts.NO_DRAFT, number=task.number))
        return [await shown_diff(call, self._blobs, changes)]

    async def apply(self, call: Invocation, task: Task, rest: str) -> list[Event]:
        if rest.lower() not in ("", "force"):
            raise call.misuse("/tasks apply N [force]")
        name = self._waiting(call, task)
        request = FolderDraft(draft=name, checkpoint_id=name, chat=task.chat, force=bool(rest))
        request.request_id = f"apply {call.log.chat} {call.message.seq}"
        state = await self._toolrunner.apply_draft(request)
        if state.conflicts:
            again = Button(label=call.say(texts.APPLY_ANYWAY), command=f"/tasks apply {name} force")
            why = call.say(texts.IN_CONFLICT, names=some_of(state.conflicts))
            return [notice(f"{why} {call.say(texts.APPLYING_ANYWAY)}", buttons=[again])]
        line = await self._changed(call, task)
        said = [call.say(texts.APPLIED_TO, folder=inline_code(task.work.workdir), changes=line)]
        said += [call.say(texts.FORCED, names=some_of(state.forced))] if state.forced else []
        reply = notice(" ".join(said), buttons=_undo_buttons(call, task) if line else [])
        reply.closes.extend(closing_buttons(call, name, texts.APPLIED))
        self._tasks.store.update(task, draft_waits=False)
        return [reply]

    async def discard(self, call: Invocation, task: Task, rest: str) -> list[Event]:
        name = self._waiting(call, task)
        await self._toolrunner.discard_draft(name)
        self._tasks.withdraw_calls(task)  # They would act on work that is gone.
        said = call.say(texts.WAS_DISCARDED, number=task.number)
        if line := await self._changed(call, task):
            said += " " + call.say(texts.STAYS_OUTSIDE, changes=line)
        reply = notice(said, buttons=_undo_buttons(call, task) if line else [])
        reply.closes.extend(closing_buttons(call, name, texts.DISCARDED))
        self._tasks.store.update(task, draft_waits=False)
        return [reply]

    async def drop(self, call: Invocation, task: Task, path: str) -> list[Event]:
        """Take one file out of the draft."""
        name, only = self._waiting(call, task), chosen(f"0 {path}").only
        if not only:
            raise call.misuse("/tasks drop N PATH")
        request = UndoRequest(
            chat=task.chat, checkpoint_id=name, draft=name, only=only, within=True, force=True
        )
        request.request_id = f"{call.message.seq}-drop{call.message.time_ms:x}"
        undone, shown = await self._toolrunner.undo(request), inline_code(one_line(only[0], 200))
        if not (undone and undone.groups):
            raise GatewayError(call.say(texts.NOT_DROPPED, path=shown))
        return [notice(call.say(texts.DROPPED, path=shown, number=task.number))]

    async def _changed(self, call: Invocation, task: Task) -> str:
        """What the task has changed in the owner's own files."""
        request = GetChangesRequest(chat=task.chat, checkpoint_id=task.work.checkpoint_id, brief=True)
        changes = await self._toolrunner.changes(request)
        return in_a_line(call.settings.config.language, changes.groups if changes else ())

    def _waiting(self, call: Invocation, task: Task) -> str:
        if task.stage <= Stage.RUNNING or self._tasks.log_of(task).state.has_work:
            raise GatewayError(call.say(texts.STILL_AT_WORK, number=task.number))
        if not task.draft_waits:
            raise GatewayError(call.say(texts.NO_DRAFT, number=task.number))
        return task.work.checkpoint_id
