"""What a report's Keep and Undo buttons do to the night."""

from gateway.common.language import Text
from gateway.orchestrator.agent.agents import Agents
from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.chat.commands import texts, undo_texts
from gateway.orchestrator.chat.commands.checkpoints import chosen
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import notice
from gateway.orchestrator.night import orders
from gateway.orchestrator.night.record import NightRecord
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import ClosedDisplay, Event
from gateway.v1.toolrunner_pb2 import UndoResponse


async def _keep(call: Invocation) -> list[Event]:
    night_id = chosen(call.argument).checkpoint_id
    closes = _close_report(call, night_id, texts.KEPT) if night_id else []
    return [Event(closes=closes) if closes else notice(call.say(texts.KEPT))]


def after_undo(call: Invocation, undone: UndoResponse, reply: Event) -> list[Event]:
    night_id = undone.checkpoint_id
    if not undone.groups or undone.is_partial:
        return []
    is_whole = not (undone.conflicts or undone.kept or undone.repositories or undone.unreached)
    reply.closes.extend(_close_report(call, night_id, texts.UNDONE if is_whole else undo_texts.PARTLY_UNDONE))
    # Calls put aside by work that is now undone would land on the wrong files.
    put_aside = (each for each in call.state.approvals.values() if each.night_id == night_id)
    return withdraw(call.settings, put_aside)


def _close_report(call: Invocation, night_id: str, outcome: Text) -> list[ClosedDisplay]:
    record = NightRecord.of(call.log, night_id)
    return [ClosedDisplay(seq=seq, outcome=call.say(outcome)) for seq in record.reports[-1:]]


def commands(agents: Agents, toolrunner: ToolrunnerClient) -> list[Command]:
    return [
        Command(("keep",), _keep),
        *orders.commands(agents, toolrunner),
    ]
