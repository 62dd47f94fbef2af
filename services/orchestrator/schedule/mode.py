"""A job's run: what it is told, what it keeps for the next one, and what the owner sees of it."""

import re

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.orchestrator import texts as common_texts
from gateway.orchestrator.agent.approvals import always_permissions
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import one_line, shorten
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Approval, ChatState, Turn
from gateway.orchestrator.night.mode import NightMode
from gateway.orchestrator.night.record import NightRecord
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.jobs import Job, Jobs
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import ApprovalAnswered, Event, WorkQueued
from gateway.v1.toolrunner_pb2 import GetChangesRequest, ToolResult

_RESULT_CHARS = 1500
_SILENCE = re.compile(r"[\W_]*(?:nothing(?: to (?:report|say))?|silent|no_reply|ничего)[\W_]*", re.IGNORECASE)
_SCHEDULING_TOOLS = ("schedule", "watch", "jobs")


def work_of(job: Job, briefing: str) -> WorkQueued:
    work = WorkQueued(kind=WorkQueued.KIND_JOB, text=job.task, agent=job.agent, workdir=job.workdir)
    work.MergeFrom(WorkQueued(briefing=briefing, origin=job.id, allowed=job.allowance))
    return work


def is_in_hand(state: ChatState, job: Job) -> bool:
    """Whether a run of it waits or has begun."""
    works = [*(each.work_queued for each in state.inbox.values()), *([state.turn.work] if state.turn else [])]
    return any((work.kind, work.origin) == (WorkQueued.KIND_JOB, job.id) for work in works)


class JobMode(NightMode):
    stands_alone = True
    acknowledgements = (common_texts.TOLD_TO_NIGHT, common_texts.AFTER_JOB)
    rules = (
        "[This is a scheduled job, and the owner is away. A call that needs approval is put aside: go on without it. "
        "Your answer is sent to them. If they wanted to hear only of something that has not happened, answer NOTHING.]"
    )

    def __init__(self, settings: Settings, toolrunner: ToolrunnerClient, blobs: Blobs, jobs: Jobs) -> None:
        super().__init__(settings, toolrunner, blobs)
        self._jobs = jobs

    def not_started(self, work: WorkQueued, cause: str) -> str:
        """The owner has not just asked for anything, so the message names the job."""
        task = escape_markdown(one_line(work.text, 100))
        return self._settings.say(common_texts.JOB_NOT_STARTED, task=task, cause=cause)

    def put_aside(self, run: AgentRun, asking: Event) -> tuple[ToolResult, list[Event]]:
        asked, job = asking.approval_asked, self._jobs.get(run.turn.work.origin)
        if job and job.repeats and not asked.request.full_access and asked.call.name not in _SCHEDULING_TOOLS:
            asked.job_id = job.id
        return super().put_aside(run, asking)

    def answered_late(self, run: AgentRun) -> Approval | None:
        approval = super().answered_late(run)
        if approval and approval.allowed:
            self._keep(approval, run.turn)
        return approval

    def _keep(self, approval: Approval, turn: Turn) -> None:
        """Safe to repeat: the answer stays in the log until its call has run."""
        asked = approval.asked.approval_asked
        if not (job := self._jobs.get(asked.job_id)) or job.task != turn.work.text:
            return
        allowed = job.allowance
        if approval.choice == ApprovalAnswered.CHOICE_ALWAYS:
            allowed.permissions.extend(
                [each for each in always_permissions(asked) if each not in allowed.permissions]
            )
        elif asked.request.fingerprint not in allowed.fingerprints:
            allowed.fingerprints.append(asked.request.fingerprint)
        self._jobs.update(job, allowed=allowed.SerializeToString())
        turn.work.allowed.MergeFrom(allowed)  # For the rest of this run.

    async def tell_end(self, log: ChatLog, turn: Turn, ended: Event) -> list[Event]:
        answer, job = ended.turn_ended.answer, self._jobs.get(turn.work.origin)
        is_silent = bool(_SILENCE.fullmatch(answer))
        if job and job.kind == "task" and answer and not is_silent:
            self._jobs.update(job, result=shorten(answer, _RESULT_CHARS))
        record = NightRecord.of(log, turn.night_id)
        has_failed = any(_has_failed(each.result, is_silent) for each in record.calls.values())
        if not answer or record.reports or has_failed or await self._has_changed(log, turn, record):
            events = await super().tell_end(log, turn, ended)
            for question in (each for each in events if each.approval_asked.job_id):
                question.display.markdown += "\n\n" + self._settings.say(texts.STAYS_WITH_JOB)
            return events
        ended.display.files.extend(record.files_sent)
        if is_silent:
            ended.turn_ended.answer = ended.display.markdown = ""
            if not record.files_sent:
                ended.ClearField("display")
        return [ended]

    async def _has_changed(self, log: ChatLog, turn: Turn, record: NightRecord) -> bool:
        request = GetChangesRequest(chat=log.chat, checkpoint_id=turn.night_id, brief=True)
        try:
            changes = await self._toolrunner.changes(request) if record.calls else None
        except GatewayError:
            return True
        return bool(changes and changes.groups)


def _has_failed(result: ToolResult, is_silent: bool) -> bool:
    """Exit code 1 is how grep, diff and test say no, so it does not break a job's silence."""
    return result.outcome != ToolResult.OUTCOME_OK and not (is_silent and result.exit_code == 1)
