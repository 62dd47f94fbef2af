"""`/record` saves the last turn as a scenario folder."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePath

from gateway.common.errors import GatewayError
from gateway.common.language import inline_code
from gateway.common.tool_names import EDITING_TOOLS
from gateway.orchestrator.agent.agents import Agents, split_address
from gateway.orchestrator.agent.nudges import NUDGES
from gateway.orchestrator.chat.commands import texts
from gateway.orchestrator.chat.commands.command import Command, Invocation
from gateway.orchestrator.chat.commands.redaction import MASK, holds_secrets, names_secret, redact
from gateway.orchestrator.displays import notice
from gateway.orchestrator.log.state import Turn, delegation_thread
from gateway.orchestrator.log.thread import NO_VERDICT
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, ModelReplied, ToolFinished
from gateway.v1.toolrunner_pb2 import GetFileRequest, ToolResult

_NAME = re.compile(r"\w[\w-]{0,59}")
_MAX_FILE_BYTES = 1_000_000
_MAX_FILES = 200
_REPEATABLE = ("file_read", *EDITING_TOOLS)
_HARMLESS = (
    "file_list",
    "glob",
    "search_code",
    "search_notes",
    "calc",
    "time_get",
    "todo",
    "task",
    "web_fetch",
    "web_search",
)


async def _record(agents: Agents, toolrunner: ToolrunnerClient, call: Invocation) -> list[Event]:
    if not _NAME.fullmatch(call.argument):
        raise call.misuse("/record my_case")
    if not (turn := call.state.last_turn) or (turn.kind and not turn.request):
        raise GatewayError(call.say(texts.NOTHING_TO_RECORD))
    folder = call.settings.config.state_dir / "scenarios" / call.argument
    if folder.exists():
        raise GatewayError(call.say(texts.NAME_TAKEN, name=inline_code(call.argument)))
    events = [each for each in call.log.read(turn.started.seq) if each.turn_id == turn.id]
    finished = [each.tool_finished for each in events if each.HasField("tool_finished")]
    for name in {each.agent for each in events if each.HasField("model_replied")}:
        agent = agents.find(name)
        if agent and name not in agents.fixed:
            raise GatewayError(call.say(texts.CANNOT_REPLAY, name=inline_code(f"#{name}")))
    files, is_whole = await _files_read(toolrunner, call, turn, finished)
    workdir = re.compile(re.escape(turn.started.turn_started.workdir) + r"(?![\w-]|\.\w)")

    def clean(text: str) -> str:
        return redact(workdir.sub(".", restore(text)), call.settings.config)

    replies = list(_replies(_without_nudged(events)))
    contents = {"prompt.txt": f"#{turn.started.agent} {clean(split_address(turn.request)[1])}"}
    for number, (name, reply) in enumerate(replies):
        contents[f"{number:03}_{name}.txt"] = _step(reply, clean)
    checks = [f"contains: {clean(call.state.last_answer).splitlines()[0].strip()}"]
    contents["assert.txt"] = "\n".join(
        checks + (list(_outcomes([each for each in finished if not each.unasked])) if is_whole else [])
    )
    _write(folder, {name: f"{text}\n".encode() for name, text in contents.items()} | files)
    said = call.say(texts.RECORDED, folder=inline_code(str(folder)), steps=len(replies), files=len(files))
    return [notice(said)]


def _without_nudged(events: list[Event]) -> list[Event]:
    """A replay has no nudges, so an answer that was sent back would end it early."""
    return [
        event
        for event, following in zip(events, [*events[1:], Event()], strict=True)
        if not (event.HasField("model_replied") and following.prompted.note in (*NUDGES, NO_VERDICT))
    ]


def _replies(events: list[Event]) -> Iterator[tuple[str, ModelReplied]]:
    """By agent. A subagent that was cut short gets a last reply, or in a replay it would take its caller's."""
    unfinished: dict[str, str] = {}
    for event in events:
        reply, child = event.model_replied, delegation_thread(event.tool_finished.call.id)
        if event.HasField("thread_started"):
            unfinished[event.thread] = event.agent
        elif event.HasField("model_replied") and (reply.tool_calls or not reply.fault):
            yield event.agent, reply
            if not reply.tool_calls:
                unfinished.pop(event.thread, None)
        elif child in unfinished:
            yield unfinished.pop(child), ModelReplied(content="(Stopped without an answer.)")


