"""Drives the loop for one agent, and stores the events that come back from it."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing

from gateway.orchestrator import texts
from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.call_runner import CallRunner, ThreadTools
from gateway.orchestrator.agent.compaction import tokens_in
from gateway.orchestrator.agent.handling import Handling, Handlings
from gateway.orchestrator.agent.loop import run_loop
from gateway.orchestrator.agent.owner_messages import OwnerMessages
from gateway.orchestrator.agent.replies import Replies, Responder, ThreadModel
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.wording import Wording
from gateway.v1.events_pb2 import Compacted, Event, ModelReplied, TurnEnded

_STUCK = (TurnEnded.REASON_LOOPING, TurnEnded.REASON_NO_ANSWER)


class Runner:
    def __init__(self, replies: Replies, calls: CallRunner, wording: Wording, handlings: Handlings) -> None:
        self._replies = replies
        self._calls = calls
        self._wording = wording
        self._handlings = handlings
        self.responders: list[Callable[[Agent], Responder | None]] = []
        """Each may name something to reply for an agent in the model's place."""
        self.usual = Responder(replies.ask, takes_nudges=True)

    async def open_thread(self, run: AgentRun, *first: Event, parent: str = "") -> None:
        """Start the run's thread with `first`, unless an earlier turn or a run before a restart did."""
        thread = run.log.state.threads.get(run.thread_id)
        if not thread or thread.start.agent_created_ms != run.agent.created_ms:
            start = await self._replies.prompt_start(run)
            start.parent_thread = parent
            _store(run, [Event(thread_started=start), *first])
        elif run.thread.start.revision != run.agent.revision:
            _store(run, [Event(compacted=Compacted(start=await self._replies.prompt_start(run)))])

    async def work(self, run: AgentRun) -> TurnEnded:
        """Store the loop's events until it ends. The ending is the caller's to record."""
        handling = self._handlings.get(run.turn.kind, Handling())
        responder = Responder(handling.script, needs_model=False) if handling.script else self._responder(run)
        model = ThreadModel(run, responder)
        tools = ThreadTools(run, self._calls)
        owner = OwnerMessages(run, handling.check, self._wording, self._calls, responder)
        while True:
            async with aclosing(run_loop(run.thread, model, tools, owner)) as steps:
                while not (events := await anext(steps))[-1].HasField("turn_ended"):
                    _store(run, events)
            ending = events[-1].turn_ended
            check = handling.check if ending.reason in _STUCK else None
            if not check or not (events := await check.when_stuck(run)):
                return ending
            _store(run, events)

    def _responder(self, run: AgentRun) -> Responder:
        offered = next(filter(None, (offer(run.agent) for offer in self.responders)), None)
        if offered and not run.person.is_owner:  # A workflow acts by itself, where no role can limit it.
            return Responder(_owners_only, needs_model=False)
        return offered or self.usual

    async def compact(self, run: AgentRun) -> str:
        """Summarise the thread at the owner's request, and say how that went."""
        before, said = tokens_in(run.thread), run.settings.say(texts.NOT_COMPACTED)
        async for event in (await self._replies.compactor(run)).on_request():
            _store(run, [event])
            if event.HasField("compacted"):
                said = run.settings.say(texts.COMPACTED, before=before, after=tokens_in(run.thread))
        return said


async def _owners_only(run: AgentRun) -> AsyncIterator[Event]:
    yield Event(model_replied=ModelReplied(content=run.settings.say(texts.OWNERS_ONLY)))


def _store(run: AgentRun, events: Sequence[Event]) -> None:
    run.log.append(*run.stamped(*events))
