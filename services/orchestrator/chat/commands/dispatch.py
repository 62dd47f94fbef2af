"""Tells a command from a message, and carries it out."""

import re
import sqlite3
from collections.abc import Sequence
from difflib import get_close_matches

import structlog

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.common.slash import is_slash_command
from gateway.orchestrator import texts as common_texts
from gateway.orchestrator.agent.approvals import ALWAYS_LABELS
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import failure, notice, shorten
from gateway.orchestrator.log.state import ChatState
from gateway.orchestrator.toolrunner_client import ToolrunnerAwayError
from gateway.v1.events_pb2 import Event

log = structlog.get_logger()

_BUTTONS = {"/allow": common_texts.ALLOW, "/always": common_texts.ALWAYS, "/deny": common_texts.DENY}
_TYPED_CHOICES = {label.lower(): name for name, text in _BUTTONS.items() for label in (text.en, text.ru)}
_TYPED_CHOICES |= dict.fromkeys(("always", "allow always", "всегда", "разрешить всегда"), "/always")
_NAMING_ALWAYS = re.compile(
    "|".join(label.format(what=".+") for text in ALWAYS_LABELS.values() for label in (text.en, text.ru)), re.I
)
_INVISIBLE = " \t\r\n\N{NO-BREAK SPACE}\N{ZERO WIDTH SPACE}\N{WORD JOINER}\N{BYTE ORDER MARK}"


def _as_command(text: str) -> str:
    text = text.strip(_INVISIBLE).strip()
    if _NAMING_ALWAYS.fullmatch(text):
        return "/always"
    return _TYPED_CHOICES.get(text.lower().rstrip(".!"), text)


def is_command(text: str, state: ChatState) -> bool:
    """A button's label counts only while an approval waits, and only as the whole message."""
    if is_slash_command(text.lstrip(_INVISIBLE).lstrip()):
        return True
    if _NAMING_ALWAYS.fullmatch(typed := text.strip(_INVISIBLE).lower()):  # Only the one that is offered.
        buttons = (button for each in state.waiting_approvals for button in each.asked.display.buttons)
        return not state.waiting_question and any(button.label.lower() == typed for button in buttons)
    return bool(state.waiting_approvals) and not state.waiting_question and _as_command(text) in _BUTTONS


def command_line(text: str) -> tuple[str, str]:
    """The command's word, with its slash, and its argument."""
    word, *rest = _as_command(text).split(maxsplit=1)
    return word, "".join(rest)


async def run_command(commands: Sequence[Command], word: str, invocation: Invocation) -> list[Event]:
    try:
        events = await _handle(commands, invocation, word[1:].lower())
        if invocation.message.message_received.attachments and not invocation.taken:
            events.append(notice(invocation.say(texts.FILES_UNUSED, name=inline_code(word))))
    except sqlite3.Error:
        raise
    except ToolrunnerAwayError:
        events = [failure(invocation.say(texts.TOOLRUNNER_AWAY))]
    except GatewayError as error:
        events = [failure(str(error))]
    except Exception as error:
        log.exception("a command crashed", command=word)
        events = [failure(invocation.say(common_texts.CRASHED, kind=type(error).__name__, turn=word))]
    # A command that queued work is settled later, by the end of that work.
    message = invocation.message
    if all(
        message.seq not in (each.work_queued.message_seq, each.asked_aside.message_seq) for each in events
    ):
        events = events or [Event()]
        events[-1].settles.append(message.seq)
    for event in events if message.message_received.quiet else ():
        if event.HasField("display"):
            event.display.quiet = True
    return events


async def _handle(known: Sequence[Command], invocation: Invocation, name: str) -> list[Event]:
    commands = {each: command for command in known for each in command.names}
    if name in commands:
        if not invocation.person.may_command(commands[name].names[0]):
            raise GatewayError(invocation.say(common_texts.OWNERS_ONLY))
        return await commands[name].handler(invocation)
    cut_short = [each for each in commands if len(name) > 2 and each.startswith(name)]
    close = cut_short or get_close_matches(name[:40], commands, n=1, cutoff=0.7)
    hint = invocation.say(texts.DID_YOU_MEAN, name=close[0]) if close else ""
    if invocation.log.state.waiting_question:
        hint = invocation.say(texts.PATH_FIRST)
    raise GatewayError(invocation.say(texts.UNKNOWN, name=inline_code(shorten(f"/{name}", 60)), hint=hint))
