"""grant_access and send_file."""

import os

from gateway.common.rpc import MAX_FILE_BYTES
from gateway.common.tool_schema import ToolParams
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.tool import Context, Plan, Question, ToolError, tool
from gateway.toolrunner.base.undecodable import spell_strays
from gateway.toolrunner.files.access import judge_paths, refuse_protected
from gateway.toolrunner.files.paths import PathArgument, explaining, open_file, resolve, shown
from gateway.v1.toolrunner_pb2 import ToolResult, ToolSpec


class PathParams(ToolParams):
    path: PathArgument


@tool("grant_access", ToolSpec.EFFECT_WRITE, PathParams, "Ask the user for access to another folder.")
async def grant_access(params: PathParams, context: Context) -> Plan:
    folder = resolve(params.path, context)
    refuse_protected(folder, context)
    name = shown(folder, context.workdir)
    # A member learns what exists outside only once an owner has agreed.
    if (context.approved or not context.policy.role) and not os.path.isdir(folder):
        raise ToolError(f"{name} is not a folder. Ask for the existing folder that holds it.")

    async def run() -> ToolResult:
        content = f"You may now use {name}."
        return ToolResult(outcome=ToolResult.OUTCOME_OK, content=content, granted_dirs=[str(folder)])

    question = Question(texts.GRANTS_FOLDER(context.config.language, path=folder))
    return Plan(str(folder), run, question, covers=[str(folder)], repeatable=True)


@tool("send_file", ToolSpec.EFFECT_READ, PathParams, "Send a file or picture to the user.")
async def send_file(params: PathParams, context: Context) -> Plan:
    path = resolve(params.path, context)
    name = shown(path, context.workdir)

    async def run() -> ToolResult:
        if os.path.isdir(path):
            raise ToolError(f"{name} is a folder. Pack it into an archive, and send that.")
        with explaining(path, context.workdir), open_file(path) as file:
            size = os.fstat(file.fileno()).st_size
        if size > MAX_FILE_BYTES:
            raise ToolError(f"{name} is over {MAX_FILE_BYTES >> 20} MB. Compress or split it.")
        if not size:
            raise ToolError(f"{name} is empty, so there is nothing to send.")
        content = f"Sent {name} ({size} bytes)."
        return ToolResult(
            outcome=ToolResult.OUTCOME_OK, content=content, files_to_send=[spell_strays(str(path))]
        )

    question = judge_paths([path], context, write=False)
    return Plan(str(path), run, question, covers=[str(path)], repeatable=True)
