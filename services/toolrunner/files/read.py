"""file_read: a page of lines, in memory and time that do not depend on the rest of the file."""

import io
import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TextIO

from pydantic import Field

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.output import first_bytes
from gateway.toolrunner.base.tool import Context, Plan, ToolError, tool
from gateway.toolrunner.base.undecodable import STRAYS_NOTE, count_strays, spell_strays
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.documents.formats import SECONDS
from gateway.toolrunner.files.documents.texts import Texts, is_document
from gateway.toolrunner.files.paths import PathArgument, explaining, resolve, shown
from gateway.toolrunner.files.pictures import read_picture
from gateway.toolrunner.files.scan import Deadline, OutOfTimeError, scan
from gateway.toolrunner.files.text import SNIFF_BYTES, not_utf8, refuse_binary
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

DEFAULT_LINES = 1000
_MAX_LINES = 5000
_SMALL_FILE_BYTES = 100_000
_SKIP_CHARS = 1 << 20
_CHARS_PER_STRAY = 10  # With more bytes that are not UTF-8, the rest is not worth reading.


class ReadParams(ToolParams):
    path: PathArgument
    offset: Annotated[int, Field(ge=0, description="Lines to skip")] = 0
    limit: Annotated[int, Field(ge=0, description="Max lines")] = DEFAULT_LINES


@tool("file_read", ToolSpec.EFFECT_READ, ReadParams, "Read text, document or image.")
async def file_read(params: ReadParams, context: Context) -> Plan:
    path = resolve(params.path, context)

    async def run() -> ToolResult:
        if picture := read_picture(path, context.workdir):
            with suppress(ToolError):  # A model with vision may still see it.
                text = await read_page(path, params.offset, params.limit or DEFAULT_LINES, context)
                picture.content += f" {text.strip()}"
                picture.picture_has_text = "\n" in text.strip()  # A note alone is one line.
            return picture
        content = await read_page(path, params.offset, params.limit or DEFAULT_LINES, context)
        return ToolResult(
            outcome=ToolResult.OUTCOME_OK, content=content, files_read=[spell_strays(str(path))]
        )

    question = judge_paths([path], context, write=False)
    return Plan(str(path), run, question, covers=[str(path)], repeatable=True)


async def read_page(path: Path, offset: int, limit: int, context: Context) -> str:
    name = shown(path, context.workdir)
    limit = min(limit, _MAX_LINES, max(context.cap.max_lines - 1, 1))

    def read(deadline: Deadline) -> str:
        with explaining(path, context.workdir), Texts(context) as texts, texts.open(path, deadline) as file:
            refuse_binary(os.pread(file.fileno(), SNIFF_BYTES, 0), name)
            size = os.fstat(file.fileno()).st_size
            with io.TextIOWrapper(file, "utf-8-sig", "surrogateescape") as stream:
                text, lines = _text_after(stream, offset, context.cap.room + 1, deadline)
        if not text:
            return f"[No lines there: {name} has {lines}.]" if lines else "[The file is empty.]"
        if (strays := count_strays(text)) > max(len(text) // _CHARS_PER_STRAY, 1):
            raise not_utf8(name)
        page = _page(spell_strays(text), offset, limit, context.cap.room, size)
        return page.removesuffix("\n") + f"\n{STRAYS_NOTE}" if strays and r"\x" in page else page

    try:
        if is_document(path):
            return await scan(read, SECONDS)
        with explaining(path, context.workdir):
            is_small = 0 < path.stat().st_size <= _SMALL_FILE_BYTES
        # Most files are read sooner than a thread is woken. Those in /proc have no size, and may block.
        return read(Deadline()) if is_small else await scan(read)
    except OutOfTimeError:
        if is_document(path):
            raise ToolError(f"Reading {name} takes over {SECONDS} s. Split it first.") from None
        raise ToolError(f"Line {offset} is too far into {name}. Use tail or sed in the shell.") from None


def _text_after(stream: TextIO, offset: int, count: int, deadline: Deadline) -> tuple[str, int]:
    """At least `count` characters, if there are that many, after `offset` lines; and the lines skipped."""
    skipped, unfinished = 0, False
    while offset and (chunk := stream.read(_SKIP_CHARS)):
        deadline.check()
        if skipped + (ends := chunk.count("\n")) >= offset:
            return chunk.split("\n", offset - skipped)[-1] + stream.read(count), offset
        skipped, unfinished = skipped + ends, not chunk.endswith("\n")
    return stream.read(count), skipped + unfinished


def _page(text: str, offset: int, limit: int, room: int, size: int) -> str:
    fitting = first_bytes(text, room)
    *lines, rest = fitting.split("\n", limit)
    if fitting == text and not (rest and len(lines) == limit):
        return text
    if not lines:
        return (
            f"{fitting}\n[Line {offset + 1} is cut: see the rest with the shell. Next: offset={offset + 1}]"
        )
    last = offset + len(lines)
    return "\n".join([*lines, f"[Lines {offset + 1}-{last} of a {size:,}-byte file. Next: offset={last}]"])
