"""`/sh` and `/get`: a turn in which the gateway makes the one call that a model would, under the same rules."""

from collections.abc import AsyncIterator
from functools import partial

from gateway.common.language import Text
from gateway.common.tool_names import SHELL
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.chat.receipt import add_receipt
from gateway.orchestrator.displays import notice
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Display, Event, ModelReplied, WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult

_CALLS = {"/sh": (SHELL, "command"), "/get": ("send_file", "path")}
_HELP_SH = Text("run a command, with no model", "выполнить команду без модели")
_HELP_GET = Text("send you a file, with no model", "прислать файл без модели")
_WAITS = Text(
    "That runs when the current work ends. /stop ends it now.",
    "Это выполнится, когда закончится текущая работа. /stop завершит её сейчас.",
)
_NOT_ALLOWED = Text("Not done: it was not allowed.", "Не выполнено: это не разрешено.")
_FAILED = Text("That did not work.", "Не получилось.")


def feature(toolrunner: ToolrunnerClient) -> Feature:
    return Feature(
        commands=[
            Command(("sh",), partial(_queue, "/sh"), _HELP_SH, "COMMAND"),
            Command(("get",), partial(_queue, "/get"), _HELP_GET, "FILE"),
        ],
        handlings={WorkQueued.KIND_CALL: Handling(script=_call, report=partial(_report, toolrunner))},
    )


async def _queue(name: str, call: Invocation) -> list[Event]:
    if not call.argument:
        raise call.misuse("/sh COMMAND" if name == "/sh" else "/get FILE")
    argument = call.as_shell(call.argument) if name == "/sh" else call.argument
    work = WorkQueued(kind=WorkQueued.KIND_CALL, text=f"{name} {argument}", agent=call.agent)
    work.message_seq = call.message.seq
    event = notice(call.say(_WAITS)) if call.state.has_work else Event()
    event.work_queued.CopyFrom(work)
    return [event]


async def _call(run: AgentRun) -> AsyncIterator[Event]:
    name, _, argument = run.turn.work.text.partition(" ")
    tool, parameter = _CALLS[name]
    if run.thread.steps:
        yield Event(model_replied=ModelReplied(content="Done."))
    else:
        yield Event(model_replied=ModelReplied(tool_calls=[new_call(tool, {parameter: argument})]))


async def _report(toolrunner: ToolrunnerClient, run: AgentRun, ended: Event) -> list[Event]:
    if ended.turn_ended.answer:
        result, display = run.thread.steps[-1].result, ended.display
        ended.turn_ended.answer = ""
        if result.files_to_send and result.outcome == ToolResult.OUTCOME_OK:
            ended.ClearField("display")  # The file is the answer.
            return [ended]
        display.CopyFrom(Display(kind=Display.KIND_NOTICE, verbatim=result.content))
        was_asked = any(
            each.HasField("approval_asked")
            for each in run.log.read(run.turn.started.seq)
            if each.turn_id == run.turn.id
        )
        if result.outcome == ToolResult.OUTCOME_DENIED and was_asked:  # The owner knows why.
            display.CopyFrom(Display(kind=Display.KIND_ERROR, markdown=run.settings.say(_NOT_ALLOWED)))
        elif result.outcome != ToolResult.OUTCOME_OK:
            display.kind, display.markdown = Display.KIND_ERROR, run.settings.say(_FAILED)
    await add_receipt(toolrunner, run, ended)
    return [ended]
