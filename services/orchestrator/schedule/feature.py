"""Plugs jobs, reminders and watches into the orchestrator."""

from functools import partial

from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.schedule.commands import ASKING_ABOUT_A_WATCH, commands
from gateway.orchestrator.schedule.job_runs import JobRuns
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.schedule.scheduler import run_scheduler
from gateway.orchestrator.schedule.tool import tools
from gateway.orchestrator.schedule.watches import Watches
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import WorkQueued


def feature(
    settings: Settings,
    agents: Agents,
    chats: Chats,
    jobs: Jobs,
    toolrunner: ToolrunnerClient,
    runs: JobRuns,
    blobs: Blobs,
) -> Feature:
    watches = Watches(settings, agents, chats, jobs, toolrunner, runs)
    return Feature(
        commands=commands(agents, jobs, watches, runs, toolrunner, blobs),
        tools=tools(jobs, watches),
        handlings={
            WorkQueued.KIND_JOB: Handling(report=runs.report),
            WorkQueued.KIND_WATCH: ASKING_ABOUT_A_WATCH,
        },
        background=[partial(run_scheduler, settings, jobs, chats, runs, watches.check)],
    )
