"""search_code. It uses the `regex` module because, unlike `re`, a match can be given a time limit."""

import io
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from heapq import merge
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, BinaryIO

from pydantic import AliasChoices, Field

from gateway.common.tool_schema import ToolParams
from gateway.common.words import as_seen
from gateway.toolrunner.base.tool import Context, Plan, ToolError, succeeded, tool
from gateway.toolrunner.base.undecodable import count_strays, spell_strays
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.documents.formats import PICTURES, SECONDS, is_named_as_document, suffix_of
from gateway.toolrunner.files.documents.texts import Texts, is_document
from gateway.toolrunner.files.gitignore import GitIgnore
from gateway.toolrunner.files.paths import PathArgument, explaining, resolve, shown
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError, first_lines, scan
from gateway.toolrunner.files.text import SNIFF_BYTES, refuse_binary, with_newlines
from gateway.toolrunner.files.unsearched import NOT_UTF8, Unsearched, why_unsearchable
from gateway.toolrunner.files.walk import MAX_PATTERN_CHARS, parse_glob, walk
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

if TYPE_CHECKING:
    from regex import Pattern

_CHUNK_CHARS = 1 << 20
_MAX_SHOWN_CHARS = 240
_MAX_UNROLLED = 500_000
_REPEAT = re.compile(r"([\w.\]]?)\{\s*(\d+)")
_SMALL_FILE_BYTES = 64_000
_NOTHING = (
    r"No matches. In the regex, | is or, \( is a bracket, (?i) ignores case. "
    "To search a git-ignored folder, give it as path."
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


@tool("search_code", ToolSpec.EFFECT_READ, SearchParams, "Find lines by regex.")
async def search_code(params: SearchParams, context: Context) -> Plan:
    root = resolve(params.path, context)
    unsearched, texts = Unsearched(), Texts(context)

    def lines(deadline: Deadline) -> Iterator[str]:
        pattern = _compile(params.pattern)
        if root.is_dir():
            yield from _matches_below(root, pattern, params.include, context, texts, deadline, unsearched)
            return
        with texts.open(root, deadline) as file:
            refuse_binary(file.read(SNIFF_BYTES), shown(root, context.workdir))
        missed = partial(unsearched.add, shown(root, context.workdir))
        yield from _matches(str(root), pattern, context, texts, deadline, missed)

    def work(deadline: Deadline) -> str:
        with explaining(root, context.workdir), texts:
            return first_lines(
                lines(deadline), context.cap, "Narrow the pattern, path or include, or use search_notes."
            )

    async def run() -> ToolResult:
        found = await scan(work, SECONDS if is_document(root) else None)
        return succeeded("\n".join([found or _NOTHING, *unsearched.notes()]))

    question = judge_paths([root], context, write=False)
    subject = f"{root}: {params.pattern}"
    return Plan(subject, run, question, covers=[str(root)], repeatable=True, folders=[root])


def _compile(pattern: str) -> "Pattern[str]":
    import regex

    # `regex` unrolls counted repeats while it compiles, where no time limit applies.
    counts = [(bool(atom), max(int(count), 1)) for atom, count in _REPEAT.findall(pattern)]
    of_groups = math.prod(count for is_atom, count in counts if not is_atom)
    of_atoms = sum(count for is_atom, count in counts if is_atom)
    if of_groups * (of_atoms + len(pattern)) > _MAX_UNROLLED:
        raise ToolError("The regex's repeat counts are too large. Use + or * instead.")
    pattern = unicodedata.normalize("NFC", pattern).replace("ё", "е").replace("Ё", "Е")
    case = 0 if any(map(str.isupper, re.sub(r"\\.", "", pattern))) else regex.IGNORECASE
    try:
        return regex.compile(pattern, regex.MULTILINE | case)
    except (regex.error, RecursionError):
        return regex.compile(regex.escape(pattern), case)  # A model that writes `print(` means that text.


def _matches_below(
    root: Path,
    pattern: "Pattern[str]",
    include: str,
    context: Context,
    texts: Texts,
    deadline: Deadline,
    unsearched: Unsearched,
) -> Iterator[str]:
    ignores, is_any_included = GitIgnore(root).ignores, False
    documents = []

    def skip(path: str, is_folder: bool) -> bool:
        """Searching a small file is quicker than matching its name, so that waits for a hit."""
        with suppress(OSError):
            return (is_folder or os.lstat(path).st_size > _SMALL_FILE_BYTES) and ignores(path, is_folder)
        return True

    def missed(path: str, cause: str) -> None:
        if not ignores(path, False):
            unsearched.add(shown(path, context.workdir), cause)

    for path, is_folder in walk(root, parse_glob(include or "**"), context.protected, deadline, skip):
        if is_folder:
            continue
        is_any_included = True
        if suffix_of(path) in PICTURES:
            continue
        if is_named_as_document(path):
            with suppress(OSError):  # They are slow, so they get the time that is left, smallest first.
                documents.append((os.lstat(path).st_size, path))
            continue
        for line in _matches_if_readable(path, pattern, context, texts, deadline, partial(missed, path)):
            if ignores(path, False):
                break
            yield line
    for _, path in sorted(each for each in documents if not ignores(each[1], False)):
        yield from _matches_if_readable(path, pattern, context, texts, deadline, partial(missed, path))
    if include and not is_any_included:
        raise ToolError("No file there matches include. Write it as *.py or *.{js,ts}, or leave it out.")


def _matches_if_readable(
    path: str,
    pattern: "Pattern[str]",
    context: Context,
    texts: Texts,
    deadline: Deadline,
    missed: Callable[[str], None],
) -> Iterator[str]:
    try:
        with suppress(OSError):  # Unreadable, gone, a symlink or a device.
            yield from _matches(path, pattern, context, texts, deadline, missed)
    except ToolError:
        yield f"[Not searched: {shown(path, context.workdir)} cannot be read.]"
    except OutOfTimeError:
        if is_named_as_document(path):
            name = shown(path, context.workdir)
            yield f"[Not searched: {name}, and any larger document. Give one as path to allow it longer.]"
        raise


def _chunks(file: BinaryIO, missed: Callable[[str], None]) -> Iterator[str]:
    """A text file in pieces that end with a line, and nothing of a binary one."""
    start = file.read(_SMALL_FILE_BYTES)
    if cause := why_unsearchable(start):
        missed(cause)
        return
    if len(start) < _SMALL_FILE_BYTES:
        yield with_newlines(start.decode(errors="surrogateescape").removeprefix("\ufeff"))
        return
    file.seek(0)
    with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as stream:
        while chunk := stream.read(_CHUNK_CHARS) + stream.readline(_CHUNK_CHARS):
            yield chunk


def _matches(
    path: str,
    pattern: "Pattern[str]",
    context: Context,
    texts: Texts,
    deadline: Deadline,
    missed: Callable[[str], None],
) -> Iterator[str]:
    with texts.open(path, deadline) as file:
        number, is_utf8 = 1, True
        for chunk in _chunks(file, missed):
            if is_utf8 and count_strays(chunk):
                is_utf8 = False
                missed(NOT_UTF8)
            # Both spellings are searched, so that a regex can still look for an invisible character.
            plain = as_seen(chunk).replace("ё", "е").replace("Ё", "Е")
            found = merge(*(_places(pattern, each, deadline) for each in dict.fromkeys([chunk, plain])))
            lines: list[str] = []
            for index, places in groupby(found, key=lambda place: place[0]):
                lines = lines or chunk.split("\n")
                yield f"{shown(path, context.workdir)}:{number + index}:{_excerpt(lines[index], next(places)[1])}"
            number += chunk.count("\n")


def _places(pattern: "Pattern[str]", text: str, deadline: Deadline) -> Iterator[tuple[int, int]]:
    """The line and column, from 0, of each line's first match."""
    line = counted = position = 0
    while position < len(text):
        try:
            match = pattern.search(text, position, concurrent=True, timeout=deadline.check())
        except TimeoutError:
            raise OutOfTimeError from None
        if not match or (start := text.rfind("\n", 0, match.start()) + 1) == len(text):
            return
        line += text.count("\n", counted, start)
        counted, position = start, text.find("\n", match.start()) + 1 or len(text)
        yield line, match.start() - start


def _excerpt(line: str, column: int) -> str:
    left = max(0, min(column - _MAX_SHOWN_CHARS // 3, len(line) - _MAX_SHOWN_CHARS))
    right = left + _MAX_SHOWN_CHARS
    return "…" * (left > 0) + spell_strays(line[left:right]) + "…" * (right < len(line))
