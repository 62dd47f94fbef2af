"""What a feature adds to the turns of one kind of work."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from gateway.orchestrator.agent.run import AgentRun
from gateway.v1.events_pb2 import Event, TurnEnded, WorkQueued


class Check(Protocol):
    """Decides, in the model's place, whether the work is done."""

    async def news(self, run: AgentRun) -> Sequence[Event]:
        """Asked before each reply, once the task is delivered. A `turn_ended` event ends the work."""

    async def objection(self, run: AgentRun) -> Sequence[Event]:
        """Asked when the model has answered. A prompt sends it back to work; nothing lets it end."""

    async def when_stuck(self, run: AgentRun) -> Sequence[Event]:
        """Asked when the model loops or gives no answer. Events that start it afresh; nothing lets it end."""

    async def wind_up(self, run: AgentRun, ending: TurnEnded) -> None:
        """The last work on the files, however the turn ends. No budget limits it."""


@dataclass(frozen=True)
class Handling:
    check: Check | None = None
    report: Callable[[AgentRun, Event], Awaitable[list[Event]]] | None = None
    """Given the turn's last event, whose display has the answer or the reason. Returns it, and any that follow."""
    script: Callable[[AgentRun], AsyncIterator[Event]] | None = None
    """Replies in the model's place."""


Handlings = dict[WorkQueued.Kind.ValueType, Handling]
