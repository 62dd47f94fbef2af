"""Makes, describes and changes jobs, for the commands and the tools alike."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.chat.commands import texts as command_texts
from gateway.orchestrator.displays import notice, one_line, shorten
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.job import Job, Kind
from gateway.orchestrator.schedule.jobs import MAX_JOBS_PER_CHAT, Jobs
from gateway.orchestrator.schedule.watches import REFILL_SECONDS, Watches, reading_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.times import Timing, format_period, format_time, name_time
from gateway.v1.events_pb2 import Button, Event
from gateway.v1.toolrunner_pb2 import ApprovalRequest, ToolResult

MAX_TEXT_CHARS = 4000
_SHORTEST_PERIOD = {"watch": 10, "reminder": 60, "task": 60}
_FIRST_RUN_SECONDS = 10  # The chat's other commands wait meanwhile.


def timed(settings: Settings, job: Job, timing: Timing, asked_at: float) -> Job:
    """A slow model can take longer than "in a minute". That job is late, not wrong."""
    zone, shortest = settings.config.zone, _SHORTEST_PERIOD[job.kind]
    if 0 < timing.every < shortest or (job.kind == "watch" and timing.once):
        raise GatewayError(settings.say(texts.TOO_OFTEN, seconds=shortest))
    if max(len(job.task), len(job.command)) > MAX_TEXT_CHARS:
        raise GatewayError(settings.say(texts.TOO_LONG, limit=MAX_TEXT_CHARS))
    if not (first := timing.upcoming(asked_at if timing.once else time.time(), zone, 1)):
        raise GatewayError(settings.say(texts.PASSED, now=format_time(time.time(), zone)))
    return replace(job, cron=timing.cron, every=timing.every, due=first[0])


def draft(kind: Kind, chat: str, agent: str, workdir: str, task: str) -> Job:
    """A job that has no time yet, and is not stored."""
    return Job(0, chat, agent, workdir, task, "", 0, False, kind)


def check_room(settings: Settings, jobs: Jobs, chat: str) -> None:
    if len(jobs.of_chat(chat)) >= MAX_JOBS_PER_CHAT:
        raise GatewayError(settings.say(texts.TOO_MANY, count=MAX_JOBS_PER_CHAT))


def store(settings: Settings, jobs: Jobs, key: str, job: Job) -> Job:
    check_room(settings, jobs, job.chat)
    more = {name: getattr(job, name) for name in ("kind", "every", "command", "allowed", "result")}
    return replace(
        job, id=jobs.add(key, job.chat, job.agent, job.workdir, job.task, job.cron, job.due, **more)
    )


async def try_watch(settings: Settings, watches: Watches, job: Job, key: str) -> Job | ApprovalRequest:
    """The watch with its first reading, or the question that its command raises."""
    with suppress(TimeoutError):  # A slow command gives its first reading at its next run.
        async with asyncio.timeout(_FIRST_RUN_SECONDS):
            response = await watches.run_command(job, key)
        if response.HasField("ask"):
            return response.ask
        if response.result.outcome != ToolResult.OUTCOME_OK:
            raise GatewayError(
                settings.say(texts.WATCH_REFUSED, cause=escape_markdown(response.result.content))
            )
        return replace(job, result=reading_of(response.result))
    return job


def allowance_warning(settings: Settings, jobs: Jobs, job: Job, log: ChatLog) -> str:
    """Empty unless this job, with the chat's others, could use a fifth of the calls that its channel allows."""
    if not (job.repeats and (channel := log.channel(job.chat)).calls_a_month):
        return ""
    total = 0
    for each in [
        job,
        *(other for other in jobs.of_chat(job.chat) if other.id != job.id and not other.paused),
    ]:
        runs = each.timing.runs_a_month(time.time(), settings.config.zone)
        total += min(runs, 30 * 86400 // REFILL_SECONDS) if each.kind == "watch" else runs
    warning = settings.say(texts.MANY_CALLS, count=total, channel=channel.name, limit=channel.calls_a_month)
    return warning if total >= channel.calls_a_month // 5 else ""


def schedule_of(settings: Settings, job: Job) -> str:
    if job.every:
        return settings.say(texts.EVERY, period=format_period(job.every))
    return inline_code(job.cron) if job.cron else ""


def when(settings: Settings, jobs: Jobs, job: Job) -> str:
    text = command_texts.JOB_NEXT if job.repeats else texts.ONCE
    config = settings.config
    named = name_time(jobs.next_run(job, config.zone), config.zone, config.language)
    due = settings.say(text, time=escape_markdown(named))
    parts = [schedule_of(settings, job), settings.say(command_texts.JOB_PAUSED) if job.paused else due]
    return ", ".join(filter(None, parts))


def describe(settings: Settings, jobs: Jobs, job: Job, seen_from: str) -> str:
    kind = settings.say(texts.KINDS[job.kind]) if job.kind in texts.KINDS else ""
    what = [inline_code(one_line(job.command, 100)) if job.command else ""]
    what.append(escape_markdown(one_line(job.task, 100)))
    notes = [kind, when(settings, jobs, job), escape_markdown(job.chat) if job.chat != seen_from else ""]
    if count := sum(len(held) for _, held in job.allowance.ListFields()):
        notes.append(settings.say(texts.ALLOWED, count=count))
    return f"{job.id}: {' '.join(filter(None, what))} ({', '.join(filter(None, notes))})"


def announce(settings: Settings, jobs: Jobs, job: Job, log: ChatLog) -> Event:
    """Describe the stored job, so that the owner sees what was really set, whatever a model says of it."""
    text = texts.WATCH_SET if job.kind == "watch" else texts.REMINDER_SET
    said = settings.say(
        text, number=job.id, when=when(settings, jobs, job), command=inline_code(one_line(job.command, 200))
    )
    return notice(
        "\n\n".join(filter(None, [said, allowance_warning(settings, jobs, job, log)])),
        verbatim=shorten(job.result.removesuffix("[exit 0]").rstrip(), 500),
        buttons=[Button(label=settings.say(texts.CANCEL), command=f"/jobs delete {job.id}")],
    )


def manage(settings: Settings, jobs: Jobs, job: Job, verb: str) -> bool:
    """False for a verb that is not known."""
    match verb:
        case "pause":
            jobs.set_paused(job, True)
        case "resume":
            if job.repeats:  # Runs skipped on purpose are not made up for.
                jobs.plan_next(job, settings.config.zone)
            jobs.set_paused(job, False)
        case "delete" | "cancel":
            jobs.delete(job)
        case "revoke":
            jobs.update(job, allowed=b"")
        case _:
            return False
    return True
