"""What a report's Keep and Undo buttons do to the report."""

from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.chat.commands import texts, undo_texts
from gateway.orchestrator.chat.commands.checkpoints import chosen, closing_buttons
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import notice
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import UndoResponse


async def _keep(call: Invocation) -> list[Event]:
    closes = closing_buttons(call, chosen(call.argument).checkpoint_id, texts.KEPT)
    return [Event(closes=closes) if closes else notice(call.say(texts.KEPT))]


def after_undo(call: Invocation, undone: UndoResponse, reply: Event) -> list[Event]:
    if not undone.groups or undone.is_partial:
        return []
    is_whole = not (undone.conflicts or undone.kept or undone.repositories or undone.unreached)
    outcome = texts.UNDONE if is_whole else undo_texts.PARTLY_UNDONE
    reply.closes.extend(closing_buttons(call, undone.checkpoint_id, outcome))
    # A night of an earlier release has its calls in the chat's own log.
    put_aside = (each for each in call.state.approvals.values() if each.night_id == undone.checkpoint_id)
    return withdraw(call.settings, (each for each in put_aside if not each.task_log))


KEEP = Command(("keep",), _keep)
