"""Words what a command changed, in few tokens."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from gateway.toolrunner.base.output import CHANGES_LINE_BYTES
from gateway.toolrunner.files.diff import MAX_SHOWN_CHARS, changed_lines
from gateway.toolrunner.files.guards import placeholder_in
from gateway.toolrunner.files.syntax import syntax_warning
from gateway.v1.toolrunner_pb2 import Changes

_MAX_EXAMINED_FILES = 3
_VERBS = {"added": "Created", "modified": "Changed", "moved": "Moved", "deleted": "Removed"}

Contents = dict[str, tuple[Path, bytes | None, bytes | None]]
"""By name: each file's path, and its content before and after. None stands for no file."""


def summary(changes: Changes) -> str:
    """Names while they fit, and counts otherwise."""
    labels = {file.path: _label(file) for file in changes.files if file.change == "modified"}
    sentences, room = [], CHANGES_LINE_BYTES - 70
    for group in changes.groups:
        names = ", ".join(labels.get(name, name) for name in group.names)
        if not names or (left := room - len(names.encode())) < 0:
            names = f"{group.count} file{'s' * (group.count > 1)}"
        else:
            room, names = left, names + f" ({group.count} files)" * (group.count > len(group.names))
        sentences.append(f"{_VERBS[group.change]}: {names}.")
    return " ".join(sentences)


def _label(file: Changes.ChangedFile) -> str:
    if file.lines_added or file.lines_removed:
        return f"{file.path} (+{file.lines_added} -{file.lines_removed} lines)"
    return file.path


def details(contents: Contents, secrets: Sequence[str]) -> Iterator[str]:
    """The changed lines of a small change, then what looks wrong."""
    written = [
        (name, path, before, after)
        for name, (path, before, after) in contents.items()
        if after is not None and b"\0" not in (before or b"") + after
    ]
    room = MAX_SHOWN_CHARS
    for name, path, before, after in written[:_MAX_EXAMINED_FILES]:
        old, new = _masked(before, secrets), _masked(after, secrets)
        lines = changed_lines(old, new) if before is not None else ""
        if lines and (room := room - len(lines)) >= 0:
            yield f"{name}:\n{lines}" if len(contents) > 1 else lines
        if placeholder := placeholder_in(name, old, new):
            yield f'But "{placeholder}" is a placeholder. The old text in its place is gone from {name}.'
        if warning := syntax_warning(path, name, old.encode(), new.encode()):
            yield warning


def _masked(data: bytes | None, secrets: Sequence[str]) -> str:
    text = (data or b"").decode("utf-8-sig", "replace")
    for secret in secrets:
        text = text.replace(secret, "[secret]")
    return text
