"""file_list and glob."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, Field

from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base.tool import Context, Plan, ToolError, succeeded, tool
from gateway.toolrunner.files.access import judge_paths
from gateway.toolrunner.files.paths import PathArgument, explaining, resolve, shown
from gateway.toolrunner.files.scan import Deadline, first_lines, scan
from gateway.toolrunner.files.walk import MAX_PATTERN_CHARS, entries, parse_glob, walk
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec

_PLAIN_FOLDERS = re.compile(r"([^*?\[{]*/)?(.*)", re.DOTALL)


class ListParams(ToolParams):
    path: PathArgument = "."


class GlobParams(ToolParams):
    pattern: Annotated[
        str, Field(validation_alias=AliasChoices("pattern", "glob", "query"), max_length=MAX_PATTERN_CHARS)
    ]
    path: PathArgument = "."


@tool("file_list", ToolSpec.EFFECT_READ, ListParams, "List a folder, with file sizes.")
async def file_list(params: ListParams, context: Context) -> Plan:
    folder = resolve(params.path, context)

    def work(_: Deadline) -> str:
        with explaining(folder, context.workdir):
            if folder.is_file():
                raise ToolError(f"{shown(folder, context.workdir)} is a file. Read it with file_read.")
            found = sorted(entries(folder, context.protected), key=lambda entry: not entry[1])
        lines = (shown(_describe(folder, name, is_folder), context.workdir) for name, is_folder in found)
        advice = f"It has {len(found)} entries; find names with glob."
        return first_lines(lines, context.cap, advice) or "The folder is empty."

    async def run() -> ToolResult:
        return succeeded(await scan(work))

    question = judge_paths([folder], context, write=False)
    return Plan(str(folder), run, question, covers=[str(folder)], repeatable=True, folders=[folder])


@tool("glob", ToolSpec.EFFECT_READ, GlobParams, "Find files by name, such as *.py or src/**/*.ts.")
async def glob(params: GlobParams, context: Context) -> Plan:
    # Folders at the start of a pattern may lead anywhere (`../*`, `/etc/*`), so they are judged as the root.
    start, rest = _PLAIN_FOLDERS.findall(params.pattern.strip())[0]
    root = resolve(start, context, resolve(params.path, context))
    patterns = parse_glob(f"./{rest or '*'}" if start else rest)

    def work(deadline: Deadline) -> str:
        found = walk(root, patterns, context.protected, deadline)
        lines = (shown(path, context.workdir) + "/" * is_folder for path, is_folder in found)
        with explaining(root, context.workdir):
            listed = first_lines(lines, context.cap, "Narrow the pattern or the path.")
        return listed or "No files match. Try a wider pattern, such as *name*."

    async def run() -> ToolResult:
        return succeeded(await scan(work))

    question = judge_paths([root], context, write=False)
    return Plan(f"{root}: {rest}", run, question, covers=[str(root)], repeatable=True)


def _describe(folder: Path, name: str, is_folder: bool) -> str:
    if is_folder:
        return f"{name}/"
    path = folder / name
    try:
        return f"{name} -> {os.readlink(path)}" if path.is_symlink() else f"{name} ({path.lstat().st_size} B)"
    except OSError:
        return name
