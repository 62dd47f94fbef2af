"""A turn that nobody watches."""

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.orchestrator import texts
from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.agent.mode import Budget, TurnMode
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import CANCELLED, denied
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Approval, ChatState, Turn, new_turn_id
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.night.morning_report import morning_report
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Display, Event, ToolFinished, TurnStarted
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_PUT_ASIDE = 20

_PUT_ASIDE = (
    "Not run: it needs the owner's approval, and the owner is away. It was put aside for them. "
    "Do not retry it or work round it; go on with what you can do without it."
)


class NightMode(TurnMode):
    unattended = True
    rules = (
        "[The owner is away and cannot answer. Work until the task is done. A call that needs approval is put aside: "
        "go on without it. End with an honest summary.]"
    )
    command = "/night "
    acknowledgements: tuple[Text, Text] = (texts.TOLD_TO_NIGHT, texts.AFTER_NIGHT)

    def __init__(self, settings: Settings, toolrunner: ToolrunnerClient, blobs: Blobs) -> None:
        self._settings = settings
        self._toolrunner = toolrunner
        self._blobs = blobs

    def budget(self, config: Config) -> Budget:
        return Budget(config.night.max_steps, "night.max_steps", config.night.hours * 3600)

    def begin(self, started: Event) -> None:
        super().begin(started)
        started.turn_started.night_id = started.turn_id

    def resume(self, state: ChatState) -> Event | None:
        if not (approval := state.resumable):
            return None
        night, seq = state.nights[approval.night_id], approval.answered_seq
        started = TurnStarted(source_seq=seq, workdir=night.turn_started.workdir, night_id=approval.night_id)
        return Event(turn_id=new_turn_id(seq), thread=night.thread, agent=night.agent, turn_started=started)

    def put_aside(self, run: AgentRun, asking: Event) -> tuple[ToolResult, list[Event]]:
        asked = asking.approval_asked
        result = ToolResult(outcome=ToolResult.OUTCOME_DEFERRED, content=_PUT_ASIDE)
        asked.deferred, asked.night_id = True, run.turn.night_id
        waiting = run.log.state.waiting_approvals
        twins = [each for each in waiting if each.asked.approval_asked.request == asked.request]
        if any(each.night_id == asked.night_id for each in twins):
            return result, []
        if sum(each.night_id == asked.night_id for each in waiting) >= MAX_PUT_ASIDE:
            return denied("Not run: too many calls already wait for the owner."), []
        # A daily job asks afresh under each report, rather than piling up one question.
        return result, [*withdraw(run.settings, twins), asking]

    def answered_late(self, run: AgentRun) -> Approval | None:
        return next(iter(_answered(run.log.state, run.turn)), None)

    def replied(self, run: AgentRun, event: Event) -> None:
        """A reply to "How is it going?" is shown at once, and does not end the night."""
        reply = event.model_replied
        if run.thread.is_interrupted and not reply.tool_calls and not reply.fault:
            reply.fault = "aside"
            # A subagent's caller hears the same message, maybe hours later, when the owner is asleep.
            is_answered = run.turn.aside_seq > run.thread.heard_seq
            event.display.kind = Display.KIND_NOTICE if is_answered else Display.KIND_ANSWER
            event.display.markdown = restore(reply.content)

    def loose_ends(self, state: ChatState, turn: Turn) -> list[Event]:
        answered = _answered(state, turn)
        # An allowed call may have begun, so the report must show it.
        begun = (each.asked.approval_asked.call for each in answered if each.allowed)
        cancelled = (ToolFinished(call=call, result=CANCELLED, late=True) for call in begun)
        withdrawn = withdraw(self._settings, (each for each in answered if not each.allowed))
        return [*(Event(turn_id=turn.id, tool_finished=each) for each in cancelled), *withdrawn]

    async def tell_end(self, log: ChatLog, turn: Turn, ended: Event) -> list[Event]:
        return await morning_report(self._settings, self._toolrunner, self._blobs, log, turn, ended)


def _answered(state: ChatState, turn: Turn) -> list[Approval]:
    return [each for each in state.approvals.values() if each.choice and each.night_id == turn.night_id]
