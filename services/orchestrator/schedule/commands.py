"""`/remind`, `/watch` and `/jobs`."""

import json
import re
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.handling import Handling
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.commands import texts as command_texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, failure, notice
from gateway.orchestrator.log.state import MAIN
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.schedule import planner, texts
from gateway.orchestrator.schedule.job import Job
from gateway.orchestrator.schedule.job_runs import JobRuns
from gateway.orchestrator.schedule.jobs import Jobs
from gateway.orchestrator.schedule.watches import Watches
from gateway.orchestrator.schedule.zone import timezone
from gateway.orchestrator.times import format_period, split_timing
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Allowance, Event, ModelReplied, WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult

_THEN = re.compile(r"\n\s*(?:then|затем):", re.IGNORECASE)
_LISTED = 200


def _key(call: Invocation) -> str:
    return f"{call.log.chat} {call.message.seq} {call.message.time_ms}"


async def _remind(jobs: Jobs, blobs: Blobs, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    settings, asked_at = call.settings, call.message.time_ms / 1000
    found = split_timing(call.argument, asked_at, settings.config.zone)
    if call.argument and not found:
        raise GatewayError(call.say(texts.UNREAD_TIME))
    if not found or not (text := found[1] or call.message.message_received.quoted):
        raise call.misuse("/remind 20m TEXT")
    workdir = call.state.workdir or str(settings.config.workdir)
    # A reminder may come months after an upload has been forgotten, so it names a copy in the folder.
    for number, file in enumerate(call.take_files()):
        folder, content = await toolrunner.open_workdir(workdir, patient=False), partial(blobs.read, file.id)
        text += "\n" + await toolrunner.put_file(
            f"{_key(call)} {number}", folder.path, file.name, content, ""
        )
    job = planner.timed(
        settings, planner.draft("reminder", call.log.chat, MAIN, workdir, text), found[0], asked_at
    )
    return [planner.announce(settings, jobs, planner.store(settings, jobs, _key(call), job), call.log)]


async def _watch(
    agents: Agents, jobs: Jobs, watches: Watches, toolrunner: ToolrunnerClient, call: Invocation
) -> list[Event]:
    settings, asked_at = call.settings, call.message.time_ms / 1000
    found = split_timing(call.argument, asked_at, settings.config.zone, repeating=True)
    command, task, *_ = [*map(str.strip, _THEN.split(found[1] if found else "", maxsplit=1)), ""]
    if not found or not command:
        raise call.misuse("/watch 5m COMMAND")
    workdir = await toolrunner.open_workdir(call.state.workdir, patient=False)
    job = planner.draft("watch", call.log.chat, agents.named(call.agent or MAIN).name, workdir.path, task)
    job = replace(
        job, command=command, allowed=Allowance(for_command=call.state.permissions).SerializeToString()
    )
    job = planner.timed(settings, job, found[0], asked_at)
    planner.check_room(settings, jobs, job.chat)
    if isinstance(tried := await planner.try_watch(settings, watches, job, _key(call)), Job):
        return [planner.announce(settings, jobs, planner.store(settings, jobs, _key(call), tried), call.log)]
    arguments = {"command": command, "every": job.cron or format_period(job.every), "on_change": task}
    work = WorkQueued(kind=WorkQueued.KIND_WATCH, text=json.dumps(arguments), agent=job.agent)
    work.message_seq = call.message.seq
    event = notice(call.say(texts.WATCH_WAITS)) if call.state.has_work else Event()
    event.work_queued.CopyFrom(work)
    return [event]


async def _call_watch(run: AgentRun) -> AsyncIterator[Event]:
    if run.thread.steps:
        yield Event(model_replied=ModelReplied(content=run.thread.steps[-1].result.content))
    else:
        yield Event(
            model_replied=ModelReplied(tool_calls=[new_call("watch", json.loads(run.turn.work.text))])
        )


async def _report_watch(run: AgentRun, ended: Event) -> list[Event]:
    if ended.turn_ended.answer:
        result = run.thread.steps[-1].result
        ended.turn_ended.answer = ""
        ended.ClearField("display")  # A watch that was set has announced itself.
        if result.outcome == ToolResult.OUTCOME_DENIED:
            ended.display.CopyFrom(notice(run.settings.say(texts.WATCH_NOT_SET)).display)
        elif result.outcome != ToolResult.OUTCOME_OK:
            ended.display.CopyFrom(failure(result.content).display)
    return [ended]


ASKING_ABOUT_A_WATCH = Handling(report=_report_watch, script=_call_watch)
"""Only a turn can wait for an approval, so a `/watch` that needs one makes the call that a model would."""


async def _jobs(jobs: Jobs, runs: JobRuns, call: Invocation) -> list[Event]:
    settings, chat = call.settings, call.log.chat
    numbered = {str(job.id): job for job in jobs.seen_from(chat)}
    match call.argument.lower().split():
        case []:
            pass
        case ["run", number] if number in numbered:
            if (job := numbered[number]).kind == "reminder" or not job.task:
                raise GatewayError(call.say(texts.NOTHING_TO_RUN, number=number))
            runs.start(job, _key(call), is_trial=True)
            return [notice(call.say(texts.TRIAL_STARTED, number=number))]
        case [verb, number] if number in numbered and planner.manage(settings, jobs, numbered[number], verb):
            pass
        case [_, number] if number.isdigit() and number not in numbered:
            raise GatewayError(call.say(texts.NO_SUCH_JOB, number=number[:20]))
        case _:
            raise call.misuse(f"/jobs [run | pause | resume | delete | revoke] {' | '.join(numbered) or 'N'}")
    lines = bullets((planner.describe(settings, jobs, job, chat) for job in jobs.seen_from(chat)), _LISTED)
    listing = call.say(command_texts.JOBS, zone=escape_markdown(str(settings.config.zone)), lines=lines)
    return [notice(listing if lines else call.say(command_texts.NO_JOBS))]


def commands(
    agents: Agents, jobs: Jobs, watches: Watches, runs: JobRuns, toolrunner: ToolrunnerClient, blobs: Blobs
) -> list[Command]:
    return [
        Command(("remind",), partial(_remind, jobs, blobs, toolrunner), texts.HELP_REMIND, "20m TEXT"),
        Command(
            ("watch",), partial(_watch, agents, jobs, watches, toolrunner), texts.HELP_WATCH, "5m COMMAND"
        ),
        Command(("jobs",), partial(_jobs, jobs, runs), command_texts.HELP_JOBS),
        Command(("timezone",), partial(timezone, jobs), texts.HELP_ZONE, "[ZONE]"),
    ]
