"""How the work on a check has gone, from the log alone, so that a restart decides as the first run would have."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field

from gateway.orchestrator.agent.rewrites.rewriter import REWRITE
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Turn, first_seq_of
from gateway.orchestrator.night.check import choice, progress
from gateway.v1.events_pb2 import ApprovalAnswered, Checked, Event, ToolFinished, WorkQueued
from gateway.v1.toolrunner_pb2 import Changes, ToolResult

CHECK_CALL = "check-"
"""How the id of a call that the gateway makes for a check begins."""
UNFINISHED = "unfinished"
_ALLOWED = (ApprovalAnswered.CHOICE_ALLOW, ApprovalAnswered.CHOICE_ALWAYS)


@dataclass
class Attempt:
    changes: list[ToolFinished] = field(default_factory=list)
    """Its calls that changed files."""
    last: Checked | None = None
    misses: int = 0
    """Checks in a row that were no better than the best."""
    has_gained: bool = False
    has_tried: bool = False
    """A call of it was meant to change a file."""
    is_rewrite: bool = False
    """It only writes a function anew, and takes no steps with tools."""
    was_put_aside: bool = False
    was_taken_back: bool = False


@dataclass
class Course:
    order: WorkQueued = field(default_factory=WorkQueued)
    attempts: list[Attempt] = field(default_factory=lambda: [Attempt()])
    start: Checked | None = None
    best: Checked | None = None
    best_stage: int = 0
    """Taking back this stage and the later ones restores the best state."""
    latest: Checked | None = None
    latest_seq: int = 0
    acted_seq: int = 0
    """The latest thing that may have changed what the check says."""
    steps_since_check: int = 0
    is_edited: bool = False
    """A call has changed files since the latest check."""
    has_tried: bool = False
    """A call has tried to change a file since the latest check, and failed."""
    is_opening: bool = False
    """The model has just been given the task."""
    is_untold: bool = False
    """The model has not been told the result of the latest check of its work."""
    sent_back: int = 0
    """Times that the model was sent back to unfinished work, since a file or a to-do last changed."""
    refusals: dict[str, str] = field(default_factory=dict)
    """Why a check may not run, by its command."""
    times_refused: int = 0
    approved: dict[str, str] = field(default_factory=dict)
    """The fingerprints of the checks that the owner has allowed."""
    test_runs: list[str] = field(default_factory=list)
    changed: dict[str, Changes.ChangedFile] = field(default_factory=dict)
    """Each file's first change, as its call reported it."""
    examples: list[str] = field(default_factory=list)
    """Those of every run that failed, since one failure may hide the next."""
    additions: list[str] = field(default_factory=list)
    """What the owner wrote meanwhile, as the model was told it."""
    _asked: dict[int, Event] = field(default_factory=dict)

    @classmethod
    def of(cls, log: ChatLog, turn: Turn) -> "Course":
        course = cls()
        course.add(log.read_work(turn.checkpoint_id), turn)
        return course

    def add(self, events: Iterable[Event], turn: Turn) -> None:
        for event in events:
            match event.WhichOneof("body"):
                case "work_queued" if not self.order.text:
                    self.order = event.work_queued
                case "turn_started":
                    self.acted_seq = event.seq
                case "model_replied":
                    self.acted_seq, self.steps_since_check = event.seq, self.steps_since_check + 1
                    self.is_opening = self.is_untold = False
                case "tool_finished" if not event.tool_finished.unasked:
                    self._finished(event)
                case "prompted" if event.thread == turn.started.thread:
                    self._prompted(event, first_seq_of(turn.checkpoint_id))
                case "todos_changed":
                    self.sent_back = 0
                case "checked":
                    self._checked(event.checked, event.seq)
                case "attempt_started":
                    self.attempts.append(Attempt())
                    self.steps_since_check = 0
                case "approval_asked" if event.approval_asked.call.id.startswith(CHECK_CALL):
                    self._asked[event.seq] = event
                case "approval_answered" if event.approval_answered.choice in _ALLOWED:
                    self._allowed(event)

    @property
    def attempt(self) -> Attempt:
        return self.attempts[-1]

    @property
    def command(self) -> str:
        """Empty while there is none that can be run."""
        known = (
            [self.order.check]
            if self.order.check
            else [self.order.project_check, choice.fullest(self.test_runs)]
        )
        return next((each for each in known if each and each not in self.refusals), "")

    @property
    def must_pass(self) -> bool:
        """Otherwise the check need only not get worse."""
        return not self.order.tests_may_fail or bool(self.start and self.start.passed)

    @property
    def is_mending(self) -> bool:
        """The check failed, and the task is to make it pass."""
        return bool(self.start and not self.start.passed) and self.must_pass

    @property
    def keeps_tests(self) -> bool:
        """The tests count as they were before the work."""
        return not self.order.tests_may_change

    @property
    def is_current(self) -> bool:
        return bool(self.latest) and self.latest_seq > self.acted_seq

    @property
    def is_met(self) -> bool:
        if not self.start or not self.latest:
            return False
        return self.judged(self.latest).passed or (
            not self.must_pass and self.compare(self.latest, self.start) >= 0
        )

    @property
    def is_worse(self) -> bool:
        """Whether the latest check is worse than the best. Editing more tests for no gain counts as worse."""
        if not self.latest or not self.best or self.latest is self.best:
            return False
        is_tampered = self.keeps_tests and not _rewritten(self.latest) <= _rewritten(self.best)
        gain = self.compare(self.latest, self.best)
        return gain < 0 or (gain == 0 and is_tampered)

    @property
    def fruitless_attempts(self) -> list[Attempt]:
        """The attempts since the last one that gained anything."""
        gains = [index for index, each in enumerate(self.attempts) if each.has_gained]
        return self.attempts[gains[-1] + 1 :] if gains else self.attempts

    def missing_tests(self, checked: Checked) -> int:
        """How many fewer tests a passing run has than ran at the start."""
        return progress.missing_tests(checked, self.start) if self.start and checked.passed else 0

    def judged(self, checked: Checked) -> Checked:
        """The run that counts. A check cannot be mended by editing its tests, or by running fewer."""
        if not self.keeps_tests:
            return checked
        if checked.HasField("with_original_tests") and _rewritten(checked):
            if not checked.passed and self.judged(checked.with_original_tests).passed:
                return checked  # The edited tests stay in the folder, so they must pass too.
            checked = checked.with_original_tests
        if missing := self.missing_tests(checked):
            counts = Checked.Counts(failing=missing, passing=checked.counts.passing)
            return Checked(counts=counts, output="Some tests were skipped, or no longer run. All must run.")
        return checked

    def compare(self, new: Checked, old: Checked) -> int:
        return progress.compare(self.judged(new), self.judged(old))

    def _finished(self, event: Event) -> None:
        finished, self.acted_seq = event.tool_finished, event.seq
        result = finished.result
        self.attempt.was_put_aside |= result.outcome == ToolResult.OUTCOME_DEFERRED
        self.has_tried |= result.meant_to_change and result.outcome == ToolResult.OUTCOME_ERROR
        self.attempt.has_tried |= self.has_tried
        if result.ran_tests:
            self.test_runs += choice.test_runs(str(json.loads(finished.call.arguments_json).get("command")))
        if result.changed and (result.meant_to_change or not result.ran_tests):
            self.attempt.changes.append(finished)
            self.is_edited, self.sent_back = True, 0
        self.changed = {file.path: file for file in result.changed} | self.changed

    def _prompted(self, event: Event, order_seq: int) -> None:
        prompted = event.prompted
        self.is_opening, self.is_untold = prompted.source_seq == order_seq, False
        self.sent_back += prompted.note == UNFINISHED
        self.attempt.is_rewrite = prompted.note == REWRITE
        if prompted.source_seq and not self.is_opening:
            self.additions.append(prompted.content)

    def _allowed(self, event: Event) -> None:
        if asking := self._asked.get(event.approval_answered.asked_seq):
            request = asking.approval_asked.request
            self.approved[request.subject] = request.fingerprint
            self.refusals.pop(request.subject, None)

    def _checked(self, checked: Checked, seq: int) -> None:
        if checked.refusal:
            self.refusals[checked.command] = checked.refusal
            self.times_refused += 1
            return
        if not set(checked.examples) <= set(self.examples):
            self.examples += checked.examples
        if checked.subject == Checked.SUBJECT_START:
            self.start, self.best, self.best_stage = checked, checked, 0
            # Where the work had already begun, this says nothing of the folder as it is.
            self.latest, self.latest_seq = (None, 0) if self.changed else (checked, seq)
            return
        self.latest, self.latest_seq, self.steps_since_check = checked, seq, 0
        self.is_edited, self.has_tried, self.is_untold, attempt = False, False, True, self.attempt
        if checked.subject == Checked.SUBJECT_BEST:
            self.best, self.best_stage, attempt.was_taken_back = checked, seq, True
            return
        gain = self.compare(checked, self.best or checked)
        attempt.last, attempt.misses = checked, 0 if gain > 0 else attempt.misses + 1
        attempt.has_gained |= gain > 0
        if gain > 0 or self.is_met:
            self.best, self.best_stage = checked, seq


def _rewritten(checked: Checked) -> set[str]:
    """A build file or a runner's settings may be what was broken, so a change there is only reported."""
    return {path for path in checked.edited_tests if not choice.is_setting(path)}
