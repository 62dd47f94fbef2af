"""Narrows what a guided model may do next. It can be made to call, but any call will do, so no change is forced."""

import json

from gateway.orchestrator.agent.adapter import CHECK_FAILED
from gateway.orchestrator.agent.guided.actions import APPEND, BASH
from gateway.orchestrator.agent.guided.glance import is_only_listed
from gateway.orchestrator.agent.guided.intent import (
    is_correction,
    is_order,
    is_question,
    is_talk,
    repeating_tool,
)
from gateway.orchestrator.agent.nudges import NUDGES, has_acted, has_failed, once
from gateway.orchestrator.log.thread import Thread
from gateway.v1.events_pb2 import Event, ModelReplied, ToolCall

REPEATED = "repeated"
_UNSEEN = "unseen"


def early_nudge(thread: Thread, request: str) -> Event | None:
    """Comes before the reply, since a small model tends to repeat a false "done" that it has once written."""
    if thread.was_refused or not thread.steps or thread.entries[-1].role != "tool":
        return None
    if has_failed(thread.steps[-1].result):
        return once(thread, "failed")
    return once(thread, "not_yet") if _is_change_owed(thread, request) else None


def must_call(thread: Thread, request: str) -> bool:
    if is_first_reply(thread) or thread.last_note == _UNSEEN:
        return _is_change_owed(thread, request)
    if thread.last_note == REPEATED and thread.faults_in_a_row == 1 and not thread.was_refused:
        return _is_change_owed(thread, request) or has_failed(thread.steps[-1].result)
    return thread.last_note in (*NUDGES, CHECK_FAILED)


def must_answer(thread: Thread, request: str) -> bool:
    """A model that repeats itself after work that went well has finished. So has one that does it twice."""
    return thread.last_note in (REPEATED, _UNSEEN) and not must_call(thread, request)


def unfitting(thread: Thread, request: str) -> tuple[str, ...]:
    """Left to itself, a small model appends everything to the nearest file: a question, thanks, "X removed"."""
    if is_first_reply(thread) and (is_question(request) or is_talk(request)):
        return ("edit", APPEND, "file_write")
    if is_first_reply(thread) and repeating_tool(request) == "schedule" and not is_order(request):
        return (BASH,)
    has_read_enough = thread.last_note == REPEATED and _is_change_owed(thread, request)
    return (APPEND,) * is_correction(request) + ("file_read",) * has_read_enough


def is_first_reply(thread: Thread) -> bool:
    return not thread.steps and not thread.notes


def drop_stray_call(thread: Thread, reply: ModelReplied) -> None:
    if reply.tool_calls and (fault := _what_is_wrong(thread, reply.tool_calls[0])):
        del reply.tool_calls[:]
        reply.fault = fault


def _what_is_wrong(thread: Thread, call: ToolCall) -> str:
    # A small model copies its earlier replies. Run again, an append would add its line twice.
    for step in reversed(thread.steps):
        if (step.call.name, step.call.arguments_json) == (call.name, call.arguments_json):
            return REPEATED
        # After a change, the same read or command may give another result.
        if step.result.changed and call.name != "file_write":
            break
    # It also writes into a file merely because the listing offers one.
    path = str(json.loads(call.arguments_json).get("path", "")) if call.name == "file_write" else ""
    return _UNSEEN if path and _UNSEEN not in thread.notes and is_only_listed(thread, path) else ""


def _is_change_owed(thread: Thread, request: str) -> bool:
    return is_order(request) and not has_acted(thread) and not thread.was_refused
