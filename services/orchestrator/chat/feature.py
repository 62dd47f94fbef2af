"""The hooks through which a feature plugs into the orchestrator. `wiring.py` connects them."""

from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from gateway.orchestrator.agent.agents import Agent
from gateway.orchestrator.agent.mode import TurnMode
from gateway.orchestrator.agent.replies import Responder
from gateway.orchestrator.agent.tool import LocalTool
from gateway.orchestrator.chat.commands.checkpoints import UndoHook
from gateway.orchestrator.chat.commands.command import Command
from gateway.v1.events_pb2 import Event, WorkQueued


@dataclass(frozen=True)
class Feature:
    commands: Sequence[Command] = ()
    tools: Sequence[LocalTool] = ()
    modes: Mapping[WorkQueued.Kind.ValueType, TurnMode] = field(default_factory=dict)
    agents: Sequence[Callable[[], Iterable[Agent]]] = ()
    """Asked for at each look-up. They cannot take a built-in or configured name."""
    responders: Sequence[Callable[[Agent], Responder | None]] = ()
    """The first that offers one replies for the agent in the model's place."""
    chosen_agent: Callable[[str], str] | None = None
    """The agent that a chat talks to when its channel names none; empty for the default."""
    after_undo: Sequence[UndoHook] = ()
    background: Sequence[Callable[[], Coroutine[None, None, None]]] = ()
    """Each runs for as long as the service does."""
    after_stop: Sequence[Callable[[str], Awaitable[None]]] = ()
    """Given the name of a chat that the owner has stopped or reset."""
    after_calls: Sequence[Callable[[str], Awaitable[list[Event]]]] = ()
    """Given the name of a chat in which a watched turn has used tools. Their events follow its answer."""
