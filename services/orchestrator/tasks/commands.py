"""`/tasks`, and what `/stop`, `/undo` and `/status` have to do with tasks."""

import time

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature, Stopping
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts
from gateway.orchestrator.tasks.digest import outcome_of, title
from gateway.orchestrator.tasks.drafts import Drafts
from gateway.orchestrator.tasks.store import Stage, Task
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.times import name_time
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, MessageReceived, WorkQueued
from gateway.v1.toolrunner_pb2 import UndoResponse

_USAGE = "/tasks [N | cancel N | tell N TEXT | apply N | diff N | drop N PATH | discard N]"
_ENDED_LISTED = 5


def state_of(settings: Settings, tasks: Tasks, task: Task) -> str:
    say = settings.say
    if task.stage == Stage.QUEUED and task.starts_at > time.time():
        return say(
            texts.STARTS_AT, time=name_time(task.starts_at, settings.config.zone, settings.config.language)
        )
    if task.stage == Stage.QUEUED:
        return say(texts.QUEUED, place=tasks.nights_before(task) + 1)
    own = tasks.log_of(task)
    if own.state.has_work:
        doing = escape_markdown(one_line(own.progress.text, 100))
        return say(texts.RUNNING, step=own.state.turn.steps + 1 if own.state.turn else 1, doing=doing).strip()
    if not (ended := tasks.last_word(task)):
        return say(texts.WAS_CANCELLED)
    said = [outcome_of(settings, task, ended)] if task.is_ordered else []
    if waiting := len(own.state.waiting_approvals):
        said.append(say(texts.CALLS_WAIT, count=waiting))
    return " ".join(said)


