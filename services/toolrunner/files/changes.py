"""What the writing tools share: work a change out, show it, and make it whole or not at all."""

import asyncio
import errno
import hashlib
import os
import secrets
import stat
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from gateway.common.files import write_atomically
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.output import head
from gateway.toolrunner.base.recording import as_bytes
from gateway.toolrunner.base.tool import Context, Plan, StaleError, ToolError
from gateway.toolrunner.base.undecodable import spell_strays
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.diff import unified_diff
from gateway.toolrunner.files.paths import explaining, open_file, pinned, shown
from gateway.toolrunner.files.syntax import syntax_warning
from gateway.toolrunner.journal import Act, Recorder, RefusedError, Rules
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_EDITED_BYTES = 10_000_000
_MAX_ASKED_DIFF_BYTES = 200_000
_MAX_RESULT_DIFF_BYTES = 20_000
_SYNTAX_SECONDS = 5

os.umask(_UMASK := os.umask(0o022))  # It can only be read by setting it.


@dataclass(frozen=True)
class Change:
    """None stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None
    moved_from: Path | None = None


Prepare = Callable[[], tuple[Sequence[Change], str]]
"""Works out the changes, and what to tell the model once they are made. Writes nothing."""


def current_bytes(path: Path, context: Context) -> bytes | None:
    """As the model sees them, with secrets masked. A change is worked out on these."""
    context.masks.learn_files([str(path)])
    return (data := _real_bytes(path, context)) and context.masks.hide_bytes(data)


def _with_secrets(change: Change, context: Context) -> Change:
    """A secret goes back only into the file that it came from."""
    before = _real_bytes(change.path, context)
    if (before and context.masks.hide_bytes(before)) != change.before:
        raise StaleError
    original = _real_bytes(change.moved_from, context) if change.moved_from else before
    try:
        after = change.after and context.masks.restore(change.after, original or b"")
    except KeyError as error:
        name = shown(change.path, context.workdir)
        raise ToolError(
            f"{error.args[0]} only stands for a secret, which {name} does not hold. Have the code read the "
            "variable, or copy the line with a command."
        ) from None
    return replace(change, before=before, after=after)


def _real_bytes(path: Path, context: Context) -> bytes | None:
    with explaining(path, context.workdir):
        try:
            with open_file(path) as file:
                too_large = os.fstat(file.fileno()).st_size > MAX_EDITED_BYTES
                data = b"" if too_large else file.read()
        except FileNotFoundError:
            return None
    if too_large:
        name = shown(path, context.workdir)
        raise ToolError(f"{name} is over {MAX_EDITED_BYTES:,} bytes. Change it with a shell command.")
    return data


async def plan_changes(paths: Sequence[Path], prepare: Prepare, context: Context) -> Plan:
    question = judge_paths(paths, context, write=True)

    def plan() -> Plan:
        changes, report = prepare()
        if any(len(change.after or b"") > MAX_EDITED_BYTES for change in changes):
            raise ToolError(f"The file would be over {MAX_EDITED_BYTES:,} bytes. Use a shell command.")
        diffs = [unified_diff(shown(each.path, context.workdir), each.before, each.after) for each in changes]
        whole = "".join(diff.text for diff in diffs)
        changes = [_with_secrets(each, context) for each in changes]
        real = {shown(each.path, context.workdir): each for each in changes if each.before != each.after}
        if real:
            report = "\n".join([report, *_syntax_warnings(real)])
        else:
            names = ", ".join(shown(path, context.workdir) for path in paths)
            report = f"Nothing changed: {names} already had that content."

        def diff_within(size: int) -> str:
            kept = head(whole, size, size)
            complete = kept == whole and all(diff.complete for diff in diffs)
            return kept if complete else f"{kept}\n{texts.DIFF_CUT(context.config.language)}\n"

        async def run() -> ToolResult:
            recording = context.recording
            recorder = recording.journal.recorder(
                recording.stretch, Rules(as_bytes(context.allowed_dirs), names_each_file=True)
            )
            try:
                _commit(
                    changes, context, recorder
                )  # With no await inside, neither Cancel nor another call can split it.
            except RefusedError:
                raise ToolError(" ".join([*recorder.refusals, "Tell the user."])) from None
            result = ToolResult(
                outcome=ToolResult.OUTCOME_OK,
                content=report,
                diff=diff_within(_MAX_RESULT_DIFF_BYTES),
                files_read=[spell_strays(str(each.path)) for each in changes if each.before is not None],
            )
            return await recording.report(recorder, result)

        covers = [f"{change.path} {_digest(change.before)}" for change in changes]
        return Plan(diff_within(_MAX_ASKED_DIFF_BYTES), run, question, covers)

    try:
        return await asyncio.to_thread(plan)
    except ToolError as error:
        if not question and not context.approved:
            raise
        failure = error

    # The error may quote a file that the model may not read, so it waits for the owner too.
    # And if the owner approved a diff that applied then, this plan's fingerprint shows it to be stale.
    async def fail() -> ToolResult:
        raise failure

    names = [str(path) for path in paths]
    subject = "\n".join([*names, texts.CANNOT_APPLY(context.config.language)])
    return Plan(subject, fail, question, covers=names, repeatable=True)


def _syntax_warnings(changes: dict[str, Change]) -> list[str]:
    deadline = time.monotonic() + _SYNTAX_SECONDS
    in_time = ((name, each) for name, each in changes.items() if time.monotonic() < deadline)
    return [
        text for name, each in in_time if (text := syntax_warning(each.path, name, each.before, each.after))
    ]


def _digest(data: bytes | None) -> str:
    return "absent" if data is None else hashlib.sha256(data).hexdigest()


def _commit(changes: Sequence[Change], context: Context, recorder: Recorder) -> None:
    if any(_real_bytes(change.path, context) != change.before for change in changes):
        raise StaleError
    statuses = {change.path: change.path.stat() for change in changes if change.before is not None}
    with ExitStack() as undo:
        # Deletions go last, so that even a crash in the middle of a rename loses nothing.
        for change in sorted(changes, key=lambda each: each.after is None):
            if change.after == change.before:
                continue
            status = statuses.get(change.moved_from or change.path)
            with explaining(change.path, context.workdir):
                if change.before is not None and not os.access(change.path, os.W_OK):
                    raise PermissionError(errno.EACCES, "It is read-only")
                _make_folder(change.path.parent, undo, recorder)
                _put(change.path, change.after, status, recorder)
            undo.callback(_put, change.path, change.before, status, recorder)
        undo.pop_all()


def _make_folder(folder: Path, undo: ExitStack, recorder: Recorder) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.exists():
            with pinned(each.parent) as parent, recorder.changing(Act.MAKE, bytes(each)):
                (parent / each.name).mkdir()
            undo.callback(_remove_folder, each, recorder)


def _remove_folder(folder: Path, recorder: Recorder) -> None:
    with recorder.changing(Act.REMOVE, bytes(folder)):
        folder.rmdir()


def _put(path: Path, data: bytes | None, like: os.stat_result | None, recorder: Recorder) -> None:
    new = path.with_name(f".gateway-{secrets.token_hex(4)}")
    with pinned(path.parent) as folder:
        if data is not None:
            with recorder.changing(Act.MAKE, bytes(new)):
                write_atomically(
                    folder / new.name, data, stat.S_IMODE(like.st_mode) if like else 0o666 & ~_UMASK
                )
                with suppress(PermissionError):  # Only root can give a file to someone else.
                    if like:
                        os.chown(folder / new.name, like.st_uid, like.st_gid, follow_symlinks=False)
        try:
            if data is None:
                with recorder.changing(Act.REMOVE, bytes(path)):
                    (folder / path.name).unlink()
            else:
                with recorder.changing(Act.MOVE, bytes(new), bytes(path)):
                    (folder / new.name).replace(folder / path.name)
        except (OSError, RefusedError):
            with recorder.changing(Act.REMOVE, bytes(new)):
                (folder / new.name).unlink(missing_ok=True)
            raise
