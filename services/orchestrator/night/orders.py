"""`/night` and `/goal`: turns an order into a task, and says what will be done with it."""

import time
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.orchestrator.agent.agents import Agents, split_address
from gateway.orchestrator.agent.terms import terms_of
from gateway.orchestrator.agent.wording import quote_exchange
from gateway.orchestrator.chat.commands import texts as command_texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check import choice
from gateway.orchestrator.night.order_lines import Order, read_order
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts as task_texts
from gateway.orchestrator.tasks.store import Stage, Task
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.times import name_time
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, TaskOutcome, WorkQueued

MAX_CHECK_CHARS = 2000
_CONTINUE = ("continue", "продолжай")
"""The argument of `/night continue`, as the gateway spells it out in each language."""


class Orders:
    def __init__(
        self, settings: Settings, agents: Agents, tasks: Tasks, toolrunner: ToolrunnerClient
    ) -> None:
        self._settings, self._agents, self._tasks, self._toolrunner = settings, agents, tasks, toolrunner

    def commands(self) -> list[Command]:
        return [
            Command(
                ("night",), partial(self._command, WorkQueued.KIND_NIGHT), command_texts.HELP_NIGHT, "TASK"
            ),
            Command(("goal",), partial(self._command, WorkQueued.KIND_GOAL), texts.HELP_GOAL, "TASK"),
        ]

    async def place(
        self, chat: ChatLog, order: Order, work: WorkQueued, key: str, message_seq: int = 0
    ) -> Task:
        """`work` has the kind and the agent. Safe to repeat with the same key."""
        state, config = chat.state, self._settings.config
        here, folder = state.workdir or str(config.workdir.resolve()), order.folder or state.workdir
        workdir = await self._toolrunner.open_for(chat.person(config), config.language, folder, here)
        work.text, work.workdir, work.model = order.task, workdir.path, self._model(order.model)
        if not work.check and not self._agents.named(work.agent).read_only:
            work.project_check = choice.project_check(workdir)
        if (last := state.last_turn) and last.started.turn_started.workdir == workdir.path:
            # The order may well be "do that".
            work.briefing = quote_exchange(last.started.agent, last.request, state.last_answer)
        return self._tasks.add(chat, work, key, message_seq=message_seq, starts_at=order.starts_at)

    async def announce(self, task: Task) -> Event:
        say, work, config = self._settings.say, task.work, self._settings.config
        start = say(texts.STARTS_NOW)
        if task.starts_at > time.time():
            start = say(task_texts.STARTS_AT, time=name_time(task.starts_at, config.zone, config.language))
        elif task.is_night and (before := self._tasks.nights_before(task)):
            start = say(task_texts.QUEUED, place=before + 1)
        opening = say(
            texts.NIGHT_QUEUED if task.is_night else texts.GOAL_STARTED,
            number=task.number,
            folder=inline_code(work.workdir),
            start=start,
            hours=config.night.hours,
            steps=config.night.max_steps,
        )
        paragraphs = [opening, self._about_the_check(work)]
        if task.is_night:
            in_place = (await self._toolrunner.assess_draft(work.workdir)).in_place
            paragraphs.append(say(texts.IN_PLACE.get(in_place, texts.IN_A_DRAFT)))
        return notice("\n\n".join(paragraphs))

    async def _command(self, kind: WorkQueued.Kind.ValueType, call: Invocation) -> list[Event]:
        message, seq = call.message.message_received, call.message.seq
        addressed, text = split_address(call.argument)
        text, work = choice.split_leave(text)
        text, check = choice.split_check(text)
        order = read_order(call.settings, text, call.message.time_ms / 1000)
        if not order.task:
            raise call.misuse(f"{terms_of(kind).command}[#agent] TASK")
        if check is not None and not 0 < len(check) <= MAX_CHECK_CHARS:
            raise GatewayError(call.say(texts.BAD_CHECK, limit=MAX_CHECK_CHARS))
        work.check = call.as_shell(check or "")
        work.kind, work.agent = kind, self._agents.named(addressed or call.agent or MAIN).name
        work.MergeFrom(WorkQueued(attachments=call.take_files(), quoted=message.quoted))
        if order.task.lower().rstrip(".!") not in _CONTINUE:
            task = await self.place(call.log, order, work, str(seq), seq)
        elif ended := self._unfinished_business(call):
            work.text, work.model = order.task, self._model(order.model)
            work.ClearField("agent")
            task = self._tasks.go_on(ended, work, seq, order.starts_at)
        elif (thread := call.state.threads.get(work.agent)) and thread.task:  # The chat's own work.
            order = Order(thread.task, order.folder, order.starts_at, order.model)
            task = await self.place(call.log, order, work, str(seq), seq)
        else:
            raise GatewayError(call.say(texts.NOTHING_TO_CONTINUE))
        reply = await self.announce(task)
        reply.asked_aside.message_seq = seq
        return [reply]

    def _unfinished_business(self, call: Invocation) -> Task | None:
        """The latest task that is not done, or else the latest."""
        own = self._tasks.store.select(
            "chat = ? AND number NOT NULL ORDER BY id DESC LIMIT 50", call.log.chat
        )
        if repeated := [each for each in own if each.message_seq == call.message.seq]:
            return repeated[0]
        ends = [
            (task, end)
            for task in own
            if task.is_ordered and task.stage > Stage.RUNNING and (end := self._tasks.last_word(task))
        ]
        ends.sort(
            key=lambda each: (each[1].turn_ended.outcome.rank < TaskOutcome.RANK_FINISHED, each[1].time_ms)
        )
        return ends[-1][0] if ends else None

    def _model(self, name: str) -> str:
        aliases = self._settings.config.models
        found = next((each for each in aliases if each.lower() == name.lower()), "")
        if name and not found:
            names = ", ".join(map(inline_code, aliases))
            raise GatewayError(
                self._settings.say(texts.NO_SUCH_MODEL, name=inline_code(one_line(name, 60)), names=names)
            )
        return found

    def _about_the_check(self, work: WorkQueued) -> str:
        command = inline_code(one_line(work.check or work.project_check, 200))
        about = (
            texts.WILL_CHECK
            if work.check
            else texts.WILL_CHECK_OWN
            if work.project_check
            else texts.NO_CHECK_YET
        )
        terms = [
            texts.WILL_RUN if work.check and work.tests_may_fail else about,
            texts.MAY_FAIL if work.tests_may_fail else None if work.check else texts.MUST_PASS,
            texts.MAY_CHANGE if work.tests_may_change else texts.KEEPS_TESTS,
        ]
        return " ".join(self._settings.say(each, command=command) for each in terms if each)
