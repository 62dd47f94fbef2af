"""Unified diffs for people, in bounded time."""

import difflib
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gateway.toolrunner.files.text import split_lines
from gateway.v1.toolrunner_pb2 import Changes

_CONTEXT = 3
_MAX_COMPARED_LINES = 2000  # difflib is quadratic.
_MAX_SHOWN_LINES = 6
MAX_SHOWN_CHARS = 400


@dataclass(frozen=True)
class Diff:
    text: str
    complete: bool


def unified_diff(name: str, before: bytes | None, after: bytes | None) -> Diff:
    if any(b"\0" in (data or b"") for data in (before, after)):
        return Diff(f"Binary files {_side('a', name, before)} and {_side('b', name, after)} differ\n", True)
    old, new = (split_lines((data or b"").decode("utf-8-sig", "replace")) for data in (before, after))
    start = max(common_length(old, new) - _CONTEXT, 0)
    old, new = old[start:], new[start:]
    if (end := common_length(old[_CONTEXT:][::-1], new[_CONTEXT:][::-1]) - _CONTEXT) > 0:
        old, new = old[:-end], new[:-end]
    complete = min(len(old), len(new)) <= _MAX_COMPARED_LINES
    if not complete:
        old, new = old[:_MAX_COMPARED_LINES], new[:_MAX_COMPARED_LINES]
    lines = [f"--- {_side('a', name, before)}", f"+++ {_side('b', name, after)}"]
    for line in list(difflib.unified_diff(old, new, n=_CONTEXT))[2:]:
        if line.startswith("@@"):
            line = re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + start), line)
        lines.append(line.rstrip("\r\n"))
        if not line.endswith(("\r", "\n")):
            lines.append("\\ No newline at end of file")
    return Diff("\n".join(lines) + "\n", complete)


def changed_file(name: str, before: bytes | None, after: bytes | None) -> Changes.ChangedFile:
    """The record of a change. In a stretch too long to compare, a line that only moved is not counted."""
    kind = "added" if before is None else "deleted" if after is None else "modified"
    digest = "" if after is None else hashlib.sha256(after).hexdigest()[:40]
    if any(b"\0" in (data or b"") for data in (before, after)):
        return Changes.ChangedFile(path=name, change=kind, binary=True, digest=digest)
    old, new = _differing_stretch(
        *(split_lines((data or b"").decode(errors="replace")) for data in (before, after))
    )
    if max(len(old), len(new)) <= _MAX_COMPARED_LINES:
        kept = sum(block.size for block in difflib.SequenceMatcher(None, old, new).get_matching_blocks())
    else:
        kept = (Counter(old) & Counter(new)).total()
    return Changes.ChangedFile(
        path=name, change=kind, lines_added=len(new) - kept, lines_removed=len(old) - kept, digest=digest
    )


def changed_lines(before: str, after: str) -> str:
    """A small change as `-old` and `+new` lines, for the model. Empty for a larger one."""
    old, new = _differing_stretch(
        *([line.rstrip("\r\n") for line in split_lines(text)] for text in (before, after))
    )
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        return ""
    lines = [line for line in list(difflib.unified_diff(old, new, n=0))[2:] if not line.startswith("@@")]
    text = "\n".join(lines)
    return text if len(lines) <= _MAX_SHOWN_LINES and len(text) <= MAX_SHOWN_CHARS else ""


def _differing_stretch(old: list[str], new: list[str]) -> tuple[list[str], list[str]]:
    start = common_length(old, new)
    end = common_length(old[start:][::-1], new[start:][::-1])
    return old[start : len(old) - end], new[start : len(new) - end]


def _side(prefix: str, name: str, data: bytes | None) -> str:
    if data is None:
        return "/dev/null"
    return name if name.startswith("/") else f"{prefix}/{name}"


def common_length(old: Sequence[str], new: Sequence[str]) -> int:
    differing = (index for index, (left, right) in enumerate(zip(old, new, strict=False)) if left != right)
    return next(differing, min(len(old), len(new)))
