"""The ways in which turns differ. `TurnMode` itself is the ordinary turn, with the owner at hand."""

from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.orchestrator import texts
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Approval, ChatState, Turn, job_thread
from gateway.v1.events_pb2 import Event, TurnEnded, WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult


@dataclass(frozen=True)
class Budget:
    steps: int
    steps_key: str
    """The config key that sets `steps`."""
    seconds: float | None = None


class TurnMode:
    unattended = False
    stands_alone = False
    """It has a thread of its own, hears no message, and cannot be told to go on."""
    rules = ""
    """Told to the model with the task."""
    command = ""
    """What the owner types before "continue" to go on in this mode."""
    acknowledgements: tuple[Text, Text] = (texts.TOLD_TO_TURN, texts.AFTER_TURN)
    """For a message sent meanwhile: one that joins the turn, and one that must wait."""
    script: Callable[[AgentRun], AsyncIterator[Event]] | None = None
    """Replies in the model's place."""

    def budget(self, config: Config) -> Budget:
        return Budget(config.max_steps, "max_steps")

    def begin(self, started: Event) -> None:
        """Add to the event that starts a turn."""
        if self.stands_alone:  # Such a thread is dropped when its work is over.
            started.turn_started.night_id, started.thread = started.turn_id, job_thread(started.turn_id)

    def resume(self, state: ChatState) -> Event | None:
        """The start of a turn that takes up this mode's earlier work, ahead of the inbox."""
        return None

    def not_started(self, work: WorkQueued, cause: str) -> str:
        """What the owner is told when the turn cannot begin."""
        return cause

    def put_aside(self, run: AgentRun, asking: Event) -> tuple[ToolResult, list[Event]] | None:
        """What an `ask` does in place of waiting for the owner: the call's result, and events to store."""
        return None

    def answered_late(self, run: AgentRun) -> Approval | None:
        """A call that was put aside, and that the owner has since answered."""
        return None

    def replied(self, run: AgentRun, event: Event) -> None:
        """Add to a reply before it is stored."""

    async def objection(self, run: AgentRun) -> Sequence[Event]:
        """Asked when the model has answered. A prompt sends it back to work; nothing lets it end."""
        return []

    async def news(self, run: AgentRun) -> Sequence[Event]:
        """Asked before each reply, once the task is delivered. A `turn_ended` event ends the work."""
        return []

    async def when_stuck(self, run: AgentRun) -> Sequence[Event]:
        """Asked when the model loops or gives no answer. Events that start it afresh; nothing lets it end."""
        return []

    async def wind_up(self, run: AgentRun, ending: TurnEnded) -> None:
        """The last work on the files, however the turn ends. No budget limits it."""

    def loose_ends(self, state: ChatState, turn: Turn) -> list[Event]:
        """What else to close when the turn is stopped or fails."""
        return []

    async def tell_end(self, log: ChatLog, turn: Turn, ended: Event) -> list[Event]:
        """`ended`, whose display has the answer or the reason, and any events to store after it."""
        return [ended]


class Modes(dict[WorkQueued.Kind.ValueType, TurnMode]):
    """By the kind of work. Any other kind gets the ordinary mode."""

    def __missing__(self, kind: WorkQueued.Kind.ValueType) -> TurnMode:
        return TurnMode()
