"""Builds the orchestrator's parts, gives each what it uses, and plugs the features in."""

import sqlite3
from collections.abc import Callable, Coroutine
from functools import partial

from gateway.common.service import Service
from gateway.orchestrator import background_commands, open_ports, side_questions
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.guided.adapter import adapter_for
from gateway.orchestrator.agent.memory import Memory
from gateway.orchestrator.agent.mode import Modes
from gateway.orchestrator.agent.prompt_start import prompt_start
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.requests import Requests
from gateway.orchestrator.agent.runner import Runner
from gateway.orchestrator.agent.tool import LocalTool
from gateway.orchestrator.agent.tools import delegation, question, recall, todo, undo
from gateway.orchestrator.agent.wording import Wording
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chat import Chat
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands import (
    answers,
    checkpoints,
    conversation,
    notes,
    record,
    resume,
    status,
    undo_buttons,
)
from gateway.orchestrator.chat.commands.command import Command
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.chat.turns import Turns
from gateway.orchestrator.forge import feature as forge
from gateway.orchestrator.forge.parts import Forge
from gateway.orchestrator.forge.store import ForgeStore, open_forge_database
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.model.models import Models
from gateway.orchestrator.night import feature as night
from gateway.orchestrator.night.check.pursuit import Pursuit
from gateway.orchestrator.schedule import feature as schedule
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.sign_in.command import web_command
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.orchestrator_pb2 import Status


class Wiring:
    """Only `main` sees this whole."""

    def __init__(self, service: Service, database: sqlite3.Connection, toolrunner: ToolrunnerClient) -> None:
        self.service, self.toolrunner = service, toolrunner
        self.settings = Settings(service)
        self.store = EventStore(database)
        self.forge_database = open_forge_database(service.state_dir / "forge.db")
        self.jobs = Jobs(database)
        self.models = Models(self.store)
        self.agents = Agents(service.config)
        self.blobs = Blobs(service.state_dir / "files")
        self.memory = Memory(service.state_dir / "memory")
        self.commands: list[Command] = []
        self.tools: list[LocalTool] = []
        self.undo_hooks: list[checkpoints.UndoHook] = []
        self.background: list[Callable[[], Coroutine[None, None, None]]] = []
        self.modes = Modes()
        requests = Requests(lambda: self.models.server(service.config), adapter_for)
        self.replies = Replies(
            requests, partial(prompt_start, toolrunner, self.memory, self.tools), self.blobs
        )
        self.calls = CallRunner(toolrunner, self.tools, self.blobs, requests.server)
        self.wording = Wording(requests, toolrunner, self.blobs, self.calls)
        self.runner = Runner(self.replies, self.calls, self.wording, self.modes)
        self.turns = Turns(self.settings, self.agents, self.modes, self.runner, toolrunner)
        self.chats = Chats(self.store, self.load_chat)

    def load_chat(self, name: str) -> Chat:
        return Chat(
            name,
            self.store,
            self.settings,
            self.agents,
            self.turns,
            self.commands,
            self.service.exit_if_failed,
        )

    def open_forge(self) -> Forge:
        store = ForgeStore(self.forge_database)
        return Forge(
            self.settings, self.agents, self.chats, self.models, self.replies, self.blobs, self.store, store
        )

    def nights(self) -> Feature:
        pursuit = Pursuit(self.toolrunner, self.blobs, self.calls, self.replies.requests)
        return night.feature(self.settings, self.agents, self.toolrunner, self.blobs, pursuit)

    def features(self, forge_parts: Forge) -> list[Feature]:
        """In the order of `/help`, and of the tools in the prompt."""
        agents, toolrunner = self.agents, self.toolrunner
        return [
            Feature(
                [
                    *conversation.commands(toolrunner),
                    resume.command(self.store, toolrunner),
                    *answers.COMMANDS,
                ]
            ),
            side_questions.feature(self.settings, agents, self.chats, toolrunner),
            background_commands.feature(self.settings, self.chats, toolrunner),
            open_ports.feature(self.settings, toolrunner),
            Feature(checkpoints.commands(toolrunner, self.blobs, self.undo_hooks)),
            Feature(after_undo=[undo_buttons.after_undo]),
            Feature(
                tools=[*delegation.tools(self.runner), *question.TOOLS, *todo.TOOLS, *undo.tools(toolrunner)]
            ),
            Feature(tools=recall.tools(self.memory, self.store.history)),
            self.nights(),
            schedule.feature(self.settings, agents, self.chats, self.jobs, toolrunner, self.blobs),
            Feature([*record.commands(agents, toolrunner), *notes.commands(self.memory)]),
            Feature(status.commands(agents, self.models, toolrunner, self.commands)),
            forge.feature(forge_parts),
            Feature([web_command(self.forge_database)]),
        ]

    def plug_in(self, feature: Feature) -> None:
        self.commands += feature.commands
        self.tools += feature.tools
        self.modes.update(feature.modes)
        self.agents.sources += feature.agents
        self.runner.responders += feature.responders
        self.agents.chosen_in = feature.chosen_agent or self.agents.chosen_in
        self.undo_hooks += feature.after_undo
        self.turns.after_stop += feature.after_stop
        self.turns.after_calls += feature.after_calls
        self.background += feature.background

    async def status_of(self, log: ChatLog | None) -> Status:
        found = await status.status_of(self.settings, self.models, self.toolrunner, log)
        found.help_markdown = status.help_markdown(self.settings, self.commands)
        return found
