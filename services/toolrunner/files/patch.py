"""apply_patch. A hunk is placed by its content; its line number only chooses between equal places."""

import asyncio
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, Field

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.tool import Context, Plan, ToolError, tool
from gateway.toolrunner.files import guards
from gateway.toolrunner.files.changes import Change, current_bytes, plan_changes
from gateway.toolrunner.files.documents.writing import needs_making
from gateway.toolrunner.files.nearest import nearest_text
from gateway.toolrunner.files.patch_format import FilePatch, Hunk, parse_patch
from gateway.toolrunner.files.paths import resolve, shown
from gateway.toolrunner.files.text import Document, split_lines
from gateway.v1.toolrunner_pb2 import ToolSpec

_MAX_PATCH_CHARS = 1_000_000
_MAX_FILES = 200
_MAX_TOTAL_BYTES = 50_000_000
_MAX_COMPARISONS = 2_000_000


class PatchParams(ToolParams):
    patch: Annotated[
        str,
        Field(
            validation_alias=AliasChoices("patch", "diff", "input", "patch_text", "patchText"),
            max_length=_MAX_PATCH_CHARS,
        ),
    ]


@tool("apply_patch", ToolSpec.EFFECT_WRITE, PatchParams, "Apply a unified diff to one or more files.")
async def apply_patch(params: PatchParams, context: Context) -> Plan:
    patches = await asyncio.to_thread(parse_patch, params.patch)
    names = dict.fromkeys(name for patch in patches for name in (patch.old, patch.new) if name)
    if len(patches) > _MAX_FILES:
        raise ToolError(f"The patch touches over {_MAX_FILES} files. Split it.")
    paths = {name: resolve(name, context) for name in names}

    def prepare() -> tuple[list[Change], str]:
        before: dict[Path, bytes | None] = {}
        for path in paths.values():
            before[path] = current_bytes(path, context)
            if sum(len(data or b"") for data in before.values()) > _MAX_TOTAL_BYTES:
                raise ToolError(
                    f"The patched files are over {_MAX_TOTAL_BYTES:,} bytes in all. Split the patch."
                )
        after, origins = dict(before), dict[Path, Path]()
        try:
            for patch in patches:
                old, new = (paths[name] if name else None for name in (patch.old, patch.new))
                if patch.old and (new is None or patch.moves) and (context.workdir / patch.old).is_symlink():
                    raise ToolError(f"{patch.old} is a symlink. Remove or move it with the shell.")
                _apply_to_files(patch, old, new, after, is_guarded=context.config.write_guards)
                if (
                    new
                    and not patch.moves
                    and needs_making(new, (after[new] or b"").decode(errors="replace"))
                ):
                    raise ToolError(f"{patch.new} is not a text file. Make it with file_write.")
                if patch.moves and old and new:
                    origins[new] = old
        except ToolError as error:
            raise ToolError(f"No file was changed. {error}") from None
        changes = [
            Change(path, before[path], data, origins.get(path))
            for path, data in after.items()
            if data != before[path]
        ]
        report = [f"{_verb(change)} {shown(change.path, context.workdir)}." for change in changes]
        return changes, "\n".join(report)

    return await plan_changes(list(paths.values()), prepare, context)


def _verb(change: Change) -> str:
    return "Created" if change.before is None else "Deleted" if change.after is None else "Patched"


def _apply_to_files(
    patch: FilePatch, old: Path | None, new: Path | None, files: dict[Path, bytes | None], *, is_guarded: bool
) -> None:
    name = patch.old or patch.new or ""
    if old and new and old != new and not patch.moves:
        if files[new] is None:
            raise ToolError(f"The header names both {patch.old} and {patch.new}. Name one file twice.")
        old, name = new, patch.new or ""  # As after `diff -u file.orig file`.
    if new and new != old and files[new]:
        raise ToolError(f"{patch.new} already exists. Patch it with context lines, or use file_write.")
    data = files[old] if old else None
    if old and data is None and (old != new or any(hunk.side("-") for hunk in patch.hunks)):
        raise ToolError(f"{name} does not exist. Check the path; to create it, use --- /dev/null.")
    document = Document.decode(data or b"", name)
    text = apply_hunks(document, patch.hunks, name)
    if new is None and patch.hunks and text.strip():
        raise ToolError(f"{name} has lines that the patch does not remove. To delete it, give no hunks.")
    if old:
        files[old] = None
    if new:
        if is_guarded:
            guards.check(new, patch.new or name, document.text, text)
        files[new] = document.encode(text)


