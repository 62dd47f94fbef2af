"""search_code. It uses the `regex` module because, unlike `re`, a match can be given a time limit."""

import io
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import AliasChoices, Field

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.listing import first_lines
from gateway.toolrunner.files.paths import PathArgument, explaining, open_file, resolve, shown
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError, scan
from gateway.toolrunner.files.text import SNIFF_BYTES
from gateway.toolrunner.files.walk import MAX_PATTERN_CHARS, parse_glob, walk
from gateway.toolrunner.tool import Context, Plan, ToolError, succeeded, tool
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from regex import Pattern

_CHUNK_CHARS = 1 << 20
_MAX_SHOWN_CHARS = 240
_MAX_UNROLLED = 500_000
_REPEAT = re.compile(r"([\w.\]]?)\{\s*(\d+)")
_MAX_GITIGNORE_BYTES = 100_000
_NOTHING = (
    "No matches. Binary and git-ignored files were skipped; to search an ignored folder, give it as path."
)


class SearchParams(ToolParams):
    pattern: Annotated[
        str,
        Field(
            validation_alias=AliasChoices("pattern", "query", "regex"),
            min_length=1,
            max_length=MAX_PATTERN_CHARS,
        ),
    ]
    path: PathArgument = "."
    include: Annotated[
        str,
        Field(
            validation_alias=AliasChoices("include", "glob", "file_pattern"),
            max_length=MAX_PATTERN_CHARS,
            description="Such as *.py",
        ),
    ] = ""


@tool("search_code", ToolSpec.EFFECT_READ, SearchParams, "Find lines in files by regex.")
async def search_code(params: SearchParams, context: Context) -> Plan:
    root = resolve(params.path, context.workdir)

    def lines(deadline: Deadline) -> Iterator[str]:
        pattern = _compile(params.pattern)
        if not root.is_dir():
            yield from _matches(str(root), pattern, context.workdir, deadline)
            return
        include = parse_glob(params.include or "**")
        for path, is_folder in walk(root, include, context.protected, deadline, _GitIgnore(root).ignores):
            try:
                if not is_folder:
                    yield from _matches(path, pattern, context.workdir, deadline)
            except OSError:  # Unreadable, gone, a symlink or a device.
                continue

    def work(deadline: Deadline) -> str:
        with explaining(root, context.workdir):
            return first_lines(lines(deadline), context.cap, "Narrow the pattern, path or include.")

    async def run() -> ToolResult:
        return succeeded(await scan(work) or _NOTHING)

    question = judge_paths([root], context, write=False)
    return Plan(f"{root}: {params.pattern}", run, question, covers=[str(root)], repeatable=True)


def _compile(pattern: str) -> "Pattern[str]":
    import regex

    # `regex` unrolls counted repeats while it compiles, where no time limit applies.
    counts = [(bool(atom), max(int(count), 1)) for atom, count in _REPEAT.findall(pattern)]
    of_groups = math.prod(count for is_atom, count in counts if not is_atom)
    of_atoms = sum(count for is_atom, count in counts if is_atom)
    if of_groups * (of_atoms + len(pattern)) > _MAX_UNROLLED:
        raise ToolError("The regex's repeat counts are too large. Use + or * instead.")
    try:
        return regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError):
        return regex.compile(regex.escape(pattern))  # A model that writes `print(` means that text.


def _matches(path: str, pattern: "Pattern[str]", workdir: Path, deadline: Deadline) -> Iterator[str]:
    with open_file(path) as file:
        if b"\0" in os.pread(file.fileno(), SNIFF_BYTES, 0):
            return
        stream, number = io.TextIOWrapper(file, "utf-8-sig", "replace"), 1
        while chunk := stream.read(_CHUNK_CHARS) + stream.readline(_CHUNK_CHARS):
            counted = position = 0
            while position < len(chunk):
                try:
                    match = pattern.search(chunk, position, concurrent=True, timeout=deadline.check())
                except TimeoutError:
                    raise OutOfTimeError from None
                if not match or (start := chunk.rfind("\n", 0, match.start()) + 1) == len(chunk):
                    break
                end = newline if (newline := chunk.find("\n", match.start())) >= 0 else len(chunk)
                number += chunk.count("\n", counted, start)
                counted, position = start, end + 1
                yield f"{shown(path, workdir)}:{number}:{_excerpt(chunk, start, end, match.start())}"
            number += chunk.count("\n", counted)


def _excerpt(text: str, start: int, end: int, match: int) -> str:
    left = max(start, min(match - _MAX_SHOWN_CHARS // 3, end - _MAX_SHOWN_CHARS))
    right = min(end, left + _MAX_SHOWN_CHARS)
    return "…" * (left > start) + text[left:right] + "…" * (right < end)


class _GitIgnore:
    """The `.gitignore` files from a root down. Read here, as git would obey a repository's own config."""

    def __init__(self, root: Path) -> None:
        self._root = str(root)
        self._specs: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

    def ignores(self, path: str, is_folder: bool) -> bool:
        for folder, spec in self._applying(os.path.dirname(path)):
            verdict = spec.check_file(path[len(folder) :].lstrip("/") + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False

    def _applying(self, folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
        """The nearest first. A walk has always asked about a folder's parent before."""
        from pathspec import GitIgnoreSpec

        if folder not in self._specs:
            specs = [] if folder == self._root else self._specs[os.path.dirname(folder)]
            try:
                with open_file(os.path.join(folder, ".gitignore")) as file:
                    lines = file.read(_MAX_GITIGNORE_BYTES).decode("utf-8-sig", "replace").splitlines()
                # pathspec matches with `re`, which many stars in one line could keep busy for ever.
                specs = [(folder, GitIgnoreSpec.from_lines(x for x in lines if x.count("*") <= 5)), *specs]
            except (OSError, ValueError):
                pass
            self._specs[folder] = specs
        return self._specs[folder]
