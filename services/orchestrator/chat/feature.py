"""The hooks through which a feature plugs into the orchestrator. `wiring.py` connects them."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.agent.replies import Responder
from gateway.orchestrator.agent.tool import LocalTool
from gateway.orchestrator.chat.commands.checkpoints import UndoHook
from gateway.orchestrator.chat.commands.command import Command
from gateway.v1.events_pb2 import Event, WorkQueued


class Stopping(NamedTuple):
    is_reset: bool
    had_turn: bool


@dataclass(frozen=True)
class Feature:
    commands: Sequence[Command] = ()
    tools: Sequence[LocalTool] = ()
    handlings: Mapping[WorkQueued.Kind.ValueType, Handling] = field(default_factory=dict)
    agents: Sequence[Callable[[], Iterable[Agent]]] = ()
    """Asked for at each look-up. They cannot take a built-in or configured name."""
    responders: Sequence[Callable[[Agent], Responder | None]] = ()
    """The first that offers one replies for the agent in the model's place."""
    usual_responder: Responder | None = None
    """Replies where none is offered. It asks the model itself."""
    chosen_agent: Callable[[str], str] | None = None
    """The agent that a chat talks to when its channel names none; empty for the default."""
    after_undo: Sequence[UndoHook] = ()
    background: Sequence[Callable[[], Coroutine[None, None, None]]] = ()
    """Each runs for as long as the service does."""
    after_stop: Sequence[Callable[[str, Stopping], Awaitable[None]]] = ()
    """Given the name of a chat that the owner has stopped or reset."""
    in_status: Sequence[Callable[[str], list[str]]] = ()
    """Lines for a chat's `/status`."""
    after_calls: Sequence[Callable[[str], Awaitable[list[Event]]]] = ()
    """Given the name of a chat in which a watched turn has used tools. Their events follow its answer."""
