"""Decides what follows a check: the end, more work, or a new attempt."""

from collections.abc import Sequence

import structlog

from gateway.common.errors import GatewayError
from gateway.orchestrator.agent.adapter import NATIVE, Adapter
from gateway.orchestrator.agent.call_runner import CallRunner
from gateway.orchestrator.agent.requests import Requests
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import notice
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.briefs import brief, note
from gateway.orchestrator.night.check.course import UNFINISHED, Course
from gateway.orchestrator.night.check.futility import futility
from gateway.orchestrator.night.check.runs import Runs
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import AttemptStarted, Event, TurnEnded

log = structlog.get_logger()

_TIMES_SENT_BACK = 3
_TEMPERATURES = (0.7, 1.0, 0.9)


class Pursuit:
    """The `Check` of a night and of a goal."""

    def __init__(
        self, toolrunner: ToolrunnerClient, blobs: Blobs, calls: CallRunner, requests: Requests
    ) -> None:
        self._toolrunner = toolrunner
        self._blobs = blobs
        self._calls = calls
        self._requests = requests

    async def news(self, run: AgentRun) -> Sequence[Event]:
        runs = self._runs(run)
        course = runs.course
        if course.order.check or course.command == course.order.project_check:
            await runs.check_start()
        if not course.command or not course.start or run.thread.is_interrupted:
            return []
        if course.is_opening and course.latest:
            return await self._brief(run, course)
        if course.is_mending and await self._is_check_due(run, course):
            await runs.check_work()
        if not course.is_untold or not course.latest or not _has_steps_left(run):
            return []
        if course.is_met:
            if (await self._adapter(run)).habits.steps_between_checks:
                return [Event(turn_ended=TurnEnded(reason=TurnEnded.REASON_ANSWERED))]
            return await self._brief(run, course)
        return await self._after_failure(runs) or [
            Event(turn_ended=TurnEnded(reason=TurnEnded.REASON_LOOPING))
        ]

    async def objection(self, run: AgentRun) -> Sequence[Event]:
        if run.is_delegated:
            return []
        runs = self._runs(run)
        if runs.course.attempt.is_rewrite and _has_steps_left(run):
            return await self._begin_again(runs)  # It wrote nothing new, so there is nothing to check.
        await runs.check_work()
        if not _has_steps_left(run):
            return []
        if runs.course.command and not runs.course.is_met:
            return await self._after_failure(runs)
        return _unfinished(run, runs.course)

    async def when_stuck(self, run: AgentRun) -> Sequence[Event]:
        if run.is_delegated or not _has_steps_left(run):
            return []
        runs = self._runs(run)
        await runs.check_work()
        return await self._begin_again(runs) if runs.course.command and not runs.course.is_met else []

    async def wind_up(self, run: AgentRun, ending: TurnEnded) -> None:
        runs, is_stopped = self._runs(run), ending.reason == TurnEnded.REASON_STOPPED
        if not runs.course.command and not runs.course.start:
            return
        try:
            if not is_stopped:
                await runs.check_work()
            elif runs.course.changed:
                await runs.put_work_back()
            if runs.course.is_worse and not runs.course.is_met:
                await runs.go_back(and_check=not is_stopped)
        except GatewayError as error:  # The report must still come, and it says what was not checked.
            log.warning("the last check failed to run", cause=str(error))

    async def check_again(self, run: AgentRun, merges: int) -> bool:
        """After the owner's changes were merged into the draft. Returns whether there is a check."""
        runs = self._runs(run)
        if has_check := bool(runs.course.command and runs.course.start):
            await runs.check_merged(merges)
        return has_check

    def _runs(self, run: AgentRun) -> Runs:
        return Runs(self._toolrunner, self._blobs, run, Course.of(run.log, run.turn))

    async def _adapter(self, run: AgentRun) -> Adapter:
        return self._requests.adapter_for(run.config, await self._requests.info(run))

    async def _is_check_due(self, run: AgentRun, course: Course) -> bool:
        has_tried = course.is_edited or course.has_tried
        if course.attempt.is_rewrite or not (has_tried or course.steps_since_check):
            return has_tried
        steps = (await self._adapter(run)).habits.steps_between_checks
        return steps is not None and (has_tried or course.steps_since_check >= steps)

    async def _brief(self, run: AgentRun, course: Course) -> list[Event]:
        return await brief(self._calls, run, course, NATIVE if course.is_met else await self._adapter(run))

    async def _after_failure(self, runs: Runs) -> list[Event]:
        course, attempt, habits = runs.course, runs.course.attempt, (await self._adapter(runs.run)).habits
        has_stalled = attempt.misses >= (1 if attempt.is_rewrite else habits.misses_in_an_attempt) or (
            course.is_worse and not habits.learns_from_mistakes
        )
        if has_stalled or attempt.was_taken_back:
            return await self._begin_again(runs)
        return await self._brief(runs.run, course)

    async def _begin_again(self, runs: Runs) -> list[Event]:
        """Start a new attempt. Returns no event if one would be useless."""
        run, course = runs.run, runs.course
        if futility(course, run.log.state, run.config):
            return []
        # Work that gained nothing may be half of a solution, so the next attempt may build on it, once.
        habits = (await self._adapter(run)).habits
        is_clutter = (
            len(course.fruitless_attempts) % 2 == 0
            or course.attempt.is_rewrite
            or not habits.learns_from_mistakes
        )
        has_moved = course.latest is not course.best and any(each.changes for each in course.attempts[-2:])
        if course.is_worse or (is_clutter and has_moved):
            await runs.go_back()
        number = len(course.attempts) + 1
        event = notice(run.settings.say(texts.NEW_ATTEMPT, number=number))
        event.attempt_started.CopyFrom(
            AttemptStarted(
                number=number,
                forget_from_seq=run.log.state.nights.get(run.turn.night_id, run.turn.started).seq,
                temperature=_TEMPERATURES[(number - 2) % len(_TEMPERATURES)],
            )
        )
        return [event]


def _has_steps_left(run: AgentRun) -> bool:
    return run.turn.steps < run.config.night.max_steps


def _unfinished(run: AgentRun, course: Course) -> list[Event]:
    """Sends the model back for what its own list leaves open."""
    state = run.log.state
    if course.sent_back >= _TIMES_SENT_BACK or state.waiting_approvals:
        return []
    if todos := [item.task for item in state.todos if item.status in ("pending", "in_progress")]:
        return note(
            UNFINISHED, f"[Still open on your list: {'; '.join(todos[:5])}. Do it, or mark it failed.]"
        )
    return []
