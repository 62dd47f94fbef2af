"""Starts each job when it is due."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

import structlog

from gateway.common.language import escape_markdown
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import notice
from gateway.orchestrator.schedule import texts
from gateway.orchestrator.schedule.job import Job
from gateway.orchestrator.schedule.job_runs import JobRuns
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.times import format_time

log = structlog.get_logger()

_LONGEST_SLEEP = 60  # The loop's clock stands still while the machine sleeps; the wall clock does not.
_LATE_SECONDS = 300


async def run_scheduler(
    settings: Settings, jobs: Jobs, chats: Chats, runs: JobRuns, check: Callable[[Job], Awaitable[None]]
) -> None:
    """`check` runs a watch once. Each job has a task of its own, so that a slow one makes no other late."""
    busy = set[int]()

    async def run(job: Job) -> None:
        try:
            if job.kind == "watch":
                await check(job)
            else:
                await _send(settings, jobs, chats, runs, job)
        except sqlite3.OperationalError as error:
            log.error("cannot run a job; is the disk full?", job=job.id, cause=str(error))
            await asyncio.sleep(_LONGEST_SLEEP)
        busy.remove(job.id)
        jobs.changed.set()

    async with asyncio.TaskGroup() as tasks:
        while True:
            jobs.changed.clear()
            waits = []
            for job in jobs.running():
                if job.id in busy:
                    continue
                if (wait := jobs.next_run(job, settings.config.zone) - time.time()) > 0:
                    waits.append(min(wait, _LONGEST_SLEEP))
                else:
                    busy.add(job.id)
                    tasks.create_task(run(job))
            with suppress(TimeoutError):
                await asyncio.wait_for(jobs.changed.wait(), min(waits, default=None))


async def _send(settings: Settings, jobs: Jobs, chats: Chats, runs: JobRuns, job: Job) -> None:
    # The key makes a crash between sending and planning harmless.
    chat, key, zone = chats.get(job.chat), job.run_key, settings.config.zone
    if job.kind == "reminder":
        event = notice(f"⏰ {escape_markdown(job.task)}")
        if time.time() - job.due > _LATE_SECONDS:
            event.display.markdown += "\n\n" + settings.say(texts.LATE, time=format_time(job.due, zone))
        event.note_left.content = f"[The owner was reminded: {job.task}]"
        chat.log.append_once(key, event)
    elif not runs.is_in_hand(job):
        runs.start(job, key)
    if current := jobs.get(job.id):
        jobs.plan_next(current, zone, runs=job.runs + 1)
