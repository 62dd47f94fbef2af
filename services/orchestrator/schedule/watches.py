"""Runs a watch's command with no model, and tells the chat what has changed."""

import difflib
import json
import time

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.common.tool_names import SHELL
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.policy import build_policy
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import failure, notice, one_line, shorten
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.job import Job
from gateway.orchestrator.schedule.job_runs import JobRuns
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.times import format_time
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.toolrunner_pb2 import RunToolRequest, RunToolResponse, ToolResult

COMMAND_SECONDS = 60
BURST = 5
"""A watch may send this many messages in a row. It earns one back every `REFILL_SECONDS`."""
REFILL_SECONDS = 1800
_CHANGE_CHARS = 1500


def reading_of(result: ToolResult) -> str:
    """What is compared between two runs: the output, then a line for the exit status."""
    status = f"exit {result.exit_code}" if result.HasField("exit_code") else f"timeout {COMMAND_SECONDS}s"
    return "\n".join(filter(None, [result.content, f"[{status}]"]))


def change_between(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]
    changed = [f"{line[0]} {shorten(line[1:], 300)}" for line in lines if not line.startswith("@@")]
    # Each side keeps its share, or many removed lines would hide what came in their place.
    sides = ("\n".join(line for line in changed if line[0] == sign) for sign in "-+")
    return "\n".join(shorten(side, _CHANGE_CHARS // 2) for side in sides if side)


def next_message_at(calm_at: float) -> float:
    return calm_at - (BURST - 1) * REFILL_SECONDS


class Watches:
    def __init__(
        self,
        settings: Settings,
        agents: Agents,
        chats: Chats,
        jobs: Jobs,
        toolrunner: ToolrunnerClient,
        runs: JobRuns,
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._chats = chats
        self._jobs, self._runs = jobs, runs
        self._toolrunner = toolrunner

    async def run_command(self, job: Job, call_id: str) -> RunToolResponse:
        """Judged anew each time, so a rule added later holds. Approval is used only if it is needed."""
        lineage, allowed = [self._agents.named(job.agent)], job.allowance
        person = self._chats.get(job.chat).log.person(self._settings.config)
        request = RunToolRequest(
            call_id=call_id,
            chat=f"watch:{job.chat}",  # Out of reach of the chat's /stop and /reset.
            for_chat=job.chat,
            tool=SHELL,
            arguments_json=json.dumps({"command": job.command, "timeout": COMMAND_SECONDS}),
            workdir=job.workdir,
            policy=build_policy(self._settings.config, person, lineage, allowed.for_command, unattended=True),
            routine=True,
        )
        response = await self._toolrunner.run_tool(request)
        if response.ask.fingerprint in allowed.fingerprints:
            request.approved_fingerprint = response.ask.fingerprint
            response = await self._toolrunner.run_tool(request)
        return response

    async def check(self, job: Job) -> None:
        if not job.untold:
            await self._look(job)
        if (current := self._jobs.get(job.id)) and not current.paused:
            if current.untold:
                await self._tell(current)
            runs = current.runs + bool(current.untold)
            self._jobs.plan_next(current, self._settings.config.zone, untold="", runs=runs)

    async def _look(self, job: Job) -> None:
        try:
            response = await self.run_command(job, f"watch {job.id}")
        except GatewayError as error:
            self._pause(job, str(error))
            return
        result, now = response.result, time.time()
        if result.outcome in (ToolResult.OUTCOME_INTERRUPTED, ToolResult.OUTCOME_CANCELLED):
            return
        if result.outcome != ToolResult.OUTCOME_OK:
            self._pause(job, escape_markdown(response.ask.reason or result.content))
            return
        reading, calm_at = reading_of(result), min(job.calm_at, now + BURST * REFILL_SECONDS)
        if calm_at < job.calm_at:  # The clock has gone back.
            self._jobs.update(job, calm_at=calm_at)
        if not job.result:
            self._jobs.update(job, result=reading)
        elif reading != job.result and next_message_at(calm_at) <= now and not self._is_being_handled(job):
            # Stored before it is told, so that a crash neither loses the change nor tells it twice.
            change = change_between(job.result, reading)
            self._jobs.update(job, result=reading, untold=change, calm_at=max(calm_at, now) + REFILL_SECONDS)

    def _is_being_handled(self, job: Job) -> bool:
        return bool(job.task) and self._runs.is_in_hand(job)

    async def _tell(self, job: Job) -> None:
        chat, key, say = self._chats.get(job.chat), job.run_key, self._settings.say
        briefing = (
            f"[Watch {job.id} saw this change in the output of: {one_line(job.command, 200)}]\n{job.untold}"
        )
        if job.task:
            self._runs.start(job, key, briefing)
            return
        said = [say(texts.WATCH_CHANGED, number=job.id, command=inline_code(one_line(job.command, 100)))]
        if (until := next_message_at(job.calm_at)) > time.time():
            said.append(say(texts.WATCH_DAMPED, time=format_time(until, self._settings.config.zone)))
        event = notice(" ".join(said), verbatim=job.untold)
        event.note_left.content = briefing
        chat.log.append_once(key, event)

    def _pause(self, job: Job, cause: str) -> None:
        if self._jobs.get(job.id):
            command = inline_code(one_line(job.command, 100))
            said = self._settings.say(texts.WATCH_PAUSED, number=job.id, command=command, cause=cause)
            self._chats.get(job.chat).log.append_once(job.run_key, failure(said))
            self._jobs.update(job, paused=True, runs=job.runs + 1)
