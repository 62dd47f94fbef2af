"""Lets the agent queue a night that the owner asks for in plain words."""

import os
from functools import partial

from pydantic import Field

from gateway.common.errors import GatewayError
from gateway.common.tool_schema import BadArgumentsError, ToolParams
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import Confirmation, LocalCall, LocalTool, failed
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.order_lines import Order, start_time
from gateway.orchestrator.night.orders import Orders
from gateway.orchestrator.tasks import texts as task_texts
from gateway.orchestrator.times import name_time
from gateway.v1.events_pb2 import WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult


class NightParams(ToolParams):
    task: str = Field(min_length=1, max_length=4000)
    folder: str = ""
    at: str = Field("", description="23:00")


def _order(run: AgentRun, params: NightParams) -> Order:
    try:
        # Counted from the owner's message, so that the time they confirm is the time that is stored.
        starts_at = start_time(run.settings, params.at.strip(), run.turn.asked_ms / 1000)
    except GatewayError as error:
        raise BadArgumentsError("Give at as one time, such as 23:00, or leave it out.") from error
    named = os.path.expanduser(params.folder.replace("\0", "").strip())
    folder = os.path.realpath(os.path.join(run.workdir, named))
    return Order(params.task.strip(), folder, starts_at)


def _confirm(run: AgentRun, params: NightParams) -> Confirmation:
    """The task may write in its folder, so the owner must see which that is."""
    order, say = _order(run, params), run.settings.say
    start = say(task_texts.STARTS_AT, time=name_time(order.starts_at, run.config.zone, run.config.language))
    asked = say(texts.CONFIRM_NIGHT, folder=order.folder, start=start if order.starts_at else "")
    return Confirmation(asked.strip(), order.task)


async def _queue(orders: Orders, call: LocalCall, params: NightParams) -> ToolResult:
    run = call.run
    work = WorkQueued(kind=WorkQueued.KIND_NIGHT, agent=run.agent.name)
    try:
        task = await orders.place(run.log, _order(run, params), work, call.id)
    except GatewayError as error:
        return failed(str(error))
    call.effects.append(await orders.announce(task))
    content = f"Task {task.number} is queued, and reports by itself. Do not do it now."
    return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content, irreversible=True)


def may_leave_work(run: AgentRun) -> bool:
    """A task or a job runs as a turn's own agent, so a subagent's would shed its callers' limits."""
    return not (run.is_delegated or run.agent.read_only or run.terms.read_only)


def _may_queue(run: AgentRun) -> bool:
    """Only from the chat itself, so that tasks do not breed."""
    return may_leave_work(run) and run.log.chat == run.home and not run.unattended


def night(orders: Orders) -> LocalTool:
    about = "Queue long work for the night, if asked to."
    return LocalTool("night", about, NightParams, partial(_queue, orders), _may_queue, confirm=_confirm)
