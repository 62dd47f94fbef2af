"""`todo` keeps a plan, which the owner sees in the progress message."""

from typing import Literal

from gateway.common.tool_schema import ToolParams
from gateway.orchestrator.agent.tool import LocalCall, LocalTool, failed, ok
from gateway.orchestrator.displays import shorten
from gateway.v1.events_pb2 import Event, TodosChanged
from gateway.v1.toolrunner_pb2 import ToolResult

MAX_ITEMS = 50


class TodoParams(ToolParams):
    operation: Literal["add", "update", "list"]
    task: str = ""
    id: int = 0
    status: Literal["pending", "in_progress", "completed", "failed"] | None = None


async def _todo(call: LocalCall, params: TodoParams) -> ToolResult:
    changed = TodosChanged(items=call.run.log.state.todos)
    items = changed.items
    if params.operation == "add":
        tasks = [line.strip() for line in params.task.splitlines() if line.strip()]
        if not tasks or len(items) + len(tasks) > MAX_ITEMS:
            return failed(f"Give task, one item a line. The list holds {MAX_ITEMS} items.")
        items.extend(
            TodosChanged.Item(task=shorten(task, 120), status=params.status or "pending") for task in tasks
        )
    elif params.operation == "update":
        number = params.id or next((n for n, item in enumerate(items, 1) if item.task == params.task), 0)
        if not 1 <= number <= len(items) or not params.status:
            return failed(f"Give status, and an id from 1 to {len(items)}.")
        items[number - 1].status = params.status
    if params.operation != "list":
        call.effects.append(Event(todos_changed=changed))
    return ok(
        "\n".join(f"{n}. [{item.status}] {item.task}" for n, item in enumerate(items, 1)) or "No items."
    )


TOOLS = [
    LocalTool("todo", "Track a long job's steps.", TodoParams, _todo, lambda run: not run.agent.read_only)
]
