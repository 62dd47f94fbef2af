"""file_write and edit."""

import dataclasses
import re
from bisect import bisect_left
from itertools import chain, repeat
from typing import Annotated

from pydantic import AliasChoices, Field
from pydantic.json_schema import SkipJsonSchema

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.tool import Context, Plan, TextOrJson, ToolError, tool
from gateway.toolrunner.files import guards
from gateway.toolrunner.files.changes import MAX_EDITED_BYTES, Change, current_bytes, plan_changes
from gateway.toolrunner.files.diff import changed_lines, common_length
from gateway.toolrunner.files.documents.writing import make_document, needs_making
from gateway.toolrunner.files.joined_lines import with_line_breaks
from gateway.toolrunner.files.nearest import as_in_file, nearest_text
from gateway.toolrunner.files.paths import PathArgument, explaining, resolve, shown
from gateway.toolrunner.files.text import LINE_END, Document, with_newlines
from gateway.v1.toolrunner_pb2 import ToolSpec

_MAX_REPLACEMENTS = 100_000


class WriteParams(ToolParams):
    path: PathArgument
    content: Annotated[
        TextOrJson, Field(validation_alias=AliasChoices("content", "contents", "text", "file_text"))
    ]
    append: bool = False
    # Not offered, but models invent it, and to ignore it would wipe the file.
    mode: SkipJsonSchema[str] = ""


class EditParams(ToolParams):
    path: PathArgument
    old_string: Annotated[
        str, Field(validation_alias=AliasChoices("old_string", "oldString", "old_str", "old_text", "old"))
    ]
    new_string: Annotated[
        str, Field(validation_alias=AliasChoices("new_string", "newString", "new_str", "new_text", "new"))
    ]
    replace_all: Annotated[bool, Field(validation_alias=AliasChoices("replace_all", "replaceAll"))] = False


@tool(
    "file_write",
    ToolSpec.EFFECT_WRITE,
    WriteParams,
    "Write a file. Markdown or CSV becomes docx, xlsx, pdf or png chart.",
)
async def file_write(params: WriteParams, context: Context) -> Plan:
    path = resolve(params.path, context)
    name = shown(path, context.workdir)

    def prepare() -> tuple[list[Change], str]:
        if params.path.endswith("/"):
            raise ToolError("Name a file, not a folder. Missing folders are created with it.")
        before = current_bytes(path, context)
        verb = "Created" if before is None else "Overwrote"
        appends = params.append or params.mode.lower().startswith("a")
        if needs_making(path, params.content):
            if before and appends:
                raise ToolError(f"Cannot append to {name}. Read it, then write the whole of it.")
            made, note = make_document(name, before, params.content, context)
            return [Change(path, before, made)], f"{verb} {name} ({len(made)} bytes).{note}"
        document = Document.decode(before or b"", name)
        # Content that spells out carriage returns has chosen its own line ends.
        text = params.content if "\r" in params.content else params.content.replace("\n", document.line_end)
        if document.text and appends:
            is_apart = not text or LINE_END.match(document.text[-1]) or LINE_END.match(text)
            verb, text = "Added to", document.text + ("" if is_apart else document.line_end) + text
        warning = ""
        if context.config.write_guards:
            warning = guards.check(path, name, document.text, text, params.content, is_edit=False)
            if verb == "Overwrote":
                guards.refuse_wipe(name, document.text, text)
        after = document.encode(text)
        loss = _what_was_replaced(document.text, text) if verb == "Overwrote" else ""
        return [Change(path, before, after)], f"{verb} {name} ({len(after)} bytes).{warning}{loss}"

    plan = await plan_changes([path], prepare, context)
    if needs_making(path, params.content):  # The owner is asked about the words, which a diff of bytes hides.
        return dataclasses.replace(plan, subject=f"{plan.subject}\n{params.content}")
    return plan


def _what_was_replaced(old: str, new: str) -> str:
    """Unlike an edit, an overwrite does not spell out what it removes."""
    if lines := changed_lines(old, new):
        return f"\n{lines}"
    lost, total = guards.lost_lines(old, new)
    return f" Old lines lost: {lost} of {total}." if lost else ""


@tool(
    "edit", ToolSpec.EFFECT_WRITE, EditParams, "Replace text in a file. old_string must match exactly, once."
)
async def edit(params: EditParams, context: Context) -> Plan:
    path = resolve(params.path, context)
    name = shown(path, context.workdir)

    def prepare() -> tuple[list[Change], str]:
        before = current_bytes(path, context)
        if before is None and params.old_string:
            with explaining(path, context.workdir):
                raise FileNotFoundError
        if needs_making(path, (before or b"")[:8].decode(errors="replace")):
            raise ToolError(
                f"Cannot edit {name} in place. Give file_write the whole text, as Markdown or CSV."
            )
        document = Document.decode(before or b"", name)
        text, count = replace(document, params.old_string, params.new_string, every=params.replace_all)
        report = f"Edited {name}." if count == 1 else f"Edited {name} in {count} places."
        if context.config.write_guards:
            report += guards.check(path, name, document.text, text, params.new_string)
        return [Change(path, before, document.encode(text))], report

    return await plan_changes([path], prepare, context)


def replace(document: Document, old: str, new: str, *, every: bool) -> tuple[str, int]:
    """The new text and the number of replacements. Any line end matches any other, and stays as it was."""
    raw, text = document.text, with_newlines(document.text)
    old, new = with_line_breaks(text, with_newlines(old), with_newlines(new))
    old = as_in_file(text, old)
    count = _count_matches(text, old, new, every)
    if count > _MAX_REPLACEMENTS or len(text) + count * (len(new) - len(old)) > MAX_EDITED_BYTES:
        raise ToolError("That change is too large. Use a shell command such as sed.")

    # Only the part of a match that differs is rewritten.
    lead = common_length(old, new)
    trail = common_length(old[lead:][::-1], new[lead:][::-1])
    first, *others = new[lead : len(new) - trail].split("\n")
    pairs = [pair.start() - index for index, pair in enumerate(re.finditer("\r\n", raw))]
    usual_end, pieces, done = document.line_end, [], 0
    for match in re.finditer(re.escape(old), text):
        start, end = (at + bisect_left(pairs, at) for at in (match.start() + lead, match.end() - trail))
        ends = chain(LINE_END.findall(raw, start, end), repeat(usual_end))
        pieces += [raw[done:start], first, *(next(ends) + line for line in others)]
        done = end
    return "".join([*pieces, raw[done:]]), count


def _count_matches(text: str, old: str, new: str, every: bool) -> int:
    if old == new:
        raise ToolError("old_string and new_string are the same, so nothing would change.")
    if text and not old:
        raise ToolError(
            "old_string is empty. To add text, put an existing line in old_string, "
            "and that line with the addition in new_string."
        )
    if (first := text.find(old)) < 0:
        raise ToolError(f"old_string is not in the file. {nearest_text(text, old)}")
    if not every and (second := text.find(old, first + 1)) >= 0:
        lines = " and ".join(str(text.count("\n", 0, at) + 1) for at in (first, second))
        raise ToolError(
            f"old_string matches more than once, first at lines {lines}. "
            "Add the text around it, or set replace_all to true."
        )
    return text.count(old)
