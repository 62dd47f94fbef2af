"""The loop's `Owner`: what the model has yet to hear, and the turn's limits."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.handling import Check
from gateway.orchestrator.agent.nudges import nudge
from gateway.orchestrator.agent.putting_aside import answered_late
from gateway.orchestrator.agent.replies import Responder
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.terms import terms_of
from gateway.orchestrator.agent.wording import Wording
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.log.state import MAIN, Approval, Turn
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.v1.events_pb2 import Event, Prompted, WorkQueued

_OVERTAKEN = (
    WorkQueued.KIND_JOB,
    WorkQueued.KIND_COMPACT,
    WorkQueued.KIND_WOKEN,
    WorkQueued.KIND_WATCH,
    WorkQueued.KIND_CALL,
)


def steering(agents: Agents, turn: Turn, waiting: Iterable[Event]) -> Iterator[Event]:
    """The waiting messages that join the running turn, rather than getting their own."""
    for event in waiting:
        if event.work_queued.kind in _OVERTAKEN:
            continue
        if not _steers(agents, turn, event):
            return  # Order is kept: nothing overtakes a message that waits for its own turn.
        yield event


def _steers(agents: Agents, turn: Turn, event: Event) -> bool:
    message, started = event.message_received, turn.started.turn_started
    terms = terms_of(turn.kind)
    if not event.HasField("message_received") or terms.stands_alone:
        return False
    addressed = agents.split_address(message.text)[0]
    if not addressed and started.addressed:
        return event.seq > turn.started.seq
    if not addressed and terms.unattended and event.seq > started.source_seq:
        return True
    agent = agents.find(addressed or message.agent or MAIN)
    return agent is not None and agent.name == turn.started.agent


@dataclass(frozen=True)
class OwnerMessages:
    run: AgentRun
    check: Check | None
    wording: Wording
    calls: CallRunner
    responder: Responder

    def has_steps_left(self) -> bool:
        return self.run.turn.steps < self.run.terms.steps(self.run.config)

    def tolerates(self, repeats: int) -> bool:
        limit = self.run.config.max_repeats
        return not limit or repeats < max(limit, 2)

    async def objection(self) -> Sequence[Event]:
        run = self.run
        if (
            run.config.nudges
            and self.responder.takes_nudges
            and self.has_steps_left()
            and not run.turn.compared
            and (event := nudge(run.thread))
        ):
            return [event]
        return await self.check.objection(run) if self.check else []

    async def news(self) -> Sequence[Event]:
        run = self.run
        joining = steering(run.agents, run.turn, run.log.state.inbox.values())
        if run.is_delegated:  # The messages stay in the inbox, for the turn's own agent.
            return next(
                ([_overheard(run.agents, each)] for each in joining if each.seq > run.thread.heard_seq), []
            )
        if not run.turn.undelivered and self.check and (events := await self.check.news(run)):
            return events
        if not run.turn.undelivered and (approval := answered_late(run)):
            return await self._late_result(approval)
        if event := run.turn.undelivered or next(joining, None):
            return await self.wording.deliver(run, event, needs_model=self.responder.needs_model)
        return []

    async def _late_result(self, approval: Approval) -> Sequence[Event]:
        run, asked = self.run, approval.asked.approval_asked
        # The call keeps the limits of the agent that made it.
        lineage = tuple(run.agents.find(name) or replace(run.agent, read_only=True) for name in asked.lineage)
        events = await self.calls.run_late(replace(run, lineage=lineage), asked.call)
        told = f"[The owner has answered the call that was put aside: {neutralise(asked.call.summary)}]"
        content = f"{told}\n{events[-1].tool_finished.result.content}\n[Go on with the task.]"
        return [*events, Event(prompted=Prompted(content=content, note="late"))]


def _overheard(agents: Agents, event: Event) -> Event:
    text = shorten(agents.split_address(event.message_received.text)[1], 4000)
    return Event(prompted=Prompted(content=f"[The owner adds]\n{neutralise(text)}", source_seq=event.seq))
