"""The line above an answer that says, from the records and not from the model's word, what the turn changed."""

from gateway.common.errors import GatewayError
from gateway.common.language import Text, escape_markdown
from gateway.common.tool_names import EDITING_TOOLS, SHELL
from gateway.orchestrator.agent.nudges import has_failed
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.chat.change_words import DONE, UNDONE, in_a_line, kept_for_undo
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Event, ToolFinished
from gateway.v1.toolrunner_pb2 import Changes, ToolResult

_IN_THE_BACKGROUND = Text("In the background: {changes}", "В фоне: {changes}")
_UNKNOWN = Text("/changes tells what changed.", "Что изменилось, покажет /changes.")
_NOTHING = Text("No file changed.", "Файлы не изменились.")
_REFUSED = Text("The last step was not allowed.", "Последний шаг не был разрешён.")
_FAILED = Text("The last step failed.", "Последний шаг не удался.")


async def add_receipt(toolrunner: ToolrunnerClient, run: AgentRun, ended: Event) -> None:
    """A turn that only talks or reads gets none. A turn that was cut short gets one too."""
    config, log, turn = run.config, run.log, run.turn
    language, changes, parts = config.language, Changes(), []
    events = log.read(turn.started.seq)
    finished = [each.tool_finished for each in events if each.HasField("tool_finished")]
    results = [each.result for each in finished]
    verbs = UNDONE if {each.call.name for each in finished if each.result.groups} == {"undo"} else DONE
    if turn.has_called:
        try:
            changes = (
                await toolrunner.changes(run.changes_request(brief=True), seconds=_patience(ended)) or changes
            )
        except GatewayError:
            parts.append(_UNKNOWN(language))
    if turn.work.changed:
        parts.append(_IN_THE_BACKGROUND(language, changes=in_a_line(language, turn.work.changed)))
    kept, buttons = kept_for_undo(config, changes)
    parts += filter(
        None, (in_a_line(language, changes.groups, verbs), *map(escape_markdown, changes.unreached), kept)
    )
    if ended.turn_ended.answer:
        if not parts and _changed_nothing(finished):
            parts.append(_NOTHING(language))
        if parts and results and has_failed(results[-1]):
            parts.append(_FAILED(language))
        if results and results[-1].outcome == ToolResult.OUTCOME_DENIED:
            parts.append(_REFUSED(language))
    ended.display.receipt = " ".join(parts)
    ended.display.buttons.extend(buttons)


def _changed_nothing(finished: list[ToolFinished]) -> bool:
    """For a turn with no change on record: whether it could have made one, and the records would show it."""
    results = [each.result for each in finished]
    if any(each.meant_to_change for each in results):
        return True
    is_all_seen = not any(each.irreversible or each.goes_on or each.changed_unseen for each in results)
    return is_all_seen and any(each.call.name in (SHELL, "undo", *EDITING_TOOLS) for each in finished)


def _patience(ended: Event) -> float:
    """`/stop` must answer at once, even with the toolrunner down."""
    return 2 if ended.turn_ended.reason == ended.turn_ended.REASON_STOPPED else 30
