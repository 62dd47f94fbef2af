"""Narrows what a guided model may do next, by the records. It can be made to call, but any call will do."""

from gateway.common.tool_names import READING_TOOLS
from gateway.orchestrator.agent.adapter import CHECK_FAILED
from gateway.orchestrator.agent.nudges import NUDGES, has_failed, nudge, once
from gateway.orchestrator.log.thread import ORDER, Thread
from gateway.v1.events_pb2 import Event, ModelReplied
from gateway.v1.toolrunner_pb2 import ToolResult

REPEATED = "repeated"


def early_nudge(thread: Thread) -> Event | None:
    """Comes before the reply, since a small model tends to repeat a false "done" that it has once written."""
    if not thread.steps or thread.entries[-1].role != "tool":
        return None
    return nudge(thread) or (once(thread, "not_yet") if _has_only_read(thread) else None)


def must_call(thread: Thread) -> bool:
    if thread.last_note == REPEATED and thread.faults_in_a_row == 1 and not thread.was_refused:
        return _has_only_read(thread) or has_failed(thread.steps[-1].result)
    return thread.last_note in (*NUDGES, CHECK_FAILED)


def must_answer(thread: Thread) -> bool:
    """A model that repeats itself after work that went well has finished. So has one that does it twice.

    One that was refused twice in a row would go on asking the owner for the same thing in other words.
    """
    is_refused = [each.result.outcome for each in thread.steps[-2:]] == [ToolResult.OUTCOME_DENIED] * 2
    return not must_call(thread) and (thread.last_note == REPEATED or is_refused)


def is_first_reply(thread: Thread) -> bool:
    return not thread.steps and not thread.notes


def drop_repeated_call(thread: Thread, reply: ModelReplied) -> None:
    """A small model copies its earlier replies. Run again, an append would add its line twice."""
    for call in reply.tool_calls[:1]:
        for step in reversed(thread.steps):
            if (step.call.name, step.call.arguments_json) == (call.name, call.arguments_json):
                del reply.tool_calls[:]
                reply.fault = REPEATED
                return
            # After a change, the same read or command may give another result.
            if step.result.changed and call.name != "file_write":
                return


def _has_only_read(thread: Thread) -> bool:
    """Though it took the message for an order."""
    return thread.purpose == ORDER and thread.called <= READING_TOOLS and not thread.was_refused
