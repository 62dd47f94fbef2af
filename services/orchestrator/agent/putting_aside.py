"""Calls that need approval while nobody is there to give it."""

from gateway.orchestrator.agent.approvals import always_permissions, withdraw
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.terms import Asked
from gateway.orchestrator.agent.tool import CANCELLED, denied
from gateway.orchestrator.log.state import Approval, ChatState, new_turn_id
from gateway.v1.events_pb2 import Allowance, ApprovalAnswered, ApprovalAsked, Event, ToolFinished, TurnStarted
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_PUT_ASIDE = 20

_PUT_ASIDE = (
    "Not run: it needs the owner's approval, and the owner is away. It was put aside for them. "
    "Do not retry it or work round it; go on with what you can do without it."
)
_SCHEDULING_TOOLS = ("schedule", "watch", "jobs", "night")


def put_aside(run: AgentRun, asking: Event) -> tuple[ToolResult, list[Event]] | None:
    """The call's result, and events to store. None if the owner is to be asked now."""
    if run.terms.asked is Asked.NOW:
        return None
    if run.terms.asked is Asked.NEVER:
        return denied("Not run: it needs approval, which a side question cannot ask for. Say so."), []
    asked, result = asking.approval_asked, ToolResult(outcome=ToolResult.OUTCOME_DEFERRED, content=_PUT_ASIDE)
    asked.deferred, asked.night_id = True, run.turn.night_id
    if run.turn.work.repeats and not asked.request.full_access and asked.call.name not in _SCHEDULING_TOOLS:
        asked.job_id = run.turn.work.origin
    waiting = [each for each in run.log.state.waiting_approvals if each.night_id == asked.night_id]
    if any(each.asked.approval_asked.request == asked.request for each in waiting):
        return result, []
    if len(waiting) >= MAX_PUT_ASIDE:
        return denied("Not run: too many calls already wait for the owner."), []
    return result, [asking]


def resumption(state: ChatState) -> Event | None:
    """The start of a turn that takes up earlier work, now that a call of it is answered."""
    if not (approval := state.resumable):
        return None
    night, seq = state.nights[approval.night_id], approval.answered_seq
    started = TurnStarted(source_seq=seq, workdir=night.turn_started.workdir, night_id=approval.night_id)
    return Event(turn_id=new_turn_id(seq), thread=night.thread, agent=night.agent, turn_started=started)


def answered_late(run: AgentRun) -> Approval | None:
    """What the owner allows for a job also holds for the rest of its run."""
    approval = next(iter(_answered(run)), None)
    if approval and approval.asked.approval_asked.job_id:
        add_allowed(run.turn.work.allowed, approval.asked.approval_asked, approval.choice)
    return approval


def add_allowed(allowed: Allowance, asked: ApprovalAsked, choice: ApprovalAnswered.Choice.ValueType) -> None:
    if choice == ApprovalAnswered.CHOICE_ALWAYS:
        allowed.permissions.extend(
            [each for each in always_permissions(asked) if each not in allowed.permissions]
        )
    elif choice == ApprovalAnswered.CHOICE_ALLOW and asked.request.fingerprint not in allowed.fingerprints:
        allowed.fingerprints.append(asked.request.fingerprint)


def abandoned(run: AgentRun) -> list[Event]:
    """Closes the answered calls of a turn that is stopped or fails."""
    answered = _answered(run)
    # An allowed call may have begun, so the report must show it.
    begun = (each.asked.approval_asked.call for each in answered if each.allowed)
    cancelled = (ToolFinished(call=call, result=CANCELLED, late=True) for call in begun)
    withdrawn = withdraw(run.settings, (each for each in answered if not each.allowed))
    return [*(Event(turn_id=run.turn.id, tool_finished=each) for each in cancelled), *withdrawn]


def _answered(run: AgentRun) -> list[Approval]:
    own = (each for each in run.log.state.approvals.values() if each.night_id == run.turn.night_id)
    return [each for each in own if each.choice and each.is_put_aside]
