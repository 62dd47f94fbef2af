"""Lets the commands that answer a question reach those of other chats, as `/allow 17@3fa9c1`."""

import hashlib
import re
from collections.abc import Callable, Coroutine
from dataclasses import replace
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown, inline_code
from gateway.orchestrator.agent.tools.question import answer_question
from gateway.orchestrator.alerts import texts
from gateway.orchestrator.chat.chat import Chat
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.chat.commands import answers
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.commands.texts import ALREADY_SETTLED
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.texts import OWNERS_ONLY
from gateway.v1.events_pb2 import Display, Event

Spawn = Callable[[Coroutine[None, None, None]], object]

_SHOWN = 10
_ADDRESSED = re.compile(r"(\d+)@([0-9a-f]{6})\b\s*(.*)", re.DOTALL)


def commands(chats: Chats, spawn: Spawn) -> list[Command]:
    answering = partial(_answer, chats, spawn)
    handlers = {"approvals": partial(_list, chats)} | dict.fromkeys(
        ("allow", "always", "deny", "answer"), answering
    )
    return [
        replace(each, handler=partial(handlers[each.names[0]], each)) if each.names[0] in handlers else each
        for each in answers.COMMANDS
    ]


def _tag(chat: Chat) -> str:
    """A chat's name may be too long for a button."""
    return hashlib.sha256(chat.log.chat.encode()).hexdigest()[:6]


def _name(settings: Settings, chat: Chat) -> str:
    return inline_code(shorten(chat.log.person(settings.config).name or chat_of(chat.log.chat), 40))


def waiting_in(chats: Chats) -> list[tuple[Chat, Event]]:
    """All that waits for an answer, oldest first. A task's question counts unless its chat has a copy."""
    real = [each for each in chats.loaded if each.log.chat == chat_of(each.log.chat)]
    waiting = [(chat, asked) for chat in real for asked in chat.log.state.open_prompts]
    copied = {asked.task_log for _, asked in waiting if asked.HasField("question_asked")}
    for chat in chats.loaded:
        if chat not in real and chat.log.chat not in copied and (asked := chat.log.state.waiting_question):
            waiting.append((chat, asked))
    return sorted(waiting, key=lambda each: each[1].time_ms)


def referral_key(chat: Chat, asked: Event) -> str:
    return f"referred {chat.log.chat} {asked.seq} {asked.time_ms}"


async def _list(chats: Chats, local: Command, call: Invocation) -> list[Event]:
    if not call.person.is_owner:
        return await local.handler(call)
    waiting = [(chat, asked) for chat, asked in waiting_in(chats) if chat.log is not call.log]
    events = await local.handler(call) if call.state.open_prompts or not waiting else []
    is_private = not call.log.channel().is_shared
    events += [copy_of(call.settings, chat, asked, is_private=is_private) for chat, asked in waiting[:_SHOWN]]
    if waiting[_SHOWN:]:
        events.append(notice(call.say(texts.MORE_WAIT, count=len(waiting) - _SHOWN)))
    return events


def copy_of(settings: Settings, chat: Chat, asked: Event, *, is_private: bool) -> Event:
    """The whole question, with its command or diff, so that nothing is allowed unseen."""
    copy, number = Event(display=asked.display), f"{asked.seq}@{_tag(chat)}"
    is_question = asked.HasField("question_asked")
    calls = (asked.approval_asked, *asked.approval_asked.others)
    reasons = [escape_markdown(each.request.for_owner) for each in calls if each.request.for_owner]
    if not is_private:
        # Whether or not there are reasons, since that too would tell the member something.
        is_members = not is_question and not chat.log.person(settings.config).is_owner
        reasons = [settings.say(texts.ASK_WHY_DIRECTLY)] * is_members
    lines = [
        settings.say(texts.WAITS_IN, chat=_name(settings, chat)),
        asked.display.markdown.replace(f"`/allow {asked.seq} ", f"`/allow {number} "),
        *reasons,
        settings.say(texts.HOW_TO_ANSWER if is_question else texts.HOW_TO_DECIDE, number=number),
    ]
    copy.display.markdown, copy.display.kind, copy.display.quiet = (
        "\n\n".join(lines),
        Display.KIND_NOTICE,
        False,
    )
    for index, button in enumerate(copy.display.buttons, 1):
        addressed = button.command.replace(f" {asked.seq}", f" {number}", 1)
        button.command = f"/answer {number} {index}" if is_question else addressed
    return copy


async def _answer(chats: Chats, spawn: Spawn, local: Command, call: Invocation) -> list[Event]:
    if not call.argument and not call.state.open_prompts:  # It may be meant for another chat's question.
        return await _list(chats, local, call)
    if not (addressed := _ADDRESSED.fullmatch(call.argument)):
        return await local.handler(call)
    if not call.person.is_owner:
        raise GatewayError(call.say(OWNERS_ONLY))
    seq, tag, rest = addressed.groups()
    if not (chat := next((each for each in chats.loaded if _tag(each) == tag), None)):
        return [notice(call.say(ALREADY_SETTLED))]
    key = f"answer from {call.log.chat} {call.message.seq} {call.message.time_ms}"
    reply = notice(call.say(texts.PASSED_ON, chat=_name(call.settings, chat)))
    if not chat.log.seq_of(key):
        asked = next(
            (each for where, each in waiting_in(chats) if (where, str(each.seq)) == (chat, seq)), None
        )
        if not asked or asked.HasField("question_asked") != ("answer" in local.names):
            return [notice(call.say(ALREADY_SETTLED))]
        if asked.HasField("question_asked"):
            if not rest:
                raise call.misuse(f"/answer {seq}@{tag} TEXT")
            options = {str(index): each for index, each in enumerate(asked.question_asked.options, 1)}
            events = [answer_question(asked, options.get(rest, rest))]
        else:
            events = await local.handler(replace(call, log=chat.log, argument=f"{seq} {rest}"))
        chat.log.append(*events, request_id=key)
        if referred := call.log.seq_of(referral_key(chat, asked)):
            for closed in (closed for each in events for closed in each.closes):
                reply.closes.add(seq=referred, outcome=closed.outcome)
    spawn(chat.resume())  # Not awaited: two chats that answered each other would wait for ever.
    return [reply]
