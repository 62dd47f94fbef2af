"""Ends a call's result with what the journal says that it changed."""

import os
import time
from functools import partial
from pathlib import Path

from gateway.common.config import Config
from gateway.common.disk_use import size_in_words
from gateway.toolrunner.base.draft import Draft
from gateway.toolrunner.base.output import CHANGES_LINE_BYTES, Cap, first_bytes
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.recording import Recording
from gateway.toolrunner.calls.decision import output_cap
from gateway.toolrunner.calls.effect_notes import Contents, details, summary
from gateway.toolrunner.journal import Recorder, Stretch
from gateway.toolrunner.journal.states import is_under
from gateway.toolrunner.sandbox.environment import gateway_secrets
from gateway.toolrunner.undo import space
from gateway.toolrunner.undo.checkpoints import Checkpoints
from gateway.toolrunner.undo.news import MOVED, News
from gateway.toolrunner.undo.report import MAX_READ_FILES, described, versions_of
from gateway.v1.toolrunner_pb2 import Changes, RunToolRequest, ToolResult

_MAX_EXAMINED_FILES = 20
_HOW_TO_ASK = 'If it is needed, run a command for it with access="no_undo" to ask the owner.'
_KEPT = "[{size} of it stays on the disk for undo, until the owner frees it. Remove nothing more for that.]"


def recording_for(
    call: RunToolRequest, config: Config, checkpoints: Checkpoints, draft: Draft | None = None
) -> Recording:
    # A watch may run thousands of times a day, and a day's runs are one checkpoint.
    unnamed = f"watch-{time.strftime('%F')}" if call.routine else f"call-{call.call_id}"
    is_aside = call.aside or not call.checkpoint_id
    chat, folder = (draft.chat, draft.copy) if draft else (call.for_chat or call.chat, call.workdir)
    stretch = Stretch(chat, call.checkpoint_id or unnamed, os.fsencode(folder), call.stage, is_aside)
    return Recording(
        checkpoints.journal, stretch, partial(_add_effects, checkpoints, config, output_cap(call, config))
    )


def _add_effects(
    checkpoints: Checkpoints, config: Config, cap: Cap, recorder: Recorder, result: ToolResult
) -> None:
    """A file tool has told the model its change already, so it gets only the record."""
    changes, contents, protected = Changes(), Contents(), checkpoints.protected
    has_caches = False
    if recorder.stretch_id:
        with checkpoints.news_of_call(recorder) as news:
            changes, has_caches = described(news, protected, MAX_READ_FILES), news.has_caches
            contents = {} if recorder.rules.names_each_file else _contents(news, recorder, protected)
    result.changed.extend(changes.files)
    result.groups.extend(changes.groups)
    if recorder.rules.names_each_file:
        return
    notes = [f"[{each}]" for each in (*recorder.refusals, *[_HOW_TO_ASK] * recorder.wants_approval)]
    if recorder.refusals and result.outcome == ToolResult.OUTCOME_OK:
        result.outcome = ToolResult.OUTCOME_ERROR
    # What still runs, or acts beyond the journal, may well change something.
    is_all_seen = not (result.irreversible or result.goes_on or has_caches)
    is_all_seen &= not recorder.has_written_elsewhere
    result.meant_to_change = recorder.rules.means_to_write and (bool(changes.groups) or is_all_seen)
    result.changed_unseen = recorder.rules.means_to_write and not is_all_seen
    if line := summary(changes) or ("No file changed." if result.meant_to_change else ""):
        notes.append(f"[{first_bytes(line, CHANGES_LINE_BYTES - 3)}]")
    if recorder.kept_bytes and (kept := space.kept_by(checkpoints.journal, [recorder.stretch_id])):
        notes.append(_KEPT.format(size=size_in_words(kept.bytes, "en")))
    result.content = "\n".join([result.content, *notes])
    for detail in details(contents, gateway_secrets(config)):
        if cap.fits(longer := f"{result.content}\n{detail}"):
            result.content = longer


def _contents(news: News, recorder: Recorder, protected: Protected) -> Contents:
    """Of the files that the model may read."""
    contents = Contents()
    for item in news.items(_MAX_EXAMINED_FILES):
        is_allowed = any(is_under(item.path, folder) for folder in recorder.rules.folders)
        if item.kind != MOVED and is_allowed and (versions := versions_of(news, item, protected)):
            contents[news.naming.name(item.path)] = (Path(os.fsdecode(item.path)), *versions)
    return contents
