"""`undo`, for "put it back" in plain words."""

from collections.abc import Sequence
from functools import partial

from gateway.common.tool_schema import ToolParams
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, failed, ok
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.toolrunner_pb2 import ToolResult, UndoRequest

_NAMES = 8


class UndoParams(ToolParams):
    path: str = ""


async def _undo(toolrunner: ToolrunnerClient, call: LocalCall, params: UndoParams) -> ToolResult:
    """It counts as this turn's work, so the receipt shows it and `/undo` takes it back."""
    log = call.run.log
    request = UndoRequest(request_id=call.id, chat=log.chat, only=filter(None, [params.path.strip()]))
    request.since_ms, request.as_checkpoint_id = log.state.started_ms, call.run.turn.checkpoint_id
    if not (undone := await toolrunner.undo(request, patient=True)):
        return failed("No earlier turn of this conversation changed that. The owner can look with /changes.")
    left = [*undone.repositories, *undone.conflicts, *undone.kept]
    lines = [f"Put back as it was: {_some(undone.restored)}." if undone.restored else "Nothing was put back."]
    lines += [f"Changed since, so left alone: {_some(left)}. The owner can send /undo force."] if left else []
    result = ok("\n".join([*lines, *undone.unreached]))
    result.groups.extend(undone.groups)
    for path in undone.restored[:200]:
        result.changed.add(path=path, change="deleted" if path in undone.removed else "modified")
    return result


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES]) + (" and more" if names[_NAMES:] else "")


def _is_available(run: AgentRun) -> bool:
    return not (
        run.is_delegated or run.terms.is_long or run.policy().read_only or run.agent.settings.coordinator
    )


def tools(toolrunner: ToolrunnerClient) -> list[LocalTool]:
    about = "Put files back as they were before the last turn, if the owner asks."
    return [LocalTool("undo", about, UndoParams, partial(_undo, toolrunner), _is_available)]
