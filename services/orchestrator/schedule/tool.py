"""The model's tools for jobs. Small models get them right when each does one thing and takes plain strings."""

import hashlib
import time
from dataclasses import replace
from functools import partial
from typing import Literal

from pydantic import AliasChoices, Field

from gateway.common.rules import policy_action
from gateway.common.tool_schema import BadArgumentsError, ToolParams
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import Confirmation, LocalCall, LocalTool, ok
from gateway.orchestrator.displays import notice
from gateway.orchestrator.night import texts as night_texts
from gateway.orchestrator.night.tool import may_leave_work
from gateway.orchestrator.schedule import planner, texts
from gateway.orchestrator.schedule.job import Job, Kind
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.schedule.watches import Watches
from gateway.orchestrator.times import format_period, format_time, name_time, read_timing
from gateway.v1.events_pb2 import Allowance
from gateway.v1.toolrunner_pb2 import ACTION_DENY, ApprovalRequest, ToolResult


class ScheduleParams(ToolParams):
    task: str = Field(min_length=1, max_length=planner.MAX_TEXT_CHARS)
    when: str = Field(description="cron (0 8 * * 1-5), YYYY-MM-DD HH:MM, or +30m")


class RemindParams(ToolParams):
    when: str = Field(description="20m, 18:30", validation_alias=AliasChoices("when", "time", "in", "delay"))
    text: str = Field(min_length=1, validation_alias=AliasChoices("text", "message", "task"))


class WatchParams(ToolParams):
    command: str = Field(min_length=1)
    every: str = Field(description="5m", validation_alias=AliasChoices("every", "interval", "when"))
    on_change: str = Field("", description="A task for you, if telling is not enough")


class JobsParams(ToolParams):
    do: Literal["list", "cancel", "pause", "resume", "change"] = Field(
        validation_alias=AliasChoices("do", "action", "operation")
    )
    id: int = 0
    when: str = ""
    text: str = Field("", validation_alias=AliasChoices("text", "task"))


def _timed(run: AgentRun, job: Job, when: str) -> Job:
    # Counted from the owner's message, so that the time they confirm is the time that is stored.
    asked_at = run.turn.asked_ms / 1000
    timing = read_timing(when, asked_at, run.config.zone, repeating=job.kind == "watch")
    return planner.timed(run.settings, job, timing, asked_at)


def _draft(run: AgentRun, kind: Kind, task: str, when: str) -> Job:
    return _timed(run, planner.draft(kind, run.home, run.agent.name, run.workdir, task.strip()), when)


def _done(content: str) -> ToolResult:
    """Undo does not reach it. That also shows "set a reminder" to be done, though no file changed."""
    return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content, irreversible=True)


def _confirmation(jobs: Jobs, run: AgentRun, job: Job) -> Confirmation:
    zone, settings = run.config.zone, run.settings
    runs = "; ".join(format_time(each, zone) for each in [job.due, *job.timing.upcoming(job.due, zone, 2)])
    text = night_texts.CONFIRM_REPEATING if job.repeats else night_texts.CONFIRM_ONCE
    asked = settings.say(text, cron=job.cron or planner.schedule_of(settings, job), runs=runs, zone=zone)
    subject = "\n".join(filter(None, [job.command, job.task]))
    return Confirmation(f"{asked} {planner.allowance_warning(settings, jobs, job, run.log)}".strip(), subject)


def _confirm_schedule(jobs: Jobs, run: AgentRun, params: ScheduleParams) -> Confirmation:
    planner.check_room(run.settings, jobs, run.home)
    return _confirmation(jobs, run, _draft(run, "task", params.task, params.when))


async def _schedule(jobs: Jobs, call: LocalCall, params: ScheduleParams) -> ToolResult:
    job = planner.store(call.run.settings, jobs, call.id, _draft(call.run, "task", params.task, params.when))
    first = name_time(job.due, call.run.config.zone)
    return _done(f"Job {job.id} is scheduled; first run {first}. Do not do the task now.")


async def _remind(jobs: Jobs, call: LocalCall, params: RemindParams) -> ToolResult:
    run = call.run
    job = planner.store(run.settings, jobs, call.id, _draft(run, "reminder", params.text, params.when))
    call.effects.append(planner.announce(run.settings, jobs, job, run.log))
    return _done(f"Reminder {job.id} is set for {name_time(job.due, run.config.zone)}.")


