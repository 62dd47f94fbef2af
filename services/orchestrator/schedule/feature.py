"""Plugs jobs, reminders and watches into the orchestrator."""

from functools import partial

from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.schedule.commands import WatchMode, commands
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.schedule.mode import JobMode
from gateway.orchestrator.schedule.scheduler import run_scheduler
from gateway.orchestrator.schedule.tool import tools
from gateway.orchestrator.schedule.watches import Watches
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import WorkQueued


def feature(
    settings: Settings, agents: Agents, chats: Chats, jobs: Jobs, toolrunner: ToolrunnerClient, blobs: Blobs
) -> Feature:
    watches = Watches(settings, agents, chats, jobs, toolrunner)
    return Feature(
        commands=commands(agents, jobs, watches, toolrunner),
        tools=tools(jobs, watches),
        modes={
            WorkQueued.KIND_JOB: JobMode(settings, toolrunner, blobs, jobs),
            WorkQueued.KIND_WATCH: WatchMode(settings),
        },
        background=[partial(run_scheduler, settings, jobs, chats, watches.check)],
    )