def _step(reply: ModelReplied, clean: Callable[[str], str]) -> str:
    """Prose beside calls is left out: an open code block or a "like this" would turn them into a quotation."""
    calls = (
        {"name": each.name, "arguments": _cleaned(json.loads(each.arguments_json), clean)}
        for each in reply.tool_calls
    )
    # An escaped "<" keeps a closing tag inside an argument from ending the call.
    tagged = (
        "<tool_call>" + json.dumps(each, ensure_ascii=False).replace("<", "\\u003c") + "</tool_call>"
        for each in calls
    )
    return "\n".join(tagged) or clean(reply.content)


def _cleaned(value: object, clean: Callable[[str], str]) -> object:
    """An MCP tool's arguments can nest, and can name a secret by their key alone."""
    if isinstance(value, dict):
        return {
            key: MASK if isinstance(each, str) and names_secret(key) else _cleaned(each, clean)
            for key, each in value.items()
        }
    if isinstance(value, list):
        return [_cleaned(each, clean) for each in value]
    return clean(value) if isinstance(value, str) else value


async def _files_read(
    toolrunner: ToolrunnerClient, call: Invocation, turn: Turn, finished: list[ToolFinished]
) -> tuple[dict[str, bytes], bool]:
    """The files as they were before the turn, and whether all of them could be kept as they were."""
    workdir, files, is_whole = turn.started.turn_started.workdir, dict[str, bytes](), True
    readers = {path: each.call.id for each in reversed(finished) for path in each.result.files_read}
    for path, call_id in readers.items():
        content = None
        if PurePath(path).is_relative_to(workdir) and not holds_secrets(path) and len(files) < _MAX_FILES:
            request = GetFileRequest(call_id=call_id, path=path, before_checkpoint_id=turn.checkpoint_id)
            content = await _small_text(toolrunner, request)
        if content is not None:
            cleaned = redact(content, call.settings.config)
            files[f"files/{PurePath(path).relative_to(workdir)}"] = cleaned.encode()
        is_whole &= content is not None and content == cleaned
    return files, is_whole


async def _small_text(toolrunner: ToolrunnerClient, request: GetFileRequest) -> str | None:
    content = b""
    with suppress(GatewayError, UnicodeDecodeError):
        async for chunk in toolrunner.get_file(request):
            content += chunk
            if len(content) > _MAX_FILE_BYTES:
                return None
        return content.decode()
    return None


def _outcomes(finished: list[ToolFinished]) -> Iterator[str]:
    """Expect the file calls that worked to work again, up to the first call whose effect a replay may lack."""
    for each in finished:
        if each.result.outcome != ToolResult.OUTCOME_OK and each.call.name in EDITING_TOOLS:
            return
        if each.call.name not in (*_REPEATABLE, *_HARMLESS) or each.result.irreversible:
            return
        if each.call.name in _REPEATABLE and each.result.outcome == ToolResult.OUTCOME_OK:
            yield f"call: {each.call.name} ok"


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    """Built under a hidden name and renamed, so that an update never meets half a scenario."""
    draft = folder.with_name(f".{folder.name}")
    shutil.rmtree(draft, ignore_errors=True)
    for name, content in contents.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(content)
    for path in (draft, *draft.rglob("*")):
        path.chmod(0o750 if path.is_dir() else 0o640)  # The restarter reads them through its group.
    draft.rename(folder)


def commands(agents: Agents, toolrunner: ToolrunnerClient) -> list[Command]:
    return [Command(("record",), partial(_record, agents, toolrunner), texts.HELP_RECORD, "NAME")]
