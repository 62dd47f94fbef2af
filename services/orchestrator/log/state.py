"""What a chat's events add up to. Nothing else is remembered, so a restart resumes where it stopped."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.log.thread import Thread
from gateway.v1.events_pb2 import (
    ApprovalAnswered,
    Compared,
    ConversationReset,
    Event,
    Permission,
    TodosChanged,
    TurnEnded,
    Usage,
    WorkQueued,
)

MAIN = "main"
APPROVED = "APPROVED."
"""What the gateway puts first in the result of a review that passed."""
_NOTES_KEPT = 8  # Weeks of job reports must not flood the next message.
_NEWS, _NEWS_KEPT = ("note_left", "turn_ended"), 20


def new_turn_id(source_seq: int) -> str:
    return f"{source_seq}-{secrets.token_hex(3)}"


def first_seq_of(turn_id: str) -> int:
    """The event that a turn took up: its own events all come after that one."""
    return int(turn_id.partition("-")[0])


def delegation_thread(call_id: str) -> str:
    return f"task:{call_id}"


def job_thread(night_id: str) -> str:
    return f"job:{night_id}"


@dataclass
class Turn:
    started: Event
    undelivered: Event | None
    """The message or work that started it, until the model has been given it."""
    request: str = ""
    asked_ms: int = 0
    settles: list[int] = field(default_factory=list)
    steps: int = 0
    has_called: bool = False
    failed_reviews: int = 0
    aside_seq: int = 0
    """The latest reply to a message that the owner sent in the night."""
    kind: WorkQueued.Kind.ValueType = WorkQueued.KIND_UNSPECIFIED
    """Chooses its terms. Unspecified for an ordinary message."""
    stage: int = 0
    """In a night or a goal: its start or its latest check. Its work can be taken back to any such event."""
    sampling: dict[str, object] = field(default_factory=dict)
    """What makes this attempt differ from the last."""
    source: Event | None = None
    """The message or work that it serves, which each attempt is given afresh."""
    work: WorkQueued = field(default_factory=WorkQueued)
    """What was queued, even if this turn only goes on with it. Empty for an ordinary message."""
    compared: Compared | None = None

    @property
    def id(self) -> str:
        return self.started.turn_id

    @property
    def night_id(self) -> str:
        return self.started.turn_started.night_id

    @property
    def is_job(self) -> bool:
        return self.started.thread == job_thread(self.night_id)

    @property
    def checkpoint_id(self) -> str:
        return self.night_id or self.id


@dataclass
class Approval:
    asked: Event
    choice: ApprovalAnswered.Choice.ValueType = ApprovalAnswered.CHOICE_UNSPECIFIED
    answered_seq: int = 0
    words: str = ""
    """What the owner said with a denial."""
    is_joined: bool = False
    """It was asked about with an earlier call, and so judged before that one ran."""

    @property
    def night_id(self) -> str:
        return self.asked.approval_asked.night_id

    @property
    def task_log(self) -> str:
        """Set if this only stands for a question in that log."""
        return self.asked.approval_asked.task_log

    @property
    def is_put_aside(self) -> bool:
        return bool(self.night_id)

    @property
    def allowed(self) -> bool:
        return self.choice in (ApprovalAnswered.CHOICE_ALLOW, ApprovalAnswered.CHOICE_ALWAYS)


@dataclass
class Question:
    asked: Event
    answer: str | None = None


@dataclass
class ChatState:
    last_seq: int = 0
    reset_seq: int = 0
    started_ms: int = 0
    """When this conversation began."""
    workdir: str = ""
    """Empty for the configured one."""
    permissions: list[Permission] = field(default_factory=list)
    pins: list[str] = field(default_factory=list)
    todos: list[TodosChanged.Item] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    threads: dict[str, Thread] = field(default_factory=dict)
    own_thread: str = MAIN
    latest_thread: str = ""
    """That of the latest turn, jobs aside: what `/status` measures and `/compact` shrinks."""
    inbox: dict[int, Event] = field(default_factory=dict)
    command: Event | None = None
    """A command that was stored and not yet carried out."""
    turn: Turn | None = None
    last_turn: Turn | None = None
    last_answer: str = ""
    nights: dict[str, Event] = field(default_factory=dict)
    """The start of each night that still has calls put aside."""
    approvals: dict[str, Approval] = field(default_factory=dict)
    """By call id."""
    question: Question | None = None
    moved_on_seq: int = 0
    """The latest turn or answered approval: a bare "Allow" cannot mean a request from before it."""
    usage: Usage = field(default_factory=Usage)
    """Totals for this conversation, with the latest speed."""
    orders: dict[str, Event] = field(default_factory=dict)
    """The work that each of `nights` was started for."""
    resumed: Sequence[ConversationReset.Span] = ()
    """This conversation's parts from before the latest reset, if that was a `/resume`."""
    news: list[Event] = field(default_factory=list)
    """What came unasked since the owner last wrote, for a channel that was not there to show it."""
    offer: Event | None = None
    """The latest comparison that kept a draft."""
    woken_in_a_row: int = 0
    """Turns that background commands have started since the owner last wrote."""

    @property
    def waiting_approvals(self) -> list[Approval]:
        return [each for each in [*self.approvals.values()] if not each.choice]

    @property
    def waiting_question(self) -> Event | None:
        return self.question.asked if self.question and self.question.answer is None else None

    @property
    def open_prompts(self) -> list[Event]:
        """What the owner has been asked and has not answered."""
        waiting = [each.asked for each in self.waiting_approvals] + [self.waiting_question or Event()]
        return [event for event in waiting if event.HasField("display")]

    @property
    def waits_for_owner(self) -> bool:
        """Whether the running turn, and so all that is queued behind it, stands still until an answer."""
        return bool(self.waiting_question) or any(not each.is_put_aside for each in self.waiting_approvals)

    @property
    def resumable(self) -> Approval | None:
        """An answer that lets a night go on: any Allow, or a Deny once nothing else of that night waits."""
        undecided = {each.night_id for each in self.waiting_approvals}
        answered = (each for each in self.approvals.values() if each.night_id in self.nights and each.choice)
        return next((each for each in answered if each.allowed or each.night_id not in undecided), None)

    @property
    def has_work(self) -> bool:
        return bool(self.turn or self.inbox or self.resumable)

    def go_on_from(self, earlier: "ChatState", spans: Sequence[ConversationReset.Span]) -> None:
        """What was said comes back. What was allowed or waiting ended with the reset, and stays so."""
        self.threads, self.todos, self.notes = earlier.threads, earlier.todos, earlier.notes
        self.own_thread, self.latest_thread = earlier.own_thread, earlier.latest_thread
        self.last_turn, self.last_answer = earlier.last_turn, earlier.last_answer
        self.resumed = spans

    def apply(self, event: Event) -> None:
        """Fold in one event. Kinds from a later release have no handler, and are skipped."""
        self.last_seq = event.seq
        self.started_ms = self.started_ms or event.time_ms
        if thread := self.threads.get(event.thread):
            thread.apply(event)
        if handler := getattr(self, f"_on_{event.WhichOneof('body')}", None):
            handler(event)
        if event.WhichOneof("body") in _NEWS and event.HasField("display") and not event.settles:
            self.news = [*self.news, event][-_NEWS_KEPT:]
        for seq in event.settles:
            self.inbox.pop(seq, None)
            if self.command and self.command.seq == seq:
                self.command = None

    def _on_message_received(self, event: Event) -> None:
        self.news = []
        if event.message_received.is_command:
            self.command = event
        else:
            self.inbox[event.seq], self.woken_in_a_row = event, 0

    def _on_asked_aside(self, event: Event) -> None:
        self.command = None

    def _on_work_queued(self, event: Event) -> None:
        self.inbox[event.seq] = event
        if event.work_queued.message_seq:
            self.command = None

    def _on_turn_started(self, event: Event) -> None:
        source = self.inbox.pop(event.turn_started.source_seq, None)
        self.turn = Turn(event, source, asked_ms=(source or event).time_ms, source=source)
        self.moved_on_seq = event.seq
        if not self.turn.is_job:
            self.latest_thread = event.thread
        if not source:  # A night or a job goes on, now that a call it put aside is answered.
            self.turn.kind = WorkQueued.KIND_JOB if self.turn.is_job else WorkQueued.KIND_NIGHT
        else:
            self.turn.kind, self.turn.work = source.work_queued.kind, source.work_queued
            self.woken_in_a_row += self.turn.kind == WorkQueued.KIND_WOKEN
            self.turn.request = source.work_queued.text or source.message_received.text
            asked_by = source.work_queued.message_seq if source.HasField("work_queued") else source.seq
            self.turn.settles += [asked_by] if asked_by else []
        if self.turn.kind in (WorkQueued.KIND_NIGHT, WorkQueued.KIND_GOAL):
            self.turn.stage = event.seq
        if night_id := event.turn_started.night_id:
            self.nights.setdefault(night_id, event)
            self.turn.source = self.orders.setdefault(night_id, source or event)
            self.turn.work = self.turn.source.work_queued
        elif not event.turn_started.addressed:
            self.own_thread = event.thread
        if thread := self.threads.get(event.thread):
            is_task = bool(self.turn.stage) and event.chat != chat_of(event.chat)  # Its log serves one order.
            thread.begin_turn(is_resumed=not source, continues=is_task or thread.was_cut_short)
        if all(item.status == "completed" for item in self.todos):
            self.todos = []

    def _on_thread_started(self, event: Event) -> None:
        self.threads[event.thread] = Thread(event.thread, event.thread_started)

    def _on_prompted(self, event: Event) -> None:
        turn, seq = self.turn, event.prompted.source_seq
        if not turn or not seq or event.thread != turn.started.thread:
            return
        if turn.undelivered and turn.undelivered.seq == seq:
            turn.undelivered = None
        elif message := self.inbox.pop(seq, None):
            turn.settles.append(seq)
            turn.asked_ms = message.time_ms
        if event.thread == self.own_thread:
            self.notes.clear()

    def _on_checked(self, event: Event) -> None:
        if self.turn:
            self.turn.stage = event.seq

    def _on_attempt_started(self, event: Event) -> None:
        self.todos = []
        if self.turn:
            self.turn.sampling = {"temperature": event.attempt_started.temperature, "seed": event.seq}
            self.turn.failed_reviews, self.turn.undelivered = 0, self.turn.source

    def _on_note_left(self, event: Event) -> None:
        self.notes = [*self.notes, event.note_left.content][-_NOTES_KEPT:]

    def _on_model_replied(self, event: Event) -> None:
        self._count(event.model_replied.usage)
        if self.turn:
            self.turn.steps += 1
            if event.model_replied.fault == "aside":
                self.turn.aside_seq = event.seq
            self.turn.has_called |= bool(event.model_replied.tool_calls)

    def _on_tried(self, event: Event) -> None:
        for each in event.tried.events:
            self._count(each.model_replied.usage)

    def _on_compared(self, event: Event) -> None:
        self.offer = event if event.compared.draft else self.offer
        if self.turn:
            self.turn.compared = event.compared

    def _count(self, usage: Usage) -> None:
        self.usage.cached_tokens = min(self.usage.cached_tokens + usage.cached_tokens, 2**31 - 1)
        self.usage.computed_tokens = min(self.usage.computed_tokens + usage.computed_tokens, 2**31 - 1)
        self.usage.tokens_per_second = usage.tokens_per_second or self.usage.tokens_per_second

    def _on_tool_finished(self, event: Event) -> None:
        call_id = event.tool_finished.call.id
        approval = self.approvals.get(call_id)
        if approval and (event.tool_finished.late or not approval.night_id):
            del self.approvals[call_id]
        if self.question and self.question.asked.question_asked.call_id == call_id:
            self.question = None
        if number := event.tool_finished.result.background_ended:  # The model has read it for itself.
            for seq, work in [(seq, each.work_queued) for seq, each in self.inbox.items()]:
                if (work.kind, work.origin) == (WorkQueued.KIND_WOKEN, number):
                    del self.inbox[seq]
        child = self.threads.pop(delegation_thread(call_id), None)
        if child and self.turn and "review_approve" in child.tool_names:
            is_approved = event.tool_finished.result.content.startswith(APPROVED)
            self.turn.failed_reviews = 0 if is_approved else self.turn.failed_reviews + 1

    def _on_approval_asked(self, event: Event) -> None:
        self.approvals[event.approval_asked.call.id] = Approval(event)

    def _on_approval_answered(self, event: Event) -> None:
        answered, self.moved_on_seq = event.approval_answered, event.seq
        for call_id, approval in list(self.approvals.items()):
            if approval.asked.seq == answered.asked_seq:
                approval.choice, approval.answered_seq = answered.choice, event.seq
                approval.words = answered.words
                if answered.choice == ApprovalAnswered.CHOICE_WITHDRAWN:
                    del self.approvals[call_id]
                elif not approval.task_log:
                    self._answer_others(approval.asked, event)

    def _answer_others(self, asked: Event, event: Event) -> None:
        """From here on, each call that shared the question has an approval of its own."""
        for other in asked.approval_asked.others:
            is_allowed = other.call.id in event.approval_answered.others_allowed
            choice = ApprovalAnswered.CHOICE_ALLOW if is_allowed else ApprovalAnswered.CHOICE_DENY
            own = Event(seq=asked.seq, turn_id=asked.turn_id, approval_asked=other)
            self.approvals[other.call.id] = Approval(
                own, choice, event.seq, event.approval_answered.words, is_joined=True
            )

    def _on_question_asked(self, event: Event) -> None:
        self.question = Question(event)

    def _on_question_answered(self, event: Event) -> None:
        if event.question_answered.is_over:
            self.question = None
        elif self.question:
            self.question.answer = event.question_answered.answer

    def _on_turn_ended(self, event: Event) -> None:
        if event.turn_ended.reason == TurnEnded.REASON_ANSWERED and event.turn_ended.answer:
            self.last_turn, self.last_answer = self.turn, event.turn_ended.answer
        self.turn = None
        for night_id in self.nights.keys() - {each.night_id for each in self.approvals.values()}:
            del self.nights[night_id], self.orders[night_id]
            self.threads.pop(job_thread(night_id), None)

    def _on_conversation_reset(self, event: Event) -> None:
        reset = event.conversation_reset
        fresh = ChatState(event.seq, event.seq, event.time_ms, reset.workdir, [*reset.kept], [*reset.pins])
        vars(self).update(vars(fresh))

    def _on_permissions_changed(self, event: Event) -> None:
        self.permissions = list(event.permissions_changed.permissions)

    def _on_pins_changed(self, event: Event) -> None:
        self.pins = list(event.pins_changed.pins)

    def _on_todos_changed(self, event: Event) -> None:
        self.todos = list(event.todos_changed.items)
