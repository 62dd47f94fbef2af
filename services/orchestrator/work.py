"""Drives the loop for one agent: the turn's own, or one that it delegates to."""

from contextlib import aclosing

from gateway.orchestrator.briefing import Briefing
from gateway.orchestrator.loop import run_loop
from gateway.orchestrator.model.thread_model import ThreadModel
from gateway.orchestrator.prompt_start import prompt_start
from gateway.orchestrator.run import AgentRun
from gateway.orchestrator.tools.toolbox import Toolbox
from gateway.v1.events_pb2 import Compacted, Event, TurnEnded


async def open_thread(run: AgentRun, *first: Event, parent: str = "") -> None:
    """Start the run's thread with `first`, unless an earlier turn or a run before a restart did."""
    if run.thread_id not in run.log.state.threads:
        start = await prompt_start(run)
        start.parent_thread = parent
        run.append(Event(thread_started=start), *first)
    elif run.thread.start.revision != run.agent.revision:
        run.append(Event(compacted=Compacted(start=await prompt_start(run))))


async def work(run: AgentRun) -> TurnEnded:
    """Store the loop's events until it ends. The ending is the caller's to record."""
    async with aclosing(run_loop(run.thread, ThreadModel(run), Toolbox(run), Briefing(run))) as steps:
        while not (events := await anext(steps))[-1].HasField("turn_ended"):
            run.append(*events)
    return events[-1].turn_ended
