"""`/changes`, `/diff` and `/undo`. A button passes the id of its checkpoint, and the owner its number."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from gateway.common.disk_use import size_in_words
from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.change_words import UNDONE, in_a_line
from gateway.orchestrator.chat.commands import texts, undo_texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, changed_files, notice, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import first_seq_of
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, ClosedDisplay, Event, NoteLeft
from gateway.v1.toolrunner_pb2 import Changes, GetChangesRequest, UndoRequest, UndoResponse

_INLINE_DIFF_CHARS = 3000
_LINES_SHOWN = 15
_NOTABLE_BYTES = 1_000_000
_NUMBER = re.compile(r"#?([0-9]{1,9})")
_ID = re.compile(r"\d{1,15}-[0-9a-z]{1,20}")
_QUOTED = re.compile(r"""["'`“«](.+)["'`”»]""", re.DOTALL)


UndoHook = Callable[[Invocation, UndoResponse, Event], list[Event]]
"""Given what was undone and the reply, which it may add to. Its events are stored first."""


class Choice(NamedTuple):
    checkpoint_id: str = ""
    """Empty for the conversation's latest."""
    only: tuple[str, ...] = ()


def chosen(words: str) -> Choice:
    """From `[N] [PATH]`."""
    first, rest = _first_word(words)
    number = _NUMBER.fullmatch(first)
    checkpoint_id = f"#{int(number[1])}" if number else first if _ID.fullmatch(first) else ""
    path = rest if checkpoint_id else words.strip()
    return Choice(
        checkpoint_id, (quoted[1] if (quoted := _QUOTED.fullmatch(path)) else path,) if path else ()
    )


def _first_word(words: str) -> tuple[str, str]:
    first, rest = [*words.split(maxsplit=1), "", ""][:2]
    return first, rest.strip()


def closing_buttons(call: Invocation, checkpoint_id: str, outcome: Text) -> list[ClosedDisplay]:
    """For the reports whose buttons offer to keep, undo, apply or discard that work."""
    offers = {f"/{verb} {checkpoint_id}" for verb in ("undo", "discard", "tasks discard")} | {
        f"/tasks apply {checkpoint_id} force"
    }
    shown: set[int] = set()
    for event in call.log.read(first_seq_of(checkpoint_id)) if _ID.fullmatch(checkpoint_id) else ():
        shown -= {each.seq for each in event.closes}
        shown |= {event.seq for each in event.display.buttons if each.command in offers}
    return [ClosedDisplay(seq=seq, outcome=call.say(outcome)) for seq in sorted(shown)]


def _listed(call: Invocation, heading: Text, lines: Sequence[str]) -> list[str]:
    return [f"{call.say(heading)}\n{bullets(lines, _LINES_SHOWN)}"] if lines else []


async def _nothing(toolrunner: ToolrunnerClient, call: Invocation, choice: Choice) -> Event:
    if choice.only:
        return notice(call.say(undo_texts.NO_SUCH_PATH, path=inline_code(one_line(choice.only[0], 200))))
    if choice.checkpoint_id.startswith("#"):
        return notice(call.say(undo_texts.NO_SUCH_CHANGE, number=choice.checkpoint_id[1:]))
    has_others = not choice.checkpoint_id and (await toolrunner.checkpoints(call.log.chat)).checkpoints
    return notice(call.say(undo_texts.ONLY_OTHER_CHANGES if has_others else undo_texts.NO_CHANGES))


async def _changes(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    listed = await toolrunner.checkpoints(call.log.chat)
    if not listed.checkpoints:
        return [notice(call.say(undo_texts.NO_CHANGES))]
    advice = call.say(undo_texts.PICK_A_CHANGE)
    if listed.kept_bytes >= _NOTABLE_BYTES:
        size = size_in_words(listed.kept_bytes, call.settings.config.language)
        advice += " " + call.say(undo_texts.KEPT_IN_ALL, size=size)
    return [notice("\n\n".join([*(_entry(call, each) for each in listed.checkpoints), advice]))]


def _entry(call: Invocation, changes: Changes) -> str:
    config = call.settings.config
    time = datetime.fromtimestamp(changes.time_ms / 1000, config.zone)
    what = in_a_line(config.language, changes.groups) or escape_markdown(
        " ".join([*changes.unreached, *changes.not_covered])
    )
    return (
        f"**{changes.number}.** {time:%Y-%m-%d %H:%M}, {cause_of(call.settings, call.log, changes)}: {what}"
    )


def cause_of(settings: Settings, log: ChatLog, changes: Changes) -> str:
    if changes.is_undo:
        return settings.say(undo_texts.BY_GOING_BACK if changes.is_aside else undo_texts.BY_UNDO)
    if not _ID.fullmatch(changes.checkpoint_id):
        return settings.say(undo_texts.BY_A_COMMAND)
    if "-j" in changes.checkpoint_id:
        return settings.say(undo_texts.BY_A_JOB)
    seq = first_seq_of(changes.checkpoint_id)
    source = next(log.read(seq - 1), Event())
    if source.seq != seq:  # It has been dropped from the log.
        return "…"
    return f"“{escape_markdown(one_line(source.work_queued.text or source.message_received.text, 60))}”"


async def _diff(toolrunner: ToolrunnerClient, blobs: Blobs, call: Invocation) -> list[Event]:
    choice = chosen(call.argument)
    request = GetChangesRequest(chat=call.log.chat, checkpoint_id=choice.checkpoint_id, only=choice.only)
    request.since_ms = call.state.started_ms
    if not (changes := await toolrunner.changes(request)):
        return [await _nothing(toolrunner, call, choice)]
    return [await shown_diff(call, blobs, changes)]


async def shown_diff(call: Invocation, blobs: Blobs, changes: Changes) -> Event:
    language = call.settings.config.language
    files = changed_files(language, changes)
    heading = call.say(undo_texts.CHANGES, folder=inline_code(changes.workdir))
    heading += f" {in_a_line(language, changes.groups)}" if len(files) > _LINES_SHOWN else ""
    parts = [f"{heading}\n{bullets(files, _LINES_SHOWN)}"] if files else []
    parts += _listed(call, undo_texts.COMMITS, [*map(escape_markdown, changes.commits)])
    markdown = "\n\n".join([*parts, *map(escape_markdown, [*changes.unreached, *changes.not_covered])])
    if len(changes.diff) <= _INLINE_DIFF_CHARS:
        return notice(markdown, verbatim=changes.diff)
    return notice(markdown, files=[await blobs.save_text("changes.diff", changes.diff)])


async def _undo(toolrunner: ToolrunnerClient, hooks: Sequence[UndoHook], call: Invocation) -> list[Event]:
    verb, rest = _first_word(call.argument)
    if verb.lower() == "free":
        return await _free(toolrunner, call, chosen(rest))
    force = "force" in (verb.lower(), rest.lower())
    choice = chosen(rest if verb.lower() == "force" else verb if force else call.argument)
    if call.state.has_work:
        raise GatewayError(call.say(texts.BUSY))
    request = UndoRequest(
        request_id=f"{call.message.seq}-undo{call.message.time_ms:x}",
        chat=call.log.chat,
        checkpoint_id=choice.checkpoint_id,
        only=choice.only,
        force=force,
        since_ms=call.state.started_ms,
    )
    if not (undone := await toolrunner.undo(request)):
        return [await _nothing(toolrunner, call, choice)]
    workdir = call.state.workdir or str(call.settings.config.workdir.resolve())
    parts = (
        [call.say(undo_texts.IN_FOLDER, folder=inline_code(undone.workdir))]
        if undone.workdir != workdir
        else []
    )
    parts += _account(call, undone)
    if not (undone.groups or undone.conflicts or undone.kept or undone.repositories):
        parts.append(call.say(await _why_nothing(toolrunner, request, undone)))
    reply = notice("\n\n".join(parts))
    if undone.conflicts or undone.kept or (undone.repositories and not force):
        label = call.say(undo_texts.REMOVE_TOO if undone.kept else undo_texts.OVERWRITE)
        command = " ".join(["/undo force", undone.checkpoint_id, *choice.only])
        reply.display.buttons.append(Button(label=label, command=command, style=Button.STYLE_NEGATIVE))
    if undone.groups:
        reply.note_left.CopyFrom(
            NoteLeft(content=f"[The owner undid changes. {in_a_line('en', undone.groups, UNDONE)}]")
        )
    return [*(event for hook in hooks for event in hook(call, undone, reply)), reply]


async def _why_nothing(toolrunner: ToolrunnerClient, request: UndoRequest, undone: UndoResponse) -> Text:
    if not undone.unreached:
        return undo_texts.NOTHING_PUT_BACK
    asked = GetChangesRequest(chat=request.chat, checkpoint_id=undone.checkpoint_id, brief=True)
    changes = await toolrunner.changes(asked)
    # The next bare undo passes over a turn only if it changed no file at all.
    is_passed_over = not request.checkpoint_id and not (changes and changes.groups)
    return undo_texts.NOTHING_TO_PUT_BACK if is_passed_over else undo_texts.UNDO_EARLIER


async def _free(toolrunner: ToolrunnerClient, call: Invocation, choice: Choice) -> list[Event]:
    if choice.only:
        raise call.misuse("/undo free [N]")
    size = await toolrunner.free_kept(call.log.chat, choice.checkpoint_id)
    words = undo_texts.FREED if size else undo_texts.NOTHING_TO_FREE
    reply = notice(call.say(words, size=size_in_words(size, call.settings.config.language)))
    for event in call.log.read(call.state.reset_seq):
        if [each.command for each in event.display.buttons] == [f"/undo free {choice.checkpoint_id}"]:
            reply.closes.add(seq=event.seq, outcome=call.say(undo_texts.WAS_FREED))
    return [reply]


def _account(call: Invocation, undone: UndoResponse) -> list[str]:
    """What could not be undone comes first."""
    parts = [call.say(undo_texts.UNDO_TAKEN_BACK)] if undone.was_undo and undone.groups else []
    parts += _listed(call, undo_texts.NOT_UNDONE, [*map(escape_markdown, undone.unreached)])
    for heading, names in (
        (undo_texts.LAST_COPIES, undone.kept),
        (undo_texts.REPOSITORIES, undone.repositories),
        (undo_texts.CONFLICTS, undone.conflicts),
    ):
        parts += _listed(call, heading, [*map(inline_code, names)])
    if undone.groups:
        parts.append(in_a_line(call.settings.config.language, undone.groups, UNDONE))
        parts.append(call.say(undo_texts.UNDO_EARLIER if undone.was_undo else undo_texts.UNDO_AGAIN))
    return parts


def commands(toolrunner: ToolrunnerClient, blobs: Blobs, hooks: Sequence[UndoHook]) -> list[Command]:
    return [
        Command(("changes",), partial(_changes, toolrunner), texts.HELP_CHANGES),
        Command(("diff",), partial(_diff, toolrunner, blobs), texts.HELP_DIFF, "[N] [PATH]"),
        Command(("undo",), partial(_undo, toolrunner, hooks), texts.HELP_UNDO, "[N] [PATH]"),
    ]
