"""Keeps the buttons of earlier messages true to the files after an `/undo`."""

from gateway.common.language import Text
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Invocation
from gateway.orchestrator.log.state import first_seq_of
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import UndoResponse

_OUT_OF_DATE = Text("Out of date", "Устарело")
_BROUGHT_BACK = Text("Brought back", "Возвращено")
_FORCE = "/undo force "


def after_undo(call: Invocation, response: UndoResponse, reply: Event) -> list[Event]:
    """An offer to force an undo lasts until the next undo. What was marked as undone may be so no more."""
    checkpoint_id = response.checkpoint_id
    undone, back = call.say(texts.UNDONE), call.say(_BROUGHT_BACK)
    opposite, has_changed = {undone: back, back: undone}, reply.HasField("note_left")
    outcomes: dict[int, str] = {}
    for event in call.log.read(call.state.reset_seq):
        for closed in event.closes:
            outcomes.pop(closed.seq, None)
        for command in (each.command for each in event.display.buttons if each.command.startswith(_FORCE)):
            is_done = has_changed and command.split()[2] == checkpoint_id
            outcomes[event.seq] = undone if is_done else call.say(_OUT_OF_DATE)
        # An undo's own checkpoint is named after its command, which its reply settles.
        if has_changed and "-undo" in checkpoint_id and first_seq_of(checkpoint_id) in event.settles:
            taken_back = (each for each in event.closes if each.outcome in opposite)
            outcomes |= {each.seq: opposite[each.outcome] for each in taken_back}
    for seq, outcome in outcomes.items():
        reply.closes.add(seq=seq, outcome=outcome)
    return []
