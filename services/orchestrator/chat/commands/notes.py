"""`/memory` and `/pin`: what the agent is told at the start of each conversation."""

from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.agent.memory import Memory
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, notice
from gateway.v1.events_pb2 import Event, NoteLeft, PinsChanged

MAX_PINNED_CHARS = 4000


async def _memory(memory: Memory, call: Invocation) -> list[Event]:
    chat = call.log.chat
    lines = memory.lines(chat)
    match call.argument.lower().split():
        case []:
            pass
        case ["forget", number] if number in map(str, range(1, len(lines) + 1)):
            del lines[int(number) - 1]
            memory.save(chat, lines)
        case _:
            raise call.misuse("/memory [forget N]")
    listing = "\n".join(f"{n}. {line.removeprefix('- ')}" for n, line in enumerate(lines, 1) if line.strip())
    text = texts.MEMORY if listing else texts.NO_MEMORY
    return [notice(call.say(text, path=inline_code(str(memory.path(chat)))), verbatim=listing)]


async def _pin(call: Invocation) -> list[Event]:
    pins, events = call.state.pins, []
    if call.argument:
        is_clearing = call.argument.lower() == "clear"
        pins = [] if is_clearing else [*pins, call.argument]
        if sum(map(len, pins)) > MAX_PINNED_CHARS:
            raise GatewayError(call.say(texts.PINS_FULL, limit=MAX_PINNED_CHARS))
        events.append(Event(pins_changed=PinsChanged(pins=pins)))
        if call.state.own_thread in call.state.threads:  # Its system prompt is already frozen.
            news = "no longer apply" if is_clearing else f"now include: {call.argument}"
            events.append(Event(note_left=NoteLeft(content=f"[The owner's standing instructions {news}]")))
    lines = bullets(map(escape_markdown, pins))
    return [*events, notice(call.say(texts.PINS, lines=lines) if pins else call.say(texts.NO_PINS))]


def commands(memory: Memory) -> list[Command]:
    return [
        Command(("memory",), partial(_memory, memory), texts.HELP_MEMORY),
        Command(("pin",), _pin, texts.HELP_PIN, "[TEXT | clear]"),
    ]
