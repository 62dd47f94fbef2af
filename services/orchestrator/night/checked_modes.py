"""Turns that work until a check passes: a night, and a goal by day."""

from collections.abc import Sequence

from gateway.common.config import Config
from gateway.orchestrator.agent.mode import Budget, TurnMode
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Turn
from gateway.orchestrator.night.check.pursuit import Pursuit
from gateway.orchestrator.night.mode import NightMode
from gateway.orchestrator.night.morning_report import morning_report
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, TurnEnded


class _Checked(TurnMode):
    def __init__(
        self, settings: Settings, toolrunner: ToolrunnerClient, blobs: Blobs, pursuit: Pursuit
    ) -> None:
        self._settings = settings
        self._toolrunner = toolrunner
        self._blobs = blobs
        self._pursuit = pursuit

    async def news(self, run: AgentRun) -> Sequence[Event]:
        return await self._pursuit.news(run)

    async def objection(self, run: AgentRun) -> Sequence[Event]:
        return await self._pursuit.objection(run)

    async def when_stuck(self, run: AgentRun) -> Sequence[Event]:
        return await self._pursuit.when_stuck(run)

    async def wind_up(self, run: AgentRun, ending: TurnEnded) -> None:
        await self._pursuit.wind_up(run, ending)

    async def tell_end(self, log: ChatLog, turn: Turn, ended: Event) -> list[Event]:
        return await morning_report(self._settings, self._toolrunner, self._blobs, log, turn, ended)


class CheckedNightMode(_Checked, NightMode):
    pass


class GoalMode(_Checked):
    command = "/goal "

    def budget(self, config: Config) -> Budget:
        """No limit of time, most of which may be spent waiting for the owner."""
        return Budget(config.night.max_steps, "night.max_steps")

    def begin(self, started: Event) -> None:
        started.turn_started.addressed = True  # `/goal #lead` must not change whom the chat talks to.