class TaskCommands:
    def __init__(self, settings: Settings, chats: Chats, tasks: Tasks, drafts: Drafts) -> None:
        self._settings, self._chats, self._tasks = settings, chats, tasks
        self._verbs = {
            "": self._show,
            "cancel": self._cancel,
            "tell": self._tell,
            "answer": self._answer,
            "apply": drafts.apply,
            "diff": drafts.diff,
            "discard": drafts.discard,
            "drop": drafts.drop,
        }

    async def run(self, call: Invocation) -> list[Event]:
        if not call.argument:
            return [self._listing(call)]
        verb = "" if call.argument.lstrip("#")[:1].isdigit() else call.argument.split()[0]
        name, rest = [*call.argument[len(verb) :].split(maxsplit=1), "", ""][:2]
        if verb.lower() not in self._verbs or not name:
            raise call.misuse(_USAGE)
        found = self._tasks.store.seen_from(
            call.log.chat, "? IN (number || '', checkpoint)", name.lstrip("#")
        )
        if not found:
            raise GatewayError(call.say(texts.NO_SUCH_TASK, name=inline_code(one_line(name, 30))))
        return await self._verbs[verb.lower()](call, found[0], rest.strip())

    def in_status(self, chat: str) -> list[str]:
        running = (each for each in self._tasks.unfinished(chat) if each.work.kind != WorkQueued.KIND_ASIDE)
        return [
            self._settings.say(
                texts.IN_STATUS, task=title(each), state=state_of(self._settings, self._tasks, each)
            )
            for each in running
        ]

    async def after_stop(self, chat: str, stopping: Stopping) -> None:
        """`/stop` ends what the owner is waiting for, and unattended work only if nothing else ran."""
        running = [
            each for each in self._tasks.store.open() if each.chat == chat and each.stage > Stage.QUEUED
        ]
        running = [each for each in running if self._tasks.log_of(each).state.has_work]
        kinds = [WorkQueued.KIND_ASIDE, *([] if stopping.is_reset else [WorkQueued.KIND_GOAL])]
        awaited = [each for each in running if each.work.kind in kinds]
        for task in awaited if awaited or stopping.had_turn or stopping.is_reset else running:
            await self._tasks.cancel(task)

    def after_undo(self, call: Invocation, undone: UndoResponse, reply: Event) -> list[Event]:
        """Calls that were put aside by work which is now undone would land on the wrong files."""
        if undone.groups and not undone.is_partial:
            for task in self._tasks.store.select("checkpoint = ?", undone.checkpoint_id):
                self._tasks.withdraw_calls(task)
        return []

    def _listing(self, call: Invocation) -> Event:
        store, chat = self._tasks.store, call.log.chat
        is_open = f"(stage < {Stage.CLOSED.value} OR draft_waits)"
        ended = store.seen_from(
            chat, f"NOT {is_open} AND number NOT NULL ORDER BY id DESC LIMIT {_ENDED_LISTED}"
        )
        tasks = [*ended[::-1], *store.seen_from(chat, f"{is_open} ORDER BY starts_at, id")]
        lines = [f"{title(task)}\n{state_of(self._settings, self._tasks, task)}" for task in tasks]
        return notice("\n\n".join([*lines, call.say(texts.HOW_TO)]) if lines else call.say(texts.NONE))

    async def _show(self, call: Invocation, task: Task, rest: str) -> list[Event]:
        ended = self._tasks.last_word(task) if task.stage > Stage.RUNNING else None
        if not ended or not ended.HasField("display"):
            return [notice(f"{title(task)}\n{state_of(self._settings, self._tasks, task)}")]
        report = Event(display=ended.display)
        if ended.turn_ended.outcome.waits and not task.draft_waits:  # It has been applied or discarded since.
            del report.display.buttons[:]
            report.display.markdown += "\n\n" + call.say(texts.NO_DRAFT, number=task.number)
        return [report]

    async def _cancel(self, call: Invocation, task: Task, rest: str) -> list[Event]:
        if task.stage > Stage.RUNNING and not self._tasks.log_of(task).state.has_work:
            return [notice(call.say(texts.HAS_ENDED, number=task.number))]
        await self._tasks.cancel(task)
        return []

    async def _tell(self, call: Invocation, task: Task, words: str) -> list[Event]:
        given = call.message.message_received
        if not words:
            raise call.misuse("/tasks tell N TEXT")
        if task.stage == Stage.QUEUED:
            if not f"\n{task.work.text}".endswith(
                f"\n{words}"
            ):  # Or this command is being repeated after a crash.
                task.work.text += f"\n{words}"
                task.work.attachments.extend(call.take_files())
                self._tasks.store.update(task, work=task.work)
            return [notice(call.say(texts.ADDED, number=task.number))]
        if not task.is_ordered:
            raise GatewayError(call.say(texts.CANNOT_TELL, number=task.number))
        if not self._tasks.log_of(task).state.has_work:
            more = WorkQueued(text=words, attachments=call.take_files(), quoted=given.quoted)
            self._tasks.go_on(task, more)
            return [notice(call.say(texts.GOES_ON, number=task.number))]
        message = MessageReceived(text=words.lstrip("/"), attachments=call.take_files(), quoted=given.quoted)
        return await self._submit(call, task, message)

    async def _answer(self, call: Invocation, task: Task, choice: str) -> list[Event]:
        return await self._submit(call, task, MessageReceived(text=f"/answer {choice}"))

    async def _submit(self, call: Invocation, task: Task, message: MessageReceived) -> list[Event]:
        message.agent, message.request_id = task.work.agent, f"{call.log.chat} {call.message.seq}"
        await self._chats.get(task.log).submit(message)
        await self._tasks.advance()
        return []


def feature(
    settings: Settings, chats: Chats, tasks: Tasks, toolrunner: ToolrunnerClient, blobs: Blobs
) -> Feature:
    commands = TaskCommands(settings, chats, tasks, Drafts(tasks, toolrunner, blobs))
    return Feature(
        commands=[Command(("tasks",), commands.run, texts.HELP, "[N | cancel N | tell N TEXT]")],
        background=[tasks.serve],
        after_stop=[commands.after_stop],
        after_undo=[commands.after_undo],
        in_status=[commands.in_status],
    )
