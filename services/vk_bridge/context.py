"""What the workers of all chats share."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import grpc

from gateway.common.config import Config
from gateway.vk_bridge.base.store import Store
from gateway.vk_bridge.outbox import Outbox
from gateway.vk_bridge.vk.api import Api


@dataclass(frozen=True)
class Context:
    config: Config
    api: Api
    store: Store
    outbox: Outbox
    orchestrator: grpc.aio.Channel
    file_channel: grpc.Channel
    """To the orchestrator too, for `transfer`."""
    downloads: Path
    """For attachments on their way to the orchestrator. Emptied at each start."""


class Room(NamedTuple):
    """One chat of the orchestrator. In a group the owners share one, and everybody else has their own."""

    peer: int
    member: int = 0

    def __str__(self) -> str:
        return f"{self.peer}/{self.member}" if self.member else str(self.peer)

    @property
    def chat(self) -> str:
        return f"vk:{self}"
