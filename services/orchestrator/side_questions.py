"""`/btw`: a task that only reads, and answers a question from a digest of the conversation."""

from collections.abc import Iterator
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import Text
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.terms import SIDE_QUESTION_MINUTES
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.tasks.store import Stage
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import AskedAside, Event, TurnEnded, WorkQueued
from gateway.v1.toolrunner_pb2 import Activity

MAX_WAITING = 5
_LATEST_ENTRIES = 6

_HELP = Text("ask a side question while work goes on", "задать попутный вопрос, не прерывая работу")
_TOO_MANY = Text(
    "Side questions already wait. Ask again after their answers.",
    "Попутные вопросы уже ждут. Спросите после ответов на них.",
)
_TOO_SLOW = Text(
    "No answer came in {minutes} minutes. /status shows how the model is.",
    "Ответа не было {minutes} минут. Состояние модели покажет /status.",
)


async def _report(run: AgentRun, ended: Event) -> list[Event]:
    if ended.turn_ended.reason == TurnEnded.REASON_TIME_LIMIT:
        ended.display.markdown = run.settings.say(_TOO_SLOW, minutes=SIDE_QUESTION_MINUTES)
    ended.display.files.extend(
        file for each in run.log.read(run.turn.started.seq) for file in each.display.files
    )
    return [ended]


def _briefing(log: ChatLog, activity: Activity) -> Iterator[str]:
    """The latest of the work, in brief: a CPU takes minutes to read the whole."""
    state = log.state
    if thread := state.threads.get(state.turn.started.thread if state.turn else state.own_thread):
        yield f"[The task in the main conversation: {one_line(thread.task, 400)}]"
        for message in (entry.message for entry in thread.entries[-_LATEST_ENTRIES:]):
            calls = (each["function"] for each in message.get("tool_calls", ()))
            said = " ".join([message["content"], *(f"{each['name']} {each['arguments']}" for each in calls)])
            yield f"[{message['role']}: {one_line(said, 300)}]"
    if state.turn:
        yield f"[Right now: {one_line(log.progress.text, 300)}]"
    for each in activity.background:
        yield f"[Running in the background: {one_line(each.command, 200)}]\n{each.tail[-400:]}"


async def _ask(agents: Agents, tasks: Tasks, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    if not call.argument:
        raise call.misuse("/btw QUESTION")
    others, message = tasks.unfinished(call.log.chat), call.message.message_received
    if sum(each.work.kind == WorkQueued.KIND_ASIDE for each in others) >= MAX_WAITING:
        raise GatewayError(call.say(_TOO_MANY))
    # With no turn in the chat, the question is about the night or the goal that runs.
    running = [tasks.log_of(each) for each in others if each.is_ordered and each.stage == Stage.RUNNING]
    about = call.log if call.state.turn or not running else running[0]
    work = WorkQueued(
        kind=WorkQueued.KIND_ASIDE,
        text=call.argument,
        agent=agents.named(call.agent or MAIN).name,
        workdir=(await toolrunner.open_workdir(about.state.workdir, patient=False)).path,
        briefing="\n".join(_briefing(about, await toolrunner.activity(about.chat) or Activity())),
        attachments=call.take_files(),
        quoted=message.quoted,
    )
    tasks.add(call.log, work, str(call.message.seq), message_seq=call.message.seq)
    return [Event(asked_aside=AskedAside(message_seq=call.message.seq))]


def feature(agents: Agents, tasks: Tasks, toolrunner: ToolrunnerClient) -> Feature:
    return Feature(
        commands=[Command(("btw",), partial(_ask, agents, tasks, toolrunner), _HELP, "QUESTION")],
        handlings={WorkQueued.KIND_ASIDE: Handling(report=_report)},
    )
