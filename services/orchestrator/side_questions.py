"""`/btw`. A chat runs one turn at a time, so a side question runs in a hidden chat, and only its answer comes back."""

from collections.abc import Iterator
from functools import partial

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown
from gateway.orchestrator import texts
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.mode import Budget, TurnMode
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import denied
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.history import SIDE_CHAT
from gateway.orchestrator.log.state import MAIN, Turn
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Allowance, AskedAside, Event, TurnEnded, WorkQueued
from gateway.v1.toolrunner_pb2 import Activity, ToolResult

MAX_WAITING = 5
_MINUTES = 15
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


class AsideMode(TurnMode):
    unattended = stands_alone = True
    rules = (
        "[That work goes on without you. Only answer this side question; you can read, but change nothing.]"
    )

    def __init__(self, settings: Settings, chats: Chats, toolrunner: ToolrunnerClient) -> None:
        self._settings = settings
        self._chats = chats
        self._toolrunner = toolrunner

    def budget(self, config: Config) -> Budget:
        return Budget(config.max_steps, "max_steps", _MINUTES * 60)

    def put_aside(self, run: AgentRun, asking: Event) -> tuple[ToolResult, list[Event]]:
        return denied("Not run: it needs approval, which a side question cannot ask for. Say so."), []

    async def tell_end(self, log: ChatLog, turn: Turn, ended: Event) -> list[Event]:
        await self._toolrunner.cancel(log.chat, background=True)
        asker, seq = self._chats.get(log.chat.removeprefix(SIDE_CHAT)).log, turn.work.origin
        answer = Event(agent=ended.agent, display=ended.display, settles=[seq])
        if ended.turn_ended.reason == TurnEnded.REASON_TIME_LIMIT:
            answer.display.markdown = self._settings.say(_TOO_SLOW, minutes=_MINUTES)
        if asker.state.has_work:  # Or it would pass for the end of that work.
            answer.display.markdown = (
                f"> {escape_markdown(one_line(turn.request, 100))}\n\n{answer.display.markdown}"
            )
        sent = (each.display.files for each in log.read(turn.started.seq))
        answer.display.files.extend(file for files in sent for file in files)
        asker.append_once(f"btw {seq}", answer)
        return [ended]


def _briefing(call: Invocation, activity: Activity) -> Iterator[str]:
    """The latest of the conversation, in brief: a CPU takes minutes to read the whole."""
    state = call.state
    if thread := state.threads.get(state.turn.started.thread if state.turn else state.own_thread):
        yield f"[The task in the main conversation: {one_line(thread.task, 400)}]"
        for message in (entry.message for entry in thread.entries[-_LATEST_ENTRIES:]):
            calls = (each["function"] for each in message.get("tool_calls", ()))
            said = " ".join([message["content"], *(f"{each['name']} {each['arguments']}" for each in calls)])
            yield f"[{message['role']}: {one_line(said, 300)}]"
    if state.turn:
        yield f"[Right now: {one_line(call.log.progress.text, 300)}]"
    for each in activity.background:
        yield f"[Running in the background: {one_line(each.command, 200)}]\n{each.tail[-400:]}"
    yield from (f"[A standing instruction: {pin}]" for pin in state.pins)


async def _ask(agents: Agents, chats: Chats, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    if not call.argument:
        raise call.misuse("/btw QUESTION")
    work = WorkQueued(
        kind=WorkQueued.KIND_ASIDE,
        text=call.argument,
        agent=agents.named(call.agent or MAIN).name,
        workdir=(await toolrunner.open_workdir(call.state.workdir, patient=False)).path,
        briefing="\n".join(_briefing(call, await toolrunner.activity(call.log.chat) or Activity())),
        origin=call.message.seq,
        allowed=Allowance(permissions=call.state.permissions),
    )
    side = chats.get(SIDE_CHAT + call.log.chat)
    if len(side.log.state.inbox) >= MAX_WAITING:
        raise GatewayError(call.say(_TOO_MANY))
    await side.queue(work, f"btw {call.message.seq}")
    return [Event(asked_aside=AskedAside(message_seq=call.message.seq))]


async def _stop_beside(settings: Settings, chats: Chats, chat: str) -> None:
    if chat.startswith(SIDE_CHAT) or not (side := chats.get(SIDE_CHAT + chat)).log.state.has_work:
        return
    await side.stop()
    for seq, waiting in list(side.log.state.inbox.items()):
        dropped, asked = (
            notice(settings.say(texts.ENDINGS[TurnEnded.REASON_STOPPED])),
            waiting.work_queued.origin,
        )
        dropped.settles.append(asked)
        chats.get(chat).log.append_once(f"btw {asked}", dropped)
        side.log.append(Event(settles=[seq]))


def feature(settings: Settings, agents: Agents, chats: Chats, toolrunner: ToolrunnerClient) -> Feature:
    return Feature(
        commands=[Command(("btw",), partial(_ask, agents, chats, toolrunner), _HELP, "QUESTION")],
        modes={WorkQueued.KIND_ASIDE: AsideMode(settings, chats, toolrunner)},
        after_stop=[partial(_stop_beside, settings, chats)],
    )
