"""The owner's messages as they were sent, for responders that need more than the prompt's wording."""

from itertools import takewhile

from gateway.orchestrator.run import AgentRun
from gateway.v1.events_pb2 import Event, MessageReceived


def unanswered(run: AgentRun) -> list[MessageReceived]:
    """What this turn has said to the agent since its last reply, oldest first."""

    def event_at(seq: int) -> Event:
        return next(run.hub.store.read(run.log.chat, seq - 1))

    latest = takewhile(
        lambda entry: entry.role == "user" and entry.seq > run.turn.started.seq, reversed(run.thread.entries)
    )
    messages = []
    for entry in reversed(list(latest)):
        prompted = event_at(entry.seq).prompted
        source = event_at(prompted.source_seq) if prompted.source_seq else Event()
        is_message = source.HasField("message_received")
        messages.append(
            source.message_received
            if is_message
            else MessageReceived(text=source.work_queued.text or prompted.content)
        )
    return messages
