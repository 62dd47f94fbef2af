"""Wakes a chat's agent when one of its background commands ends."""

import asyncio
import sqlite3
from functools import partial

import structlog

from gateway.common.errors import GatewayError
from gateway.common.language import Text, inline_code
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.feature import Feature
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, WorkQueued
from gateway.v1.toolrunner_pb2 import Ending, ToolResult

log = structlog.get_logger()

MAX_WOKEN_IN_A_ROW = 20
_RETRY_SECONDS = 2

_HOW_DID_IT_END = Text("How did it end? Tell me briefly.", "Чем это закончилось? Скажи коротко.")
_ENDED = Text("The background command {command} has ended.", "Фоновая команда {command} завершилась.")
_INTERRUPTED = Text(
    "The background command {command} was interrupted by a restart. It was not started again.",
    "Фоновая команда {command} прервана перезапуском. Заново она не запускалась.",
)


def _starter(log: ChatLog, call_id: str) -> str:
    """The agent whose turn made the call. Empty for a task, which has no conversation to go on with."""
    started = Event()
    for event in log.read_conversation():
        started = event if event.HasField("turn_started") else started
        if any(call.id == call_id for call in event.model_replied.tool_calls):
            return started.agent if started.thread == started.agent else ""
    return ""


async def _tell(settings: Settings, chats: Chats, ending: Ending) -> None:
    chat, key = chats.get(ending.chat), f"background {ending.call_id}"
    state, command = chat.log.state, one_line(ending.command, 200)
    briefing = f"[Background command {ending.number} has ended: {command}]\n{ending.result.content}"
    is_interrupted = ending.result.outcome == ToolResult.OUTCOME_INTERRUPTED
    agent = _starter(chat.log, ending.call_id)
    # A woken model might start it again, or keep waking itself. It hears with the owner's next message.
    if is_interrupted or not agent or state.woken_in_a_row >= MAX_WOKEN_IN_A_ROW:
        event = notice(settings.say(_INTERRUPTED if is_interrupted else _ENDED, command=inline_code(command)))
        event.display.verbatim = "" if is_interrupted else ending.result.content
        event.note_left.content = briefing
        chat.log.append_once(key, event)
    else:
        work = WorkQueued(kind=WorkQueued.KIND_WOKEN, text=settings.say(_HOW_DID_IT_END), agent=agent)
        work.briefing, work.origin = briefing, ending.number
        work.changed.extend(ending.result.groups)
        await chat.queue(work, key)


async def _follow(settings: Settings, chats: Chats, toolrunner: ToolrunnerClient) -> None:
    stored = 0
    while True:
        try:
            ending, stored = await toolrunner.await_ending(stored), 0
            if ending.number:
                if ending.chat == chat_of(ending.chat):  # A night waits for its own commands, and ends them.
                    await _tell(settings, chats, ending)
                stored = ending.number
                continue
        except (GatewayError, sqlite3.OperationalError) as error:
            log.warning("a background command's end was not passed on", cause=str(error))
        await asyncio.sleep(_RETRY_SECONDS)


def feature(settings: Settings, chats: Chats, toolrunner: ToolrunnerClient) -> Feature:
    return Feature(background=[partial(_follow, settings, chats, toolrunner)])
