"""`/night` and `/jobs`."""

import time

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.agents import split_address
from gateway.orchestrator.commands import texts
from gateway.orchestrator.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice, shorten
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.night.jobs import Job
from gateway.orchestrator.night.times import Timing, format_time
from gateway.orchestrator.turns import agent_named
from gateway.v1.events_pb2 import Event, WorkQueued


async def _night(call: Invocation) -> list[Event]:
    addressed, task = split_address(call.argument)
    if not task:
        raise call.misuse("/night [#agent] TASK")
    if call.state.waits_for_owner:
        raise GatewayError(call.say(texts.ANSWER_FIRST))
    agent, budget = agent_named(call.hub, addressed or call.agent or MAIN), call.hub.config.night
    text = texts.NIGHT_QUEUED if call.state.has_work else texts.NIGHT_STARTED
    event = notice(call.say(text, hours=budget.hours, steps=budget.max_steps))
    work = WorkQueued(kind=WorkQueued.KIND_NIGHT, text=task, agent=agent.name, message_seq=call.message.seq)
    event.work_queued.CopyFrom(work)
    return [event]


async def _jobs(call: Invocation) -> list[Event]:
    jobs, zone, chat = call.hub.jobs, call.hub.config.zone, call.chat.log.chat
    numbered = {str(job.id): job for job in jobs.of_chat(chat)}
    match call.argument.lower().split():
        case []:
            pass
        case ["pause", number] if number in numbered:
            jobs.set_paused(numbered[number], True)
        case ["resume", number] if number in numbered:
            job = numbered[number]
            # Runs skipped on purpose are not made up for.
            jobs.set_due(job, next(iter(Timing(job.cron).upcoming(time.time(), zone, 1)), job.due))
            jobs.set_paused(job, False)
        case ["delete", number] if number in numbered:
            jobs.delete(numbered[number])
        case _:
            raise call.misuse(f"/jobs [pause | resume | delete] {' | '.join(numbered) or 'N'}")
    lines = bullets(_describe(call, job) for job in jobs.of_chat(chat))
    return [
        notice(
            call.say(texts.JOBS, zone=escape_markdown(str(zone)), lines=lines)
            if lines
            else call.say(texts.NO_JOBS)
        )
    ]


def _describe(call: Invocation, job: Job) -> str:
    due = call.say(texts.JOB_NEXT, time=format_time(job.due, call.hub.config.zone))
    when = [inline_code(job.cron) if job.cron else "", call.say(texts.JOB_PAUSED) if job.paused else due]
    return f"{job.id}: {escape_markdown(shorten(' '.join(job.task.split()), 100))} ({', '.join(filter(None, when))})"


COMMANDS = [
    Command(
        ("night",), _night, Text("work unattended, then report", "работать без вопросов и отчитаться"), "TASK"
    ),
    Command(
        ("jobs",),
        _jobs,
        Text("list, pause or delete scheduled jobs", "задания по расписанию: список, пауза, удаление"),
    ),
]
