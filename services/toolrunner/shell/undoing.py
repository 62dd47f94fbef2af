"""Runs a command under the journal, or tells the owner beforehand that there will be no undo."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from gateway.common.language import Text
from gateway.toolrunner.base.recording import as_bytes
from gateway.toolrunner.base.tool import Context, Question
from gateway.toolrunner.base.undecodable import spell_name
from gateway.toolrunner.journal import Rules, start_watched
from gateway.toolrunner.sandbox import Access, Level
from gateway.toolrunner.shell_policy import Verdict
from gateway.v1.toolrunner_pb2 import ToolResult

_NO_UNDO = Text("there will be no undo", "откатить это будет нельзя")
_TOO_MUCH_TO_KEEP = Text(
    "it changes something that is too large to keep a copy of, and there will be no undo of that",
    "меняет то, для копии чего нет места, и откатить это будет нельзя",
)
_NO_JOURNAL = Text(
    "it may change files, and there will be no undo: see `gateway doctor`",
    "может изменить файлы, а откатить это будет нельзя: см. `gateway doctor`",
)
_RAN = Text("Ran with no undo: {command}", "Выполнено без возможности отката: {command}")
_BESIDE_THE_DRAFT = (
    "[With full access it ran in the owner's own folder, which does not have your changes yet.]"
)
_QUOTED_CHARACTERS = 100


@dataclass(frozen=True)
class Undoing:
    context: Context
    command: str
    verdict: Verdict
    is_full: bool
    """The filter would keep `sudo` from working."""
    is_waived: bool
    """The model asks to go on where a file cannot be kept."""

    @property
    def _is_watched(self) -> bool:
        return not (self.is_full or self.verdict.full_access or self.context.recording.journal.problem)

    def warn(self, question: Question | None) -> Question | None:
        """The question with a word on undo, or one for that reason alone."""
        language, may_write = (
            self.context.config.language,
            self.verdict.may_write and not self.context.policy.read_only,
        )
        if self.is_waived or (may_write and self.context.recording.journal.problem):
            reason = (_TOO_MUCH_TO_KEEP if self._is_watched else _NO_JOURNAL)(language)
            reasons = "; ".join([question.reason, reason] if question else [reason])
            return Question(reasons, full_access=bool(question and question.full_access))
        if question and (not self._is_watched or self.verdict.irreversible) and (may_write or self.is_full):
            return replace(question, reason=f"{question.reason}; {_NO_UNDO(language)}")
        return question

    async def run(self, access: Access, execute: Callable[[Access], Awaitable[ToolResult]]) -> ToolResult:
        context, verdict = self.context, self.verdict
        recording, is_beyond = context.recording, verdict.irreversible or not self._is_watched
        draft = context.draft
        if is_beyond and verdict.may_write and not (context.routine or context.policy.read_only):
            command = spell_name(self.command[:_QUOTED_CHARACTERS])
            recording.note_unwatched(_RAN(context.config.language, command=command))
        rules = Rules(
            folders=as_bytes(map(draft.locate, access.folders) if draft else access.folders),
            stand_in=(bytes(draft.folder), bytes(draft.copy)) if draft else (b"", b""),
            means_to_write=verdict.means_to_write,
            is_command=True,
            is_routine=context.routine,
            needs_undo=not self.is_waived,
            guard=access.guard.may_change,
        )
        recorder = recording.journal.recorder(recording.stretch, rules)
        result = await execute(
            replace(access, start=partial(start_watched, recorder)) if self._is_watched else access
        )
        if context.routine:
            return result
        result.irreversible |= is_beyond
        result.content += f"\n{_BESIDE_THE_DRAFT}" if draft and access.level is Level.FULL else ""
        return await recording.report(recorder, result)
