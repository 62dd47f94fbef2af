"""What a slash command is, and what its handler is given."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Protocol

from gateway.common.errors import GatewayError
from gateway.common.language import Text, inline_code
from gateway.common.people import Person
from gateway.common.vk_typing import as_typed
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Event, File


class Stop(Protocol):
    async def __call__(self, *, background: bool = False) -> None:
        """End the chat's turn and, with `background`, its background processes too."""


@dataclass(frozen=True)
class Invocation:
    settings: Settings
    log: ChatLog
    message: Event
    argument: str
    """The text after the command's name, trimmed."""
    stop: Stop
    taken: list[File] = field(default_factory=list)

    def take_files(self) -> list[File]:
        """The files sent with the command. The owner is told of any that no handler takes."""
        self.taken[:] = self.message.message_received.attachments
        return self.taken

    @property
    def state(self) -> ChatState:
        return self.log.state

    @property
    def person(self) -> Person:
        return self.log.person(self.settings.config)

    @property
    def agent(self) -> str:
        """The agent that the chat is talking to; empty for the default."""
        return self.message.message_received.agent

    def say(self, text: Text, /, **values: object) -> str:
        return self.settings.say(text, **values)

    def as_shell(self, command: str) -> str:
        """As the owner typed it, before their app altered it."""
        return as_typed(command, is_shell=True) if self.log.channel().alters_typing else command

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
