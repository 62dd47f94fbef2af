"""Takes a reply that would change files or compute an answer, and tries the request in several ways instead.

Nothing is stored but each attempt's record until the end, so after a restart the comparison simply begins again.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace

from gateway.common.errors import GatewayError
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.owner_messages import steering
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.run import AgentRun, Trial
from gateway.orchestrator.agent.tool_mode import compares
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.log.thread import QUESTION, TALK
from gateway.orchestrator.model.errors import ContextOverflowError
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.ways import command, need, program, steps, whole_file
from gateway.orchestrator.ways.agreement import Choice, choose
from gateway.orchestrator.ways.attempt import Attempt, Bench, Way
from gateway.orchestrator.ways.brief import brief
from gateway.orchestrator.ways.conclusion import conclusion
from gateway.orchestrator.ways.fenced import needs_retry
from gateway.orchestrator.ways.probe import Probe
from gateway.v1.events_pb2 import Event, ModelReplied, Tried

# A command is the cheapest. But the first way often works a value out with the same wrong pipeline.
_FOR_FILES = (command, whole_file, program, program, whole_file, command, program)
_FOR_VALUES = (program, command, program, command, program)
_CLEAN_UP_SECONDS = 5


async def reply(
    replies: Replies, calls: CallRunner, toolrunner: ToolrunnerClient, run: AgentRun
) -> AsyncIterator[Event]:
    async for event in replies.ask(run):
        comparison = _Comparison(run, replies, calls, toolrunner, event.model_replied)
        if not (
            event.HasField("model_replied") and await comparison.is_due() and await comparison.carry_out()
        ):
            yield event


@dataclass
class _Comparison:
    run: AgentRun
    replies: Replies
    calls: CallRunner
    toolrunner: ToolrunnerClient
    first_reply: ModelReplied
    attempts: list[Attempt] = field(default_factory=list)
    _drafts: list[str] = field(default_factory=list)
    _brief: str = ""

    @property
    def _purpose(self) -> str:
        return self.first_reply.purpose or self.run.thread.purpose

    async def is_due(self) -> bool:
        run = self.run
        if not compares(run.config, await self.replies.requests.info(run)) or not need.is_possible(run):
            return False
        if not await need.acts_or_computes(self.calls, run, self.first_reply):
            return False
        activity = await self.toolrunner.activity(run.room)
        return not (
            activity and activity.background
        )  # An attempt could not reach what the chat left running.

    async def carry_out(self) -> bool:
        """False if the work cannot be done in a draft, so that the reply must take its usual course."""
        run, kept = self.run, ""
        is_question = self._purpose in (QUESTION, TALK)
        deadline = time.monotonic() + run.config.compare_seconds
        choice: Choice | None = None
        probe = Probe(self._try)
        try:
            for way in self._ways():
                if (attempt := await self._try(way)).is_beyond and way is steps.WAY:
                    return False
                if any(steering(run.agents, run.turn, run.log.state.inbox.values())):
                    return True  # The request has changed. The loop gives the model the new message.
                self.attempts.append(attempt)
                choice = choose(self.attempts, self._brief, is_question=is_question)
                if choice and not choice.is_sure:
                    await probe.examine(self.attempts)
                    choice = choose(self.attempts, self._brief, is_question=is_question)
                if (choice and choice.is_sure) or (self.attempts[1:] and time.monotonic() > deadline):
                    break
            events = conclusion(run, choice, self.attempts, self._purpose)
            earlier, kept = (
                run.log.state.offer,
                choice.attempt.draft if choice and choice.attempt.changes else "",
            )
            run.log.append(*run.stamped(*events))
            if kept and earlier:  # One offer waits at a time, since each holds a copy of the folder.
                await self.toolrunner.discard_draft(earlier.compared.draft)
            return True
        finally:
            with suppress(GatewayError, TimeoutError):
                async with asyncio.timeout(_CLEAN_UP_SECONDS):
                    for each in (each for each in self._drafts if each != kept):
                        await self.toolrunner.discard_draft(each)

    def _ways(self) -> Iterator[Way]:
        yield steps.WAY
        first = self.attempts[0]
        is_value = not first.changes and (bool(first.output) or self._purpose in (QUESTION, TALK))
        for way in (each.WAY for each in (_FOR_VALUES if is_value else _FOR_FILES)):
            if way.fits(self.attempts):
                yield way
                if needs_retry(self.attempts):
                    yield way

    async def _try(self, way: Way) -> Attempt:
        attempt = Attempt(way.name, f"{self.run.turn.id}-{len(self._drafts)}")
        run = replace(self.run, trial=Trial(attempt.draft, deepcopy(self.run.thread)))
        bench = Bench(run, self.replies, self.calls, self.first_reply, self._briefly, self.attempts)
        self._drafts.append(attempt.draft)
        await self.toolrunner.cancel(run.room, background=True)  # These two, in case of a restart.
        await self.toolrunner.discard_draft(run.draft)
        if (await self.toolrunner.open_draft(run.draft, run.workdir, quick=True)).in_place:
            attempt.is_beyond = True
            return attempt
        try:
            with suppress(ContextOverflowError):
                await way.work(bench, attempt)
        finally:
            await self.toolrunner.cancel(run.room, background=True)
        attempt.changes = await self.toolrunner.changes(run.changes_request(), seconds=None)
        if not attempt.changes:
            await self.toolrunner.discard_draft(run.draft)
        if not (attempt.is_beyond and way is steps.WAY):
            self._record(attempt)
        return attempt

    async def _briefly(self) -> str:
        self._brief = self._brief or await brief(self.calls, self.run)
        return self._brief

    def _record(self, attempt: Attempt) -> None:
        lines = [f"{each.call.summary}: {one_line(each.result.content, 200)}" for each in attempt.steps]
        trace = "\n".join(f"[TRY] {attempt.way}: {each}" for each in lines or [one_line(attempt.words, 200)])
        self.run.log.append(
            *self.run.stamped(Event(tried=Tried(way=attempt.way, events=attempt.events), trace=trace))
        )