def apply_hunks(document: Document, hunks: list[Hunk], name: str) -> str:
    """Lines that a hunk only quotes keep their own bytes."""
    lines = split_lines(document.text)
    finder = _Finder(lines)
    removed: set[int] = set()
    added: dict[int, list[str]] = {}
    usual_end = document.line_end
    terminated = not lines or lines[-1].endswith(("\n", "\r"))
    for number, hunk in enumerate(hunks, 1):
        label = f"Hunk {number} of {name}"
        index, inserts = finder.place(hunk, label), defaultdict(list)
        for sign, text in hunk.lines:
            if sign == "+":
                inserts[index].append(text + usual_end)
                continue
            if sign == "-":
                if index in removed:
                    raise ToolError(f"{label} overlaps an earlier one. Merge them.")
                removed.add(index)
            index += 1
        for place, texts in inserts.items():
            added.setdefault(place, []).extend(texts)
        if hunk.unterminated and index == len(lines):
            terminated = hunk.unterminated == {"-"}

    result = []
    for index, line in enumerate(lines):
        result += added.get(index, [])
        if index not in removed:
            result.append(line if line.endswith(("\n", "\r")) else line + usual_end)
    result += added.get(len(lines), [])
    if result and not terminated:
        result[-1] = result[-1].rstrip("\r\n")
    return "".join(result)


class _Finder:
    """Places one file's hunks, in turn, among its original lines."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._trimmed = [line.rstrip() for line in lines]
        self._places: dict[str, list[int]] = defaultdict(list)
        for index, line in enumerate(self._trimmed):
            self._places[line].append(index)
        self._drift = 0
        """How wrong the last hunk's line number was."""
        self._passed = 0
        self._compared = 0

    def place(self, hunk: Hunk, label: str) -> int:
        wanted = hunk.side("-")
        expected = [] if hunk.start is None else [hunk.start + self._drift, hunk.start]
        if not wanted:
            return max(min([*expected[:1], len(self._lines)]), 0)
        exact = [index for index in expected if index >= 0 and self._is_exact(index, wanted)]
        found = exact or self._matches(wanted, label)
        hinted = [index for index in expected if index in found][:1]
        choices = hinted or [index for index in found if index >= self._passed] or found
        if len(choices) > 1:
            raise ToolError(
                f"{label} fits at lines {choices[0] + 1} and {choices[1] + 1}. Add context lines."
            )
        self._passed = choices[0] + 1
        if hunk.start is not None:
            self._drift = choices[0] - hunk.start
        return choices[0]

    def _matches(self, wanted: list[str], label: str) -> list[int]:
        """Where these lines stand: exactly if anywhere, else apart from trailing spaces."""
        trimmed = [line.rstrip() for line in wanted]
        if self._lines and trimmed[0].startswith("\ufeff"):  # git counts the mark as part of the first line.
            trimmed[0] = trimmed[0][1:]
        rarest = min(range(len(trimmed)), key=lambda index: len(self._places[trimmed[index]]))
        if not (places := self._places[trimmed[rarest]]):
            raise self._miss(f"{label} has a line that the file lacks: {wanted[rarest][:200]}", wanted)
        self._compared += len(places) * len(wanted)
        if self._compared > _MAX_COMPARISONS:
            raise ToolError(f"{label} has only very common lines. Add a distinctive context line.")
        starts = (place - rarest for place in places if place >= rarest)
        loose = [start for start in starts if self._trimmed[start : start + len(wanted)] == trimmed]
        if not loose:
            raise self._miss(f"{label} has lines that are not together in the file.", wanted)
        return [start for start in loose if self._is_exact(start, wanted)] or loose

    def _miss(self, cause: str, wanted: list[str]) -> ToolError:
        advice = nearest_text("\n".join(self._trimmed), "\n".join(wanted))
        return ToolError(f"{cause}\n{advice}")

    def _is_exact(self, start: int, wanted: list[str]) -> bool:
        return [line.rstrip("\r\n") for line in self._lines[start : start + len(wanted)]] == wanted
