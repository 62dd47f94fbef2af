"""Sends the model back to work when the records show the work undone. Each reason counts once."""

from gateway.orchestrator.log.thread import Thread
from gateway.v1.events_pb2 import Event, Prompted
from gateway.v1.toolrunner_pb2 import ToolResult

NUDGES = {"failed": "That step did not work. Try another way.", "not_yet": "No file has changed yet."}


def nudge(thread: Thread) -> Event | None:
    # After a refusal, "another way" would be a way round the owner.
    if thread.was_refused or thread.verdict or not thread.steps:
        return None
    return once(thread, "failed") if has_failed(thread.steps[-1].result) else None


def once(thread: Thread, why: str) -> Event | None:
    if why in thread.notes:
        return None
    return Event(prompted=Prompted(content=f"[{NUDGES[why]}]", note=why), trace=f"[LOOP] {NUDGES[why]}")


def has_failed(result: ToolResult) -> bool:
    """A command that was to change a file, and changed none, failed whatever its exit code."""
    is_idle = result.outcome == ToolResult.OUTCOME_OK and result.meant_to_change and not result.changed
    return result.outcome == ToolResult.OUTCOME_ERROR or bool(result.exit_code) or is_idle
