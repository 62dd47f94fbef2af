"""`/resume` lists a chat's earlier conversations, and goes back to one."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import chain, islice

from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.commands.conversation import start_over
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.store import EventStore
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import ConversationReset, Event, NoteLeft, WorkQueued

MAX_LISTED = 20

_HELP = Text("list earlier conversations, or go back to one", "прошлые разговоры: список и возврат")
_NONE = Text("This chat has no earlier conversation.", "В этом чате нет прошлых разговоров.")
_LIST = Text(
    "Earlier conversations:\n{lines}\n\n`/resume N` goes back to one.",
    "Прошлые разговоры:\n{lines}\n\n`/resume N` вернёт к одному из них.",
)
_BACK = Text("Back to “{title}” in {folder}.", "Возвращаюсь к разговору «{title}» в папке {folder}.")


@dataclass(frozen=True)
class _Conversation:
    spans: list[ConversationReset.Span]
    workdir: str
    title: str
    last: Event
    """The end of its last turn."""


def _earlier(store: EventStore, call: Invocation) -> Iterator[_Conversation]:
    """Newest first. One that was resumed is listed where it last stood; one with no request is left out."""
    chat, before_seq = call.log.chat, call.state.reset_seq
    listed = {span.after_seq for span in call.state.resumed}
    for start in chain(store.newest_first(chat, "conversation_reset", before_seq), [Event()]):
        reset = start.conversation_reset
        spans = [*reset.resumes, ConversationReset.Span(after_seq=start.seq, before_seq=before_seq)]
        before_seq = start.seq
        if start.seq in listed:
            continue
        listed.update(span.after_seq for span in spans)
        ends = (
            store.newest_first(chat, "turn_ended", each.before_seq, each.after_seq) for each in spans[::-1]
        )
        if (last := next(chain(*ends), None)) and (title := _first_request(call.log.read_spans(spans))):
            yield _Conversation(spans, reset.workdir, escape_markdown(one_line(title, 60)), last)


def _first_request(events: Iterator[Event]) -> str:
    for event in events:
        message, work = event.message_received, event.work_queued
        if event.HasField("message_received") and not message.is_command:
            return message.text or ", ".join(file.name for file in message.attachments) or "…"
        if work.message_seq and work.text and work.kind != WorkQueued.KIND_WATCH:
            return work.text
    return ""


async def _resume(store: EventStore, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    found = {str(number): each for number, each in enumerate(islice(_earlier(store, call), MAX_LISTED), 1)}
    if not found:
        return [notice(call.say(_NONE))]
    if not call.argument:
        lines = (f"{number}. {_describe(call, each)}" for number, each in found.items())
        return [notice(call.say(_LIST, lines="\n".join(lines)))]
    if not (chosen := found.get(call.argument)):
        raise call.misuse(f"/resume [1…{len(found)}]")
    # A folder that is gone is refused before anything is stopped.
    await toolrunner.open_workdir(chosen.workdir, patient=False)
    events = await start_over(toolrunner, call, chosen.workdir)
    reset = next(each for each in events if each.HasField("conversation_reset"))
    reset.conversation_reset.resumes.extend(chosen.spans)
    # The reply follows the reset, because the page begins its feed there.
    said = [call.say(_BACK, title=chosen.title, folder=_folder(call, chosen))]
    said += reset.display.markdown.split("\n\n")[1:]
    if answer := chosen.last.turn_ended.answer:
        said.append(f"> {escape_markdown(one_line(answer, 400))}")
    reset.ClearField("display")
    if pins := call.state.pins:  # The thread's system prompt has those of its own time.
        note = NoteLeft(content=f"[The owner's standing instructions are now: {'; '.join(pins)}]")
        events.append(Event(note_left=note))
    return [*events, notice("\n\n".join(said))]


def _folder(call: Invocation, conversation: _Conversation) -> str:
    return inline_code(conversation.workdir or str(call.settings.config.workdir))


def _describe(call: Invocation, conversation: _Conversation) -> str:
    when = datetime.fromtimestamp(conversation.last.time_ms / 1000, call.settings.config.zone)
    return f"{conversation.title} ({when:%Y-%m-%d %H:%M}, {_folder(call, conversation)})"


def command(store: EventStore, toolrunner: ToolrunnerClient) -> Command:
    return Command(("resume",), partial(_resume, store, toolrunner), _HELP, "[N]")
