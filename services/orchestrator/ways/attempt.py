"""One try at a request, and what a way is given to make it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from gateway.common.tool_names import SHELL
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.nudges import has_failed
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.run import AgentRun
from gateway.v1.events_pb2 import Event, ModelReplied, ToolFinished
from gateway.v1.toolrunner_pb2 import Changes, ToolResult

_NO_OUTPUT = "[Exit code 0.]"


@dataclass
class Attempt:
    way: str
    draft: str
    events: list[Event] = field(default_factory=list)
    """What was said, called and returned."""
    words: str = ""
    """The model's own answer, if the way has one."""
    code: str = ""
    """What it wrote in a fence, if the way does so."""
    changes: Changes | None = None
    behaviour: str | None = None
    """What the program that it changed does now. Empty if a run of it showed nothing."""
    is_beyond: bool = False
    """It was stopped, since it would have acted outside its draft."""

    @property
    def steps(self) -> list[ToolFinished]:
        return [each.tool_finished for each in self.events if each.HasField("tool_finished")]

    @property
    def has_failed(self) -> bool:
        last = self.steps[-1:]
        return self.is_beyond or any(
            has_failed(each.result) or each.result.outcome != ToolResult.OUTCOME_OK for each in last
        )

    @property
    def output(self) -> str:
        """What its last call printed, if that was a command."""
        printed = [each.result.content for each in self.steps[-1:] if each.call.name == SHELL]
        return "" if self.has_failed or printed == [_NO_OUTPUT] else "".join(printed).rstrip()


@dataclass(frozen=True)
class Bench:
    """All that a way needs."""

    run: AgentRun
    """Its calls go to the attempt's own draft."""
    replies: Replies
    calls: CallRunner
    first_reply: ModelReplied
    """The one that began the comparison."""
    brief: Callable[[], Awaitable[str]]
    earlier: Sequence[Attempt]


@dataclass(frozen=True)
class Way:
    name: str
    work: Callable[[Bench, Attempt], Awaitable[None]]
    """Fills in the attempt's events and words."""
    fits: Callable[[Sequence[Attempt]], bool] = lambda earlier: True
