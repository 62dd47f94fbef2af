"""`/diff`, `/undo` and `/keep`. A report's buttons pass the night's id, which names its checkpoint."""

import re

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown, inline_code
from gateway.orchestrator import approvals
from gateway.orchestrator.commands import texts
from gateway.orchestrator.commands.command import Command, Invocation
from gateway.orchestrator.displays import bullets, changed_files, notice
from gateway.orchestrator.log.state import first_seq_of
from gateway.orchestrator.night.record import NightRecord
from gateway.v1.events_pb2 import ApprovalAnswered, Button, ClosedDisplay, Event, NoteLeft
from gateway.v1.toolrunner_pb2 import UndoRequest

_INLINE_DIFF_CHARS = 3000
_ID = re.compile(r"\d{1,15}-[0-9a-z]{1,20}")


def _checkpoint_id(call: Invocation, words: list[str], usage: str) -> str:
    if words and not (len(words) == 1 and _ID.fullmatch(words[0])):
        raise call.misuse(usage)
    return "".join(words)


def _listed(call: Invocation, heading: Text, lines: list[str]) -> list[str]:
    return [f"{call.say(heading)}\n{bullets(lines)}"] if lines else []


async def _diff(call: Invocation) -> list[Event]:
    checkpoint_id = _checkpoint_id(call, call.argument.split(), "/diff")
    changes = await call.hub.toolrunner.changes(call.chat.log.chat, checkpoint_id)
    if not changes:
        return [notice(call.say(texts.NO_CHANGES))]
    files = bullets(changed_files(call.hub.config.language, changes)) or call.say(texts.NO_CHANGES)
    parts = [f"{call.say(texts.CHANGES, folder=inline_code(changes.workdir))}\n{files}"]
    markdown = "\n\n".join(
        parts + _listed(call, texts.NOT_COVERED, [*map(escape_markdown, changes.not_covered)])
    )
    if len(changes.diff) <= _INLINE_DIFF_CHARS:
        return [notice(markdown, verbatim=changes.diff)]
    return [notice(markdown, files=[await call.hub.blobs.save_text("changes.diff", changes.diff)])]


async def _undo(call: Invocation) -> list[Event]:
    words = call.argument.lower().split()
    checkpoint_id = _checkpoint_id(call, [word for word in words if word != "force"], "/undo [force]")
    if call.state.has_work:
        raise GatewayError(call.say(texts.BUSY))
    request = UndoRequest(
        request_id=f"{call.message.seq}-undo{call.message.time_ms:x}",
        chat=call.chat.log.chat,
        checkpoint_id=checkpoint_id,
        force="force" in words,
    )
    if not (undone := await call.hub.toolrunner.undo(request)):
        return [notice(call.say(texts.NO_CHANGES))]
    parts = _listed(call, texts.RESTORED, [*map(inline_code, undone.restored)])
    parts += [call.say(texts.UNDO_AGAIN)] if undone.restored else []
    if not (undone.restored or undone.conflicts):
        parts.append(call.say(texts.NO_CHANGES if checkpoint_id else texts.NOTHING_TO_PUT_BACK))
    parts += _listed(call, texts.CONFLICTS, [*map(inline_code, undone.conflicts)])
    parts += _listed(call, texts.NOT_COVERED, [*map(escape_markdown, undone.not_covered)])
    reply = notice("\n\n".join(parts))
    if undone.conflicts:
        command = f"/undo force {undone.checkpoint_id}"
        reply.display.buttons.append(
            Button(label=call.say(texts.OVERWRITE), command=command, style=Button.STYLE_NEGATIVE)
        )
    if undone.restored:
        names = ", ".join(undone.restored[:20])
        reply.note_left.CopyFrom(NoteLeft(content=f"[The owner undid the latest changes to: {names}]"))
    reply.closes.extend(_close_report(call, undone.checkpoint_id, texts.UNDONE))
    # Calls put aside by work that is now undone would land on the wrong files.
    stale = [each for each in call.state.approvals.values() if each.night_id == undone.checkpoint_id]
    return [
        *(approvals.answer_approval(call.hub, each, ApprovalAnswered.CHOICE_WITHDRAWN) for each in stale),
        reply,
    ]


async def _keep(call: Invocation) -> list[Event]:
    night_id = _checkpoint_id(call, call.argument.split(), "/keep")
    closes = _close_report(call, night_id, texts.KEPT) if night_id else []
    return [Event(closes=closes) if closes else notice(call.say(texts.KEPT))]


def _close_report(call: Invocation, night_id: str, outcome: Text) -> list[ClosedDisplay]:
    events = call.hub.store.read(call.chat.log.chat, first_seq_of(night_id))
    return [
        ClosedDisplay(seq=seq, outcome=call.say(outcome))
        for seq in NightRecord.of(night_id, events, 0).reports[-1:]
    ]


COMMANDS = [
    Command(("diff",), _diff, Text("show what the last turn changed", "показать, что изменил последний ход")),
    Command(("undo",), _undo, Text("take those changes back", "откатить эти изменения")),
    Command(("keep",), _keep),
]
