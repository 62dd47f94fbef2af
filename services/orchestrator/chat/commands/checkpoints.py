"""`/changes`, `/diff` and `/undo`. A button passes the id of its checkpoint, and the owner its number."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, changed_files, notice, one_line
from gateway.orchestrator.log.state import first_seq_of
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Button, Event, NoteLeft
from gateway.v1.toolrunner_pb2 import Changes, UndoRequest, UndoResponse

_INLINE_DIFF_CHARS = 3000
_NAMES_IN_A_LINE = 4
_NUMBER = re.compile(r"#?([0-9]{1,9})")
_ID = re.compile(r"\d{1,15}-[0-9a-z]{1,20}")


UndoHook = Callable[[Invocation, str, Event], list[Event]]
"""Given the checkpoint that was undone and the reply, which it may add to. Its events are stored first."""


def checkpoint_named(call: Invocation, words: list[str], usage: str) -> str:
    if number := _NUMBER.fullmatch(" ".join(words)):
        return f"#{int(number[1])}"
    if words and not (len(words) == 1 and _ID.fullmatch(words[0])):
        raise call.misuse(usage)
    return "".join(words)


def _listed(call: Invocation, heading: Text, lines: list[str]) -> list[str]:
    return [f"{call.say(heading)}\n{bullets(lines)}"] if lines else []


async def _nothing(toolrunner: ToolrunnerClient, call: Invocation, checkpoint_id: str) -> Event:
    if checkpoint_id.startswith("#"):
        return notice(call.say(texts.NO_SUCH_CHANGE, number=checkpoint_id[1:]))
    has_others = not checkpoint_id and await toolrunner.checkpoints(call.log.chat)
    return notice(call.say(texts.ONLY_OTHER_CHANGES if has_others else texts.NO_CHANGES))


async def _changes(toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    if not (listed := await toolrunner.checkpoints(call.log.chat)):
        return [notice(call.say(texts.NO_CHANGES))]
    return [notice("\n\n".join([*(_entry(call, each) for each in listed), call.say(texts.PICK_A_CHANGE)]))]


def _entry(call: Invocation, changes: Changes) -> str:
    time = datetime.fromtimestamp(changes.time_ms / 1000, call.settings.config.zone)
    names = [inline_code(file.path) for file in changes.files[:_NAMES_IN_A_LINE]]
    names += [f"+{more}"] if (more := len(changes.files) - len(names)) else []
    what = ", ".join(names) or escape_markdown("; ".join([*changes.unreached, *changes.commits[:1]]))
    return f"**{changes.number}.** {time:%Y-%m-%d %H:%M}, {_cause(call, changes)}: {what}"


def _cause(call: Invocation, changes: Changes) -> str:
    if changes.is_undo:
        return call.say(texts.BY_GOING_BACK if changes.is_aside else texts.BY_UNDO)
    if not _ID.fullmatch(changes.checkpoint_id):
        return call.say(texts.BY_CHECK)
    seq = first_seq_of(changes.checkpoint_id)
    source = next(call.log.read(seq - 1), Event())
    if source.seq != seq:  # It has been dropped from the log.
        return "…"
    return f"“{escape_markdown(one_line(source.work_queued.text or source.message_received.text, 60))}”"


async def _diff(toolrunner: ToolrunnerClient, blobs: Blobs, call: Invocation) -> list[Event]:
    checkpoint_id = checkpoint_named(call, call.argument.split(), "/diff [N]")
    changes = await toolrunner.changes(call.log.chat, checkpoint_id)
    if not changes:
        return [await _nothing(toolrunner, call, checkpoint_id)]
    files = bullets(changed_files(call.settings.config.language, changes)) or call.say(texts.NO_CHANGES)
    parts = [f"{call.say(texts.CHANGES, folder=inline_code(changes.workdir))}\n{files}"]
    markdown = "\n\n".join(
        parts + _listed(call, texts.NOT_COVERED, [*map(escape_markdown, changes.not_covered)])
    )
    if len(changes.diff) <= _INLINE_DIFF_CHARS:
        return [notice(markdown, verbatim=changes.diff)]
    return [notice(markdown, files=[await blobs.save_text("changes.diff", changes.diff)])]


async def _undo(toolrunner: ToolrunnerClient, hooks: Sequence[UndoHook], call: Invocation) -> list[Event]:
    words = call.argument.lower().split()
    checkpoint_id = checkpoint_named(call, [word for word in words if word != "force"], "/undo [force] [N]")
    if call.state.has_work:
        raise GatewayError(call.say(texts.BUSY))
    request = UndoRequest(
        request_id=f"{call.message.seq}-undo{call.message.time_ms:x}",
        chat=call.log.chat,
        checkpoint_id=checkpoint_id,
        force="force" in words,
    )
    if not (undone := await toolrunner.undo(request)):
        return [await _nothing(toolrunner, call, checkpoint_id)]
    reply = notice("\n\n".join(_account(call, undone, is_latest=not checkpoint_id)))
    if undone.conflicts or undone.kept:
        label = call.say(texts.OVERWRITE if undone.conflicts else texts.REMOVE_TOO)
        command = f"/undo force {undone.checkpoint_id}"
        reply.display.buttons.append(Button(label=label, command=command, style=Button.STYLE_NEGATIVE))
    if changed := [*undone.restored, *undone.moved_back]:
        names = ", ".join(changed[:20])
        reply.note_left.CopyFrom(NoteLeft(content=f"[The owner undid the latest changes to: {names}]"))
    return [*(event for hook in hooks for event in hook(call, undone.checkpoint_id, reply)), reply]


def _account(call: Invocation, undone: UndoResponse, *, is_latest: bool) -> list[str]:
    """What could not be undone comes first."""
    removed = set(undone.removed)
    parts = [call.say(texts.UNDO_TAKEN_BACK)] if undone.was_undo else []
    parts += _listed(call, texts.NOT_UNDONE, [*map(escape_markdown, undone.unreached)])
    for heading, names in (
        (texts.LAST_COPIES, undone.kept),
        (texts.CONFLICTS, undone.conflicts),
        (texts.RESTORED, [name for name in undone.restored if name not in removed]),
        (texts.MOVED_BACK, undone.moved_back),
        (texts.REMOVED, undone.removed),
    ):
        parts += _listed(call, heading, [*map(inline_code, names)])
    if undone.restored or undone.moved_back:
        parts.append(call.say(texts.UNDO_EARLIER if undone.was_undo else texts.UNDO_AGAIN))
    elif not (undone.conflicts or undone.kept):
        parts.append(call.say(texts.NOTHING_TO_PUT_BACK if is_latest else texts.NOTHING_PUT_BACK))
    rest = [escape_markdown(line) for line in undone.not_covered if line not in undone.unreached]
    return parts + _listed(call, texts.NOT_COVERED, rest)


def commands(toolrunner: ToolrunnerClient, blobs: Blobs, hooks: Sequence[UndoHook]) -> list[Command]:
    return [
        Command(("changes",), partial(_changes, toolrunner), texts.HELP_CHANGES),
        Command(("diff",), partial(_diff, toolrunner, blobs), texts.HELP_DIFF, "[N]"),
        Command(("undo",), partial(_undo, toolrunner, hooks), texts.HELP_UNDO, "[N]"),
    ]
