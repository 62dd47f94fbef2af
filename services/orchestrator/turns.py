"""A turn from start to end: what it takes up, which agent gets it, and what the owner is told."""

import asyncio
import sqlite3
import time
from difflib import get_close_matches

import structlog

from gateway.common.enum_words import reason_word
from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator import approvals, metrics, texts
from gateway.orchestrator.agents import Agent, split_address
from gateway.orchestrator.briefing import quote_exchange
from gateway.orchestrator.compaction import Compactor, tokens_in
from gateway.orchestrator.displays import failure, shorten
from gateway.orchestrator.hub import Hub
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import MAIN, Turn, job_thread, new_turn_id
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.model.requests import ModelFailedError, model_info
from gateway.orchestrator.night.report import morning_report
from gateway.orchestrator.run import AgentRun
from gateway.orchestrator.work import open_thread, work
from gateway.v1 import events_pb2 as pb
from gateway.v1.events_pb2 import Display, Event, TurnEnded, WorkQueued
from gateway.v1.toolrunner_pb2 import ToolResult

logger = structlog.get_logger()

_RESUMABLE = (TurnEnded.REASON_STEP_LIMIT, TurnEnded.REASON_TIME_LIMIT)


async def start_turn(hub: Hub, log: ChatLog) -> None:
    """Take up the chat's next piece of work, or tell the owner why it cannot be done."""
    state = log.state
    if approval := state.resumable:
        night = state.nights[approval.night_id]
        started = pb.TurnStarted(
            source_seq=approval.answered_seq, workdir=night.turn_started.workdir, night_id=approval.night_id
        )
        turn_id = new_turn_id(approval.answered_seq)
        log.append(Event(turn_id=turn_id, thread=night.thread, agent=night.agent, turn_started=started))
        return
    source = next(iter(state.inbox.values()))
    message, queued = source.message_received, source.work_queued
    addressed = split_address(message.text)[0]
    try:
        agent = agent_named(hub, addressed or message.agent or queued.agent or MAIN)
        workdir = await hub.toolrunner.open_workdir(queued.workdir or state.workdir)
    except GatewayError as error:
        said = str(error)
        if queued.kind == WorkQueued.KIND_JOB:  # Nobody has just asked for anything.
            task = escape_markdown(shorten(" ".join(queued.text.split()), 100))
            said = hub.say(texts.JOB_NOT_STARTED, task=task, cause=said)
        refusal = failure(said)
        refusal.settles.extend(filter(None, [source.seq, queued.message_seq]))
        log.append(refusal)
        return
    turn_id = new_turn_id(source.seq)
    started = pb.TurnStarted(
        source_seq=source.seq,
        workdir=workdir.path,
        night_id=turn_id if queued.kind in (WorkQueued.KIND_NIGHT, WorkQueued.KIND_JOB) else "",
        addressed=queued.kind == WorkQueued.KIND_COMPACT
        or (bool(addressed) and agent.name != (message.agent or MAIN)),
    )
    thread = job_thread(turn_id) if queued.kind == WorkQueued.KIND_JOB else agent.name
    log.append(Event(turn_id=turn_id, thread=thread, agent=agent.name, turn_started=started))


def agent_named(hub: Hub, name: str) -> Agent:
    agent = hub.agents.find(name)
    if agent and not agent.settings.internal:
        return agent
    names = [each.name for each in hub.agents.listed()]
    offered = ", ".join(
        inline_code(f"#{each}") for each in get_close_matches(name.lower(), names, n=1) or names
    )
    raise GatewayError(hub.say(texts.NO_SUCH_AGENT, name=inline_code(f"#{name}"), agents=offered))


async def run_turn(hub: Hub, log: ChatLog, turn: Turn) -> None:
    """Carry a started turn to its end, from wherever the log says it is."""
    with structlog.contextvars.bound_contextvars(turn=turn.id):
        logger.info("turn running", agent=turn.started.agent, night=bool(turn.night_id))
        seconds_left = hub.config.night.hours * 3600 - (time.time() - turn.started.time_ms / 1000)
        said = ""
        try:
            run = AgentRun(hub, log, turn, turn.started.thread, (agent_named(hub, turn.started.agent),))
            run.show(texts.THINKING)
            async with asyncio.timeout(seconds_left if turn.night_id else None):
                await open_thread(run)
                if turn.undelivered and turn.undelivered.work_queued.kind == WorkQueued.KIND_COMPACT:
                    ending, said = TurnEnded(reason=TurnEnded.REASON_ANSWERED), await _compact(run)
                else:
                    ending = await work(run)
        except TimeoutError:
            await hub.toolrunner.cancel(log.chat, background=False)
            ending = TurnEnded(reason=TurnEnded.REASON_TIME_LIMIT)
        except sqlite3.Error:
            raise  # Nothing can be stored, an ending included: the chat tries again later.
        except ModelFailedError as error:
            ending, said = TurnEnded(reason=TurnEnded.REASON_FAILED), f"{error} {_way_on(hub, log, turn)}"
        except GatewayError as error:
            ending, said = TurnEnded(reason=TurnEnded.REASON_FAILED), str(error)
        except Exception as error:
            logger.exception("the turn crashed")
            ending = TurnEnded(reason=TurnEnded.REASON_FAILED)
            said = hub.say(texts.CRASHED, kind=type(error).__name__, turn=turn.id)
        await end_turn(hub, log, turn, ending, said)


