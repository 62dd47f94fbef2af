"""A job's run: the task that it becomes, what it keeps for the next run, and what the owner sees of it."""

from gateway.common.errors import GatewayError
from gateway.orchestrator.agent.putting_aside import add_allowed
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.terms import SILENCE
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import shorten
from gateway.orchestrator.night.record import NightRecord
from gateway.orchestrator.night.reports import Reports
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.job import Job
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.tasks.store import Task
from gateway.orchestrator.tasks.tasks import Tasks
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult

_RESULT_CHARS = 1500


class JobRuns:
    def __init__(
        self, chats: Chats, jobs: Jobs, tasks: Tasks, toolrunner: ToolrunnerClient, reports: Reports
    ) -> None:
        self._chats, self._jobs, self._tasks = chats, jobs, tasks
        self._toolrunner, self._reports = toolrunner, reports

    def start(self, job: Job, key: str, briefing: str = "", *, is_trial: bool = False) -> Task:
        briefing = briefing or f"[Your last run of this job ended: {job.result}]" * bool(job.result)
        work = WorkQueued(kind=WorkQueued.KIND_JOB, text=job.task, agent=job.agent, workdir=job.workdir)
        work.MergeFrom(WorkQueued(briefing=briefing, origin=job.id, allowed=job.allowance))
        work.repeats, work.is_trial = job.repeats or is_trial, is_trial
        return self._tasks.add(self._chats.get(job.chat).log, work, key)

    def is_in_hand(self, job: Job) -> bool:
        """Whether a run of it waits or has begun."""
        works = (task.work for task in self._tasks.unfinished(job.chat))
        return any((work.kind, work.origin) == (WorkQueued.KIND_JOB, job.id) for work in works)

    async def report(self, run: AgentRun, ended: Event) -> list[Event]:
        answer, work = ended.turn_ended.answer, run.turn.work
        is_silent = answer.strip("*`. \n") == SILENCE
        if (job := self._jobs.get(work.origin)) and job.task == work.text:
            self._keep_allowed(run, job)
            if job.kind == "task" and answer and not is_silent:
                self._jobs.update(job, result=shorten(answer, _RESULT_CHARS))
        record = NightRecord.of(run.log, run.turn.night_id)
        has_failed = any(_has_failed(each.result, is_silent) for each in record.calls.values())
        if not answer or record.reports or has_failed or await self._has_changed(run, record):
            events = await self._reports.of_a_job(run, ended)
            for question in (each for each in events if each.approval_asked.job_id):
                question.display.markdown += "\n\n" + run.settings.say(texts.STAYS_WITH_JOB)
            return events
        ended.display.files.extend(record.files_sent)
        ended.display.markdown = "\n\n".join([ended.display.markdown, *record.notices])
        if is_silent:
            ended.turn_ended.answer = ""
            ended.display.markdown = run.settings.say(texts.TRIAL_WAS_SILENT) if work.is_trial else ""
            if not (record.files_sent or work.is_trial):
                ended.ClearField("display")
        return [ended]

    def _keep_allowed(self, run: AgentRun, job: Job) -> None:
        """What the owner allowed when this turn's calls were put aside holds for later runs."""
        allowed, asked = job.allowance, {}
        for event in run.log.read_work(run.turn.night_id):
            if event.approval_asked.job_id:
                asked[event.seq] = event.approval_asked
            elif event.HasField(
                "turn_ended"
            ):  # An earlier turn has kept its own, which may be revoked by now.
                allowed = job.allowance
            elif question := asked.get(event.approval_answered.asked_seq):
                add_allowed(allowed, question, event.approval_answered.choice)
        if allowed != job.allowance:
            self._jobs.update(job, allowed=allowed.SerializeToString())

    async def _has_changed(self, run: AgentRun, record: NightRecord) -> bool:
        try:
            changes = (
                await self._toolrunner.changes(run.changes_request(brief=True)) if record.calls else None
            )
        except GatewayError:
            return True
        return bool(changes and changes.groups)


def _has_failed(result: ToolResult, is_silent: bool) -> bool:
    """Exit code 1 is how grep, diff and test say no, so it does not break a job's silence."""
    return result.outcome != ToolResult.OUTCOME_OK and not (is_silent and result.exit_code == 1)
