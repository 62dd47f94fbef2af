"""The line under an answer that says, from the records and not from the model's word, what the turn changed."""

from collections.abc import Iterable

from gateway.common.language import Language, Text, inline_code
from gateway.orchestrator.agent.nudges import claims_a_change, has_failed
from gateway.orchestrator.displays import shorten
from gateway.v1.events_pb2 import Event
from gateway.v1.toolrunner_pb2 import ToolResult

_NAMES_SHOWN = 4
_KINDS = {
    "modified": Text("Changed {names}.", "Изменено: {names}."),
    "added": Text("Created {names}.", "Создано: {names}."),
    "deleted": Text("Removed {names}.", "Удалено: {names}."),
}
_NOTHING = Text("No file changed.", "Файлы не изменились.")
_REFUSED = Text("The last step was not allowed.", "Последний шаг не был разрешён.")
_FAILED = Text("The last step failed.", "Последний шаг не удался.")


def receipt(language: Language, events: Iterable[Event], answer: str) -> str:
    """Empty for small talk and plain questions."""
    results = [each.tool_finished.result for each in events if each.HasField("tool_finished")]
    changes = _net_changes(results)
    parts = []
    for kind, text in _KINDS.items():
        if paths := [path for path, change in changes.items() if change == kind]:
            more = f" +{len(paths) - _NAMES_SHOWN}" if len(paths) > _NAMES_SHOWN else ""
            names = ", ".join(inline_code(shorten(path, 60)) for path in paths[:_NAMES_SHOWN])
            parts.append(text(language, names=names + more))
    has_tried = any(each.meant_to_change for each in results)
    # What a command did elsewhere is not in the records, so they cannot contradict the answer.
    is_unfounded = claims_a_change(answer) and not any(each.irreversible for each in results)
    if not parts and (has_tried or is_unfounded):
        parts.append(_NOTHING(language))
    if parts and results and has_failed(results[-1]):
        parts.append(_FAILED(language))
    if results and results[-1].outcome == ToolResult.OUTCOME_DENIED:
        parts.append(_REFUSED(language))
    return " ".join(parts)


def _net_changes(results: list[ToolResult]) -> dict[str, str]:
    changes: dict[str, str] = {}
    for file in (file for result in results for file in result.changed):
        match changes.get(file.path), file.change:
            case "added", "deleted":
                del changes[file.path]
            case "added", _:
                pass
            case "deleted", "added":
                changes[file.path] = "modified"
            case _:
                changes[file.path] = file.change
    return changes
