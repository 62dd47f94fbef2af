"""The conversation that a `/resume` went back to, which lies further up in the chat's log."""

from contextlib import aclosing

from gateway.v1.events_pb2 import Event
from gateway.web.answer import follow
from gateway.web.backend import Backend
from gateway.web.frames import Frame, event_frame


async def resumed_frames(backend: Backend, chat: str, reset_seq: int, limit: int) -> list[Frame]:
    """Its latest events, up to `limit`. Empty after an ordinary reset."""
    events: list[Event] = []
    for reset in await _between(backend, chat, reset_seq - 1, reset_seq + 1):
        for span in reversed(reset.conversation_reset.resumes):
            after_seq = max(span.after_seq, span.before_seq - (limit - len(events)))
            part = await _between(backend, chat, after_seq, span.before_seq)
            # Each part's last message is the command that left it.
            leaving = [each.seq for each in part if each.HasField("message_received")][-1:]
            events[:0] = (each for each in part if each.seq not in leaving)
    return [*map(event_frame, events)]


async def _between(backend: Backend, chat: str, after_seq: int, before_seq: int) -> list[Event]:
    events = []
    async with aclosing(follow(backend, chat, after_seq, skip_steps=False)) as updates:
        async for update in updates:
            if not 0 < update.event.seq < before_seq:
                break
            events.append(update.event)
    return events
