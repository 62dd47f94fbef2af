"""What a slash command is, and what its handler is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gateway.common.errors import GatewayError
from gateway.common.language import Text, inline_code
from gateway.orchestrator.commands import texts
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.log.state import ChatState
from gateway.v1.events_pb2 import Event

if TYPE_CHECKING:
    from gateway.orchestrator.chat import Chat


@dataclass(frozen=True)
class Invocation:
    chat: "Chat"
    message: Event
    argument: str
    """The text after the command's name, trimmed."""

    @property
    def hub(self) -> Hub:
        return self.chat.hub

    @property
    def state(self) -> ChatState:
        return self.chat.log.state

    @property
    def agent(self) -> str:
        """The agent that the chat is talking to; empty for the default."""
        return self.message.message_received.agent

    def say(self, text: Text, /, **values: object) -> str:
        return self.hub.say(text, **values)

    def misuse(self, usage: str) -> GatewayError:
        return GatewayError(self.say(texts.USAGE, usage=inline_code(usage)))


@dataclass(frozen=True)
class Command:
    names: tuple[str, ...]
    """Without the slash; the first is the one shown."""
    handler: Callable[[Invocation], Awaitable[list[Event]]]
    """Returns the reply and the effects, to be stored as one; a `GatewayError` becomes the reply.

    A crash before they are stored runs it again, so anything else that it does must be safe to repeat.
    """
    help: Text | None = None
    """With none, `/help` leaves the command out."""
    arguments: str = ""