async def _watch(
    jobs: Jobs, watches: Watches, call: LocalCall, params: WatchParams
) -> ToolResult | ApprovalRequest:
    run, settings = call.run, call.run.settings
    allowed = Allowance(for_command=run.log.state.permissions, fingerprints=filter(None, [call.approved]))
    job = planner.draft("watch", run.home, run.agent.name, run.workdir, params.on_change.strip())
    job = _timed(run, replace(job, command=params.command, allowed=allowed.SerializeToString()), params.every)
    planner.check_room(settings, jobs, job.chat)
    tried = await planner.try_watch(settings, watches, job, f"watch {call.id}")
    # The owner agrees to what will run the model, and to what is set while they are away.
    if isinstance(tried, Job) and (call.approved or not (job.task or run.unattended)):
        job = planner.store(settings, jobs, call.id, tried)
        call.effects.append(planner.announce(settings, jobs, job, run.log))
        return _done(
            f"Watch {job.id} is set, every {job.cron or format_period(job.every)}. It reports by itself."
        )
    asked = tried if isinstance(tried, ApprovalRequest) else ApprovalRequest()
    reasons = [settings.say(texts.CONFIRM_WATCH, when=job.cron or planner.schedule_of(settings, job))]
    reasons += [
        f"({asked.reason})" if asked.reason else "",
        settings.say(texts.ON_CHANGE, task=job.task) if job.task else "",
    ]
    return ApprovalRequest(
        fingerprint=asked.fingerprint or hashlib.sha256(call.id.encode()).hexdigest(),
        subject=job.command,
        reason=" ".join(filter(None, reasons)),
        full_access=asked.full_access,
    )


def _listing(jobs: Jobs, run: AgentRun) -> str:
    lines = (planner.describe(run.settings, jobs, job, run.home) for job in jobs.seen_from(run.home))
    return "\n".join(lines) or "There are no jobs."


def _chosen(jobs: Jobs, run: AgentRun, params: JobsParams) -> Job:
    """With the change that is asked for, if any."""
    if not (job := next((each for each in jobs.seen_from(run.home) if each.id == params.id), None)):
        raise BadArgumentsError(f"Give the id of one of these:\n{_listing(jobs, run)}")
    if params.do != "change":
        return job
    if not (params.when or params.text) or (params.text and job.kind == "watch"):
        raise BadArgumentsError(
            "Give when, text or both. To watch something else, cancel this and set a new watch."
        )
    if params.text and params.text != job.task:  # What was allowed was allowed for the old task.
        job = replace(job, task=params.text[: planner.MAX_TEXT_CHARS], allowed=b"", result="")
    return _timed(run, job, params.when) if params.when else job


def _confirm_change(jobs: Jobs, run: AgentRun, params: JobsParams) -> Confirmation | None:
    """Whatever makes the model or an approved command run unattended needs the owner's word."""
    if params.do not in ("change", "resume") or (job := _chosen(jobs, run, params)).kind == "reminder":
        return None
    return _confirmation(jobs, run, job) if job.task or job.allowance.fingerprints else None


async def _manage(jobs: Jobs, call: LocalCall, params: JobsParams) -> ToolResult:
    run = call.run
    if params.do == "list":
        return ok(_listing(jobs, run))
    job = _chosen(jobs, run, params)
    if not planner.manage(run.settings, jobs, job, params.do):
        changed = {
            name: getattr(job, name)
            for name in ("task", "allowed", "result", "cron", "every", "due", "paused")
        }
        jobs.update(job, planned_at=time.time(), **changed)
    now = jobs.get(job.id)
    described = planner.describe(run.settings, jobs, now or job, run.home)
    said = [run.settings.say(texts.CHANGED if now else texts.CANCELLED, job=described)]
    if params.when and not call.approved:
        said.append(planner.allowance_warning(run.settings, jobs, job, run.log))
    call.effects.append(notice("\n\n".join(said).strip()))
    return _done(said[0])


def _may_plan(run: AgentRun) -> bool:
    """Denying `schedule` denies every kind of job."""
    return may_leave_work(run) and policy_action(run.policy(), "schedule") != ACTION_DENY


def tool(jobs: Jobs) -> LocalTool:
    about, act = "Run a task later, or regularly.", partial(_schedule, jobs)
    return LocalTool(
        "schedule", about, ScheduleParams, act, _may_plan, confirm=partial(_confirm_schedule, jobs)
    )


def tools(jobs: Jobs, watches: Watches) -> list[LocalTool]:
    watching = "Repeat a command, and tell the owner when its output changes."
    managing, confirm = "Manage schedules, reminders and watches.", partial(_confirm_change, jobs)
    return [
        LocalTool("remind", "Send the owner a text later.", RemindParams, partial(_remind, jobs), _may_plan),
        LocalTool("watch", watching, WatchParams, partial(_watch, jobs, watches), _may_plan),
        tool(jobs),
        LocalTool("jobs", managing, JobsParams, partial(_manage, jobs), _may_plan, confirm=confirm),
    ]
