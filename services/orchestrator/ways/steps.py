"""The first way: the model goes on with its tools, as it would have in the folder itself."""

from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing
from dataclasses import dataclass

from gateway.common.tool_names import EDITING_TOOLS, READING_TOOLS, SHELL
from gateway.orchestrator.agent.call_runner import ThreadTools
from gateway.orchestrator.agent.loop import WARN_AT_REPEATS, run_loop
from gateway.orchestrator.agent.nudges import has_failed, nudge
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import ToolResult

_MAX_REPLIES = 6
_MAX_FAILURES = 2
_IN_A_DRAFT = {*READING_TOOLS, *EDITING_TOOLS, SHELL}
_NOT_RUN = (ToolResult.OUTCOME_DEFERRED, ToolResult.OUTCOME_DENIED)


@dataclass
class _Party:
    """The loop's model and its owner, who has nothing to add."""

    bench: Bench
    attempt: Attempt
    replies: int = 0

    async def reply(self) -> AsyncIterator[Event]:
        self.replies += 1
        if self.replies == 1:
            yield Event(model_replied=self.bench.first_reply)
            return
        async for event in self.bench.replies.ask(self.bench.run):
            yield event

    async def news(self) -> Sequence[Event]:
        return []

    async def objection(self) -> Sequence[Event]:
        return [event] if self.has_steps_left() and (event := nudge(self.bench.run.thread)) else []

    def has_steps_left(self) -> bool:
        failures = sum(has_failed(each.result) for each in self.attempt.steps)
        failures += sum(bool(each.model_replied.fault) for each in self.attempt.events)
        return self.replies < _MAX_REPLIES and failures < _MAX_FAILURES

    def tolerates(self, repeats: int) -> bool:
        return repeats < WARN_AT_REPEATS


async def _work(bench: Bench, attempt: Attempt) -> None:
    run, party = bench.run, _Party(bench, attempt)
    async with aclosing(run_loop(run.thread, party, ThreadTools(run, bench.calls), party)) as batches:
        async for events in batches:
            for event in events:
                if event.HasField("turn_ended"):
                    attempt.words = event.turn_ended.answer
                    return
                event.seq = run.log.state.last_seq + len(attempt.events) + 1
                run.thread.apply(event)
                attempt.events.append(event)
                names = {each.name for each in event.model_replied.tool_calls}
                if names - _IN_A_DRAFT or event.tool_finished.result.outcome in _NOT_RUN:
                    attempt.is_beyond = True
                    return


WAY = Way("steps", _work)
