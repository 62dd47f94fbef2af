"""`/night` and `/goal`: the task, its agent, its files and its check."""

from contextlib import suppress
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.common.vk_typing import as_typed
from gateway.orchestrator.agent.agents import Agents, split_address
from gateway.orchestrator.chat.commands import texts as command_texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.state import MAIN, asks_to_go_on
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check import choice
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, WorkQueued

MAX_CHECK_CHARS = 2000


async def _night(agents: Agents, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    work = await _work(agents, toolrunner, call, "/night")
    if call.state.waits_for_owner:
        raise GatewayError(call.say(command_texts.ANSWER_FIRST))
    work.kind, budget = WorkQueued.KIND_NIGHT, call.settings.config.night
    text = command_texts.NIGHT_QUEUED if call.state.has_work else command_texts.NIGHT_STARTED
    return [_queued(call, work, call.say(text, hours=budget.hours, steps=budget.max_steps))]


async def _goal(agents: Agents, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    work = await _work(agents, toolrunner, call, "/goal")
    work.kind, text = WorkQueued.KIND_GOAL, texts.GOAL_QUEUED if call.state.has_work else texts.GOAL_STARTED
    return [_queued(call, work, call.say(text, steps=call.settings.config.night.max_steps))]


async def _work(agents: Agents, toolrunner: ToolrunnerClient, call: Invocation, name: str) -> WorkQueued:
    addressed, order = split_address(call.argument)
    order, work = choice.split_leave(order)
    task, check = choice.split_check(order)
    if not task:
        raise call.misuse(f"{name} [#agent] TASK")
    if check is not None and not 0 < len(check) <= MAX_CHECK_CHARS:
        raise GatewayError(call.say(texts.BAD_CHECK, limit=MAX_CHECK_CHARS))
    if check and call.log.chat.startswith("vk:"):
        check = as_typed(check, is_shell=True)
    agent, message = agents.named(addressed or call.agent or MAIN), call.message.message_received
    work.MergeFrom(WorkQueued(text=task, agent=agent.name, check=check or "", message_seq=call.message.seq))
    work.MergeFrom(WorkQueued(attachments=message.attachments, quoted=message.quoted))
    if asks_to_go_on(task) and not check:
        work.MergeFrom(_terms_before(call))
    if not work.check and not agent.read_only:
        with suppress(GatewayError):  # The turn says what is wrong with the folder.
            workdir = await toolrunner.open_workdir(call.state.workdir, patient=False)
            work.project_check = choice.project_check(workdir)
    return work


def _terms_before(call: Invocation) -> WorkQueued:
    """The check of the work before, and what it might do to tests."""
    terms = WorkQueued()
    for event in call.log.read(call.state.reset_seq):
        work = event.work_queued
        if work.kind in (WorkQueued.KIND_NIGHT, WorkQueued.KIND_GOAL):
            terms = WorkQueued(
                check=work.check, tests_may_change=work.tests_may_change, tests_may_fail=work.tests_may_fail
            )
        elif event.HasField("checked") and not event.checked.refusal:
            terms.check = event.checked.command
    return terms


def _queued(call: Invocation, work: WorkQueued, opening: str) -> Event:
    command = inline_code(one_line(work.check or work.project_check, 200))
    about = (
        texts.WILL_CHECK if work.check else texts.WILL_CHECK_OWN if work.project_check else texts.NO_CHECK_YET
    )
    terms = [
        texts.WILL_RUN if work.check and work.tests_may_fail else about,
        texts.MAY_FAIL if work.tests_may_fail else None if work.check else texts.MUST_PASS,
        texts.MAY_CHANGE if work.tests_may_change else texts.KEEPS_TESTS,
    ]
    event = notice(f"{opening}\n\n" + " ".join(call.say(each, command=command) for each in terms if each))
    event.work_queued.CopyFrom(work)
    return event


def commands(agents: Agents, toolrunner: ToolrunnerClient) -> list[Command]:
    return [
        Command(("night",), partial(_night, agents, toolrunner), command_texts.HELP_NIGHT, "TASK"),
        Command(("goal",), partial(_goal, agents, toolrunner), texts.HELP_GOAL, "TASK"),
    ]
