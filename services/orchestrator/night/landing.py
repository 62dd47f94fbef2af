"""What becomes of a night's draft: good work is merged and applied, and the rest waits for the owner."""

from collections.abc import Sequence
from dataclasses import dataclass

from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check.course import Course
from gateway.orchestrator.night.check.headline import verdict
from gateway.orchestrator.night.check.pursuit import Pursuit
from gateway.orchestrator.tasks import texts as task_texts
from gateway.orchestrator.tasks.drafts import some_of
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import TaskOutcome, TurnEnded
from gateway.v1.toolrunner_pb2 import FolderDraft

_RANKS = {
    texts.NOT_DONE: TaskOutcome.RANK_NOT_DONE,
    texts.NOT_DONE_UNCHECKED: TaskOutcome.RANK_NOT_DONE,
    texts.NOT_PROVEN: TaskOutcome.RANK_NOT_PROVEN,
    texts.DONE_VERDICT: TaskOutcome.RANK_DONE,
}


@dataclass(frozen=True)
class Landing:
    rank: TaskOutcome.Rank.ValueType = TaskOutcome.RANK_UNSPECIFIED
    waits: bool = False
    has_conflicts: bool = False
    notes_first: Sequence[str] = ()
    """What matters more than the check's verdict."""
    notes: Sequence[str] = ()


def rank_of(run: AgentRun, ending: TurnEnded, *, has_changes: bool) -> TaskOutcome.Rank.ValueType:
    judged, _ = verdict(
        run.settings, Course.of(run.log, run.turn), run.log.state, ending, has_changes=has_changes
    )
    return _RANKS.get(judged, TaskOutcome.RANK_FINISHED)


async def land(toolrunner: ToolrunnerClient, pursuit: Pursuit, run: AgentRun, ending: TurnEnded) -> Landing:
    """Safe to repeat: the toolrunner applies a turn's draft once."""
    try:
        return await _land(toolrunner, pursuit, run, ending)
    except GatewayError as error:  # Such as a full disk. The report must still come.
        why = run.settings.say(texts.NOT_APPLIED, cause=escape_markdown(str(error)))
        return Landing(TaskOutcome.RANK_NOT_DONE, waits=bool(run.draft), notes_first=[why] * bool(run.draft))


async def _land(toolrunner: ToolrunnerClient, pursuit: Pursuit, run: AgentRun, ending: TurnEnded) -> Landing:
    say, changes = run.settings.say, await toolrunner.changes(run.changes_request(brief=True), seconds=None)
    has_changes = bool(changes and (changes.groups or changes.unreached))
    rank = rank_of(run, ending, has_changes=has_changes)
    if not run.draft:
        return Landing(rank)
    request = FolderDraft(
        draft=run.draft, workdir=run.workdir, checkpoint_id=run.checkpoint_id, chat=run.home
    )
    request.request_id = f"apply {run.turn.id}"
    state = await toolrunner.draft_state(run.draft)
    if not state or state.in_place or not has_changes:
        await toolrunner.discard_draft(run.draft)
        return Landing(rank, notes=[say(texts.IN_PLACE[state.in_place])] if state and state.in_place else [])
    if rank < TaskOutcome.RANK_FINISHED:
        return Landing(rank, waits=True)
    state, notes = await toolrunner.merge_draft(request), []
    if state.merges and not state.conflicts and await pursuit.check_again(run, state.merges):
        rank, notes = rank_of(run, ending, has_changes=True), [say(texts.MERGED)]
        if rank < TaskOutcome.RANK_FINISHED:
            return Landing(TaskOutcome.RANK_IN_CONFLICT, waits=True, notes_first=[say(texts.FAILS_MERGED)])
    if state.conflicts or (state := await toolrunner.apply_draft(request)).conflicts:
        why = [say(task_texts.IN_CONFLICT, names=some_of(state.conflicts))]
        notes = [say(task_texts.APPLYING_ANYWAY)]
        return Landing(
            TaskOutcome.RANK_IN_CONFLICT, waits=True, has_conflicts=True, notes_first=why, notes=notes
        )
    return Landing(rank, notes=notes)
