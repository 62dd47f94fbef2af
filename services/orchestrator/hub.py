"""Everything that the orchestrator's chats share."""

import sqlite3
from typing import TYPE_CHECKING

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.common.service import Service
from gateway.orchestrator.agents import Agents
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.memory import Memory
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.model.server import ModelServer
from gateway.orchestrator.night.jobs import Jobs
from gateway.orchestrator.toolrunner_client import ToolrunnerClient

if TYPE_CHECKING:
    from gateway.orchestrator.commands.command import Command
    from gateway.orchestrator.tools.tool import LocalTool


class Hub:
    def __init__(self, service: Service, database: sqlite3.Connection, toolrunner: ToolrunnerClient) -> None:
        self.service = service
        self.toolrunner = toolrunner
        self.store = EventStore(database)
        self.jobs = Jobs(database)
        self.models = Models(self.store)
        self.agents = Agents(service.config)
        self.blobs = Blobs(service.state_dir / "files")
        self.memory = Memory(service.state_dir / "memory")
        self.commands: list[Command] = []
        self.tools: list[LocalTool] = []

    @property
    def config(self) -> Config:
        return self.service.config

    @property
    def model(self) -> ModelServer:
        return self.models.server(self.config)

    def say(self, text: Text, /, **values: object) -> str:
        """A text in the owner's language."""
        return text(self.config.language, **values)
