"""Plugs nights into the orchestrator."""

from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.night.check.pursuit import Pursuit
from gateway.orchestrator.night.checked_modes import CheckedNightMode, GoalMode
from gateway.orchestrator.night.commands import after_undo, commands
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import WorkQueued


def feature(
    settings: Settings, agents: Agents, toolrunner: ToolrunnerClient, blobs: Blobs, pursuit: Pursuit
) -> Feature:
    return Feature(
        commands=commands(agents, toolrunner),
        modes={
            WorkQueued.KIND_NIGHT: CheckedNightMode(settings, toolrunner, blobs, pursuit),
            WorkQueued.KIND_GOAL: GoalMode(settings, toolrunner, blobs, pursuit),
        },
        after_undo=[after_undo],
    )