async def _compact(run: AgentRun) -> str:
    before = tokens_in(run.thread)
    if not await Compactor(run, await model_info(run)).on_request():
        return run.hub.say(texts.NOT_COMPACTED)
    return run.hub.say(texts.COMPACTED, before=before, after=tokens_in(run.thread))


async def end_turn(hub: Hub, log: ChatLog, turn: Turn, ending: TurnEnded, said: str = "") -> None:
    """Close whatever is still open, and store the ending with what the owner sees of it."""
    if turn.has_called or turn.night_id:
        await hub.toolrunner.seal(
            log.chat, turn.checkpoint_id, wait=ending.reason != TurnEnded.REASON_STOPPED
        )
    if loose_ends := _loose_ends(hub, log, turn, ending):
        log.append(*loose_ends)
    started = turn.started
    ended = Event(turn_id=turn.id, thread=started.thread, agent=started.agent, turn_ended=ending)
    ended.settles.extend(turn.settles)
    display = _ending_display(hub, log, turn, ending, said)
    if turn.night_id:
        events = await morning_report(hub, log, turn, ended, display)
    else:
        ended.display.CopyFrom(display)
        events = [ended]
    if started.thread != log.state.own_thread and ending.answer:
        note = quote_exchange(started.agent, turn.request, ending.answer)
        events.append(Event(note_left=pb.NoteLeft(content=note)))
    log.append(*events)
    reason = reason_word(ending.reason)
    metrics.TURNS.labels(reason).inc()
    metrics.TURN_SECONDS.observe((ended.time_ms - started.time_ms) / 1000)
    logger.info("turn ended", turn=turn.id, reason=reason, steps=turn.steps)


def _loose_ends(hub: Hub, log: ChatLog, turn: Turn, ending: TurnEnded) -> list[Event]:
    """Every call needs a result, or the server would refuse the history."""
    state, events = log.state, []
    abandoned = ending.reason in (TurnEnded.REASON_STOPPED, TurnEnded.REASON_FAILED)
    result = ToolResult(outcome=ToolResult.OUTCOME_CANCELLED, content="Stopped before it finished.")
    for approval in state.approvals.values():
        is_dropped = abandoned and approval.choice and approval.night_id == turn.night_id
        if (
            approval.night_id and is_dropped and approval.allowed
        ):  # It may have begun: the report must say so.
            late = pb.ToolFinished(call=approval.asked.approval_asked.call, result=result, late=True)
            events.append(Event(turn_id=turn.id, tool_finished=late))
        elif is_dropped or not approval.night_id:
            events.append(approvals.answer_approval(hub, approval, pb.ApprovalAnswered.CHOICE_WITHDRAWN))
    if question := state.waiting_question:
        events.append(Event(closes=[pb.ClosedDisplay(seq=question.seq, outcome=hub.say(texts.WITHDRAWN))]))
    for thread in reversed(state.threads.values()):
        for call in thread.open_calls.values():
            finished = pb.ToolFinished(call=call, result=result)
            events.append(Event(turn_id=turn.id, thread=thread.id, tool_finished=finished))
    return events


def _way_on(hub: Hub, log: ChatLog, turn: Turn) -> str:
    """What to write so that this very thread goes on, under the same rules. Empty if nothing would."""
    agent = hub.agents.find(turn.started.agent)
    if turn.is_job or turn.undelivered or not agent or not agent.resumable:
        return ""
    address = "" if turn.started.thread == log.state.own_thread else f"#{agent.name} "
    return hub.say(texts.GO_ON, start=escape_markdown(f"{'/night ' if turn.night_id else ''}{address}"))


def _ending_display(hub: Hub, log: ChatLog, turn: Turn, ending: TurnEnded, said: str) -> Display:
    config, thread = hub.config, log.state.threads.get(turn.started.thread)
    cut_off = bool(thread and thread.last_reply and thread.last_reply.cut_off)
    limit = hub.say(texts.CUT_BY_MAX_TOKENS if config.max_tokens else texts.CUT_BY_CONTEXT) if cut_off else ""
    if ending.answer:
        markdown = restore(ending.answer) + (f"\n\n*{escape_markdown(limit)}*" if limit else "")
        return Display(kind=Display.KIND_ANSWER, markdown=markdown)
    if not said:
        key = "night.max_steps" if turn.night_id else "max_steps"
        said = hub.say(texts.ENDINGS[ending.reason], steps=turn.steps, key=key)
    if ending.reason in _RESUMABLE:
        said = f"{said} {_way_on(hub, log, turn)}"
    is_fine = ending.reason in (TurnEnded.REASON_ANSWERED, TurnEnded.REASON_STOPPED)
    kind = Display.KIND_NOTICE if is_fine else Display.KIND_ERROR
    return Display(kind=kind, markdown=f"{said} {escape_markdown(limit)}".strip())
