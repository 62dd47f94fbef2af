"""Commands that stop, restart or shrink the conversation."""

from functools import partial

from gateway.common.language import inline_code
from gateway.orchestrator.agent import approvals
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice, shorten
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import ConversationReset, Event, WorkQueued


def _is_job(event: Event) -> bool:
    return event.work_queued.kind == WorkQueued.KIND_JOB


def _drop_inbox(call: Invocation) -> list[Event]:
    """Scheduled jobs stay: the owner is stopping something else."""
    inbox = {seq: event for seq, event in call.state.inbox.items() if not _is_job(event)}
    if not inbox:
        return []
    dropped = notice(call.say(texts.DROPPED, count=len(inbox)))
    dropped.settles.extend([*inbox, *filter(None, (each.work_queued.message_seq for each in inbox.values()))])
    return [dropped]


def _drop_answered(call: Invocation) -> list[Event]:
    """A night that was answered during the stopped turn would otherwise start the moment after."""
    if not call.state.resumable:
        return []
    answered = [each for each in call.state.approvals.values() if each.choice and not each.task_log]
    return [*approvals.withdraw(call.settings, answered), notice(call.say(texts.NIGHT_NOT_RESUMED))]


async def _stop(call: Invocation) -> list[Event]:
    was_working, last_seq = call.state.has_work, call.state.last_seq
    await call.stop()
    if not was_working and call.state.last_seq == last_seq:
        return [notice(call.say(texts.NOTHING_RUNS))]
    return [*_drop_answered(call), *_drop_inbox(call)]


async def start_over(toolrunner: ToolrunnerClient, call: Invocation, workdir: str) -> list[Event]:
    activity = await toolrunner.activity(call.log.chat)
    await call.stop(background=True)
    state = call.state
    events = approvals.withdraw(call.settings, state.approvals.values())
    reset = notice(call.say(texts.RESET, folder=inline_code(workdir or str(call.settings.config.workdir))))
    if activity and activity.background:
        ended = bullets(inline_code(shorten(each.command, 100)) for each in activity.background)
        reset.display.markdown += f"\n\n{call.say(texts.BACKGROUND_ENDED)}\n{ended}"
    kept = [each for each in state.permissions if each.kept]
    reset.conversation_reset.CopyFrom(ConversationReset(workdir=workdir, kept=kept, pins=state.pins))
    jobs = [Event(work_queued=each.work_queued) for each in state.inbox.values() if _is_job(each)]
    return [*events, *_drop_inbox(call), reset, *jobs]


async def _reset(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    return await start_over(toolrunner, call, call.state.workdir)


async def _new_session(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    path = call.argument.strip("\"'«»“”")
    if path:
        language = call.settings.config.language
        path = (await toolrunner.open_for(call.person, language, path, call.state.workdir)).path
    elif not call.person.is_owner:
        path = call.person.folders[0]
    return await start_over(toolrunner, call, path)


async def _compact(call: Invocation) -> list[Event]:
    agent = call.state.latest_thread or call.agent
    event = notice(call.say(texts.COMPACT_QUEUED)) if call.state.has_work else Event()
    work = WorkQueued(kind=WorkQueued.KIND_COMPACT, agent=agent, message_seq=call.message.seq)
    event.work_queued.CopyFrom(work)
    return [event]


def commands(toolrunner: ToolrunnerClient) -> list[Command]:
    new_session = partial(_new_session, toolrunner)
    return [
        Command(("stop",), _stop, texts.HELP_STOP),
        Command(("reset", "clear"), partial(_reset, toolrunner), texts.HELP_RESET),
        Command(("newsession", "n", "new"), new_session, texts.HELP_NEW_SESSION, "[path]"),
        Command(("compact",), _compact, texts.HELP_COMPACT),
    ]
