"""Builds the orchestrator's parts, gives each what it uses, and plugs the features in."""

import sqlite3
from collections.abc import Callable, Coroutine
from functools import partial

from gateway.common.service import Service
from gateway.orchestrator import background_commands, direct_calls, open_ports, side_questions
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.guided.adapter import adapter_for
from gateway.orchestrator.agent.handling import Handlings
from gateway.orchestrator.agent.memory import Memory
from gateway.orchestrator.agent.prompt_start import prompt_start
from gateway.orchestrator.agent.replies import Replies
from gateway.orchestrator.agent.requests import Requests
from gateway.orchestrator.agent.runner import Runner
from gateway.orchestrator.agent.tool import LocalTool
from gateway.orchestrator.agent.tools import delegation, question, recall, todo, undo
from gateway.orchestrator.agent.wording import Wording
from gateway.orchestrator.alerts import elsewhere
from gateway.orchestrator.alerts.inbox import Inbox
from gateway.orchestrator.alerts.referrals import Referrals
from gateway.orchestrator.alerts.teller import Teller
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chat import Chat
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands import (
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
from gateway.orchestrator.night.orders import Orders
from gateway.orchestrator.night.reports import Reports
from gateway.orchestrator.schedule import feature as schedule
from gateway.orchestrator.schedule.job_runs import JobRuns
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.sign_in.command import web_command
from gateway.orchestrator.tasks import commands as task_commands
from gateway.orchestrator.tasks.erasure import Erasure
from gateway.orchestrator.tasks.store import TaskStore
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.ways import feature as ways
from gateway.v1.orchestrator_pb2 import Status


class Wiring:
    """Only `main` sees this whole."""

    def __init__(self, service: Service, database: sqlite3.Connection, toolrunner: ToolrunnerClient) -> None:
        self.service, self.toolrunner = service, toolrunner
        self.store = EventStore(database)
        self.settings = Settings(
            service, self.store.setting("zone"), partial(self.store.save_setting, "zone")
        )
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
        self.handlings: Handlings = {}
        self.in_status: list[Callable[[str], list[str]]] = []
        requests = Requests(self.models, adapter_for)
        self.replies = Replies(
            requests, partial(prompt_start, requests, toolrunner, self.memory, self.tools), self.blobs
        )
        self.calls = CallRunner(toolrunner, self.tools, self.blobs, requests.server)
        self.wording = Wording(requests, toolrunner, self.blobs, self.calls)
        self.runner = Runner(self.replies, self.calls, self.wording, self.handlings)
        self.turns = Turns(self.settings, self.agents, self.handlings, self.runner, toolrunner)
        self.chats = Chats(self.store, self.load_chat)
        self.tasks = Tasks(self.settings, self.chats, TaskStore(database), self.store)
        self.store.listeners.append(self.tasks.notice)
        inbox = Inbox(self.settings, database, self.blobs, service.state_dir)
        self.alerts = Teller(self.settings, database, inbox, self.store, self.chats, self.tasks, self.blobs)
        referrals = Referrals(self.settings, self.chats, lambda: self.alerts.home)
        self.store.listeners.append(referrals.notice)
        self.background.append(referrals.serve)
        self.erasure = Erasure(self.settings, self.chats, self.store, self.tasks, self.jobs.delete_all_of)
        self.background.append(self.erasure.serve)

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
            self.settings,
            self.agents,
            self.chats,
            self.models,
            self.replies,
            self.blobs,
            self.store,
            store,
            self.erasure,
            self.toolrunner,
        )

    def features(self, forge_parts: Forge) -> list[Feature]:
        """In the order of `/help`, and of the tools in the prompt."""
        agents, toolrunner, tasks = self.agents, self.toolrunner, self.tasks
        reports = Reports(
            toolrunner, self.blobs, Pursuit(toolrunner, self.blobs, self.calls, self.replies.requests)
        )
        runs = JobRuns(self.chats, self.jobs, tasks, toolrunner, reports)
        return [
            Feature(
                [
                    *conversation.commands(toolrunner),
                    resume.command(self.store, toolrunner),
                    *elsewhere.commands(self.chats, self.service.spawn),
                ]
            ),
            direct_calls.feature(toolrunner),
            side_questions.feature(agents, tasks, toolrunner),
            background_commands.feature(self.settings, self.chats, toolrunner),
            open_ports.feature(self.settings, toolrunner),
            Feature(checkpoints.commands(toolrunner, self.blobs, self.undo_hooks)),
            Feature(after_undo=[undo_buttons.after_undo]),
            Feature(
                tools=[*delegation.tools(self.runner), *question.TOOLS, *todo.TOOLS, *undo.tools(toolrunner)]
            ),
            Feature(tools=recall.tools(self.memory, self.store.history)),
            night.feature(Orders(self.settings, agents, tasks, toolrunner), reports),
            task_commands.feature(self.settings, self.chats, tasks, toolrunner, self.blobs),
            schedule.feature(self.settings, agents, self.chats, self.jobs, toolrunner, runs, self.blobs),
            Feature([*record.commands(agents, toolrunner), *notes.commands(self.memory)]),
            Feature(status.commands(agents, self.models, toolrunner, self.commands, self.in_status)),
            Feature(background=[self.alerts.serve]),
            forge.feature(forge_parts),
            ways.feature(self.replies, self.calls, toolrunner),
            Feature([web_command(self.forge_database)]),
        ]

    def plug_in(self, feature: Feature) -> None:
        self.commands += feature.commands
        self.tools += feature.tools
        self.handlings.update(feature.handlings)
        self.in_status += feature.in_status
        self.agents.sources += feature.agents
        self.runner.responders += feature.responders
        self.runner.usual = feature.usual_responder or self.runner.usual
        self.agents.chosen_in = feature.chosen_agent or self.agents.chosen_in
        self.undo_hooks += feature.after_undo
        self.turns.after_stop += feature.after_stop
        self.turns.after_calls += feature.after_calls
        self.background += feature.background

    async def status_of(self, log: ChatLog | None) -> Status:
        found = await status.status_of(self.settings, self.models, self.toolrunner, log, self.in_status)
        found.help_markdown = status.help_markdown(self.settings, self.commands)
        found.timezone = str(self.settings.config.zone)
        found.everyday_help_markdown = status.everyday_help_markdown(self.settings, self.commands)
        return found
