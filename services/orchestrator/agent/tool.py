"""A tool that the orchestrator runs itself, because it acts on the chat rather than on the machine."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from gateway.common.tool_schema import ToolParams
from gateway.orchestrator.agent.run import AgentRun
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import ApprovalRequest, ToolResult

CANCELLED = ToolResult(outcome=ToolResult.OUTCOME_CANCELLED, content="Stopped before it finished.")


@dataclass(frozen=True)
class LocalCall:
    id: str
    run: AgentRun
    in_toolrunner: Callable[[], Awaitable[ToolResult | ApprovalRequest]]
    """Runs the same call there, for a tool that adds to one of the toolrunner's."""
    effects: list[Event] = field(default_factory=list)
    """Stored together with the result, so that a crash cannot repeat them."""
    approved: str = ""
    """The fingerprint of the request that the owner allowed, if any."""


@dataclass(frozen=True)
class Confirmation:
    """What the owner must agree to before a call runs, whatever the rules say."""

    reason: str
    subject: str


@dataclass(frozen=True)
class LocalTool:
    """After a crash a call with no stored result runs again, so `act` must be safe to repeat."""

    name: str
    description: str | Callable[[AgentRun], str]
    params: type[ToolParams]
    act: Callable[[LocalCall, Any], Awaitable[ToolResult | ApprovalRequest | None]]
    """Takes an instance of `params`. With None, its effects are stored and it is called again."""
    is_available: Callable[[AgentRun], bool] = lambda run: True
    is_offered: Callable[[AgentRun], bool] = lambda run: True
    """Whether an available tool is worth its place in the prompt."""
    obeys_rules: bool = True
    confirm: Callable[[AgentRun, Any], Confirmation | None] | None = None

    def describe(self, run: AgentRun) -> str:
        return self.description if isinstance(self.description, str) else self.description(run)


def ok(content: str) -> ToolResult:
    return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content)


def failed(content: str) -> ToolResult:
    return ToolResult(outcome=ToolResult.OUTCOME_ERROR, content=content)


def denied(content: str) -> ToolResult:
    return ToolResult(outcome=ToolResult.OUTCOME_DENIED, content=content)
