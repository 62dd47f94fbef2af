"""Carries a task's words and questions to its chat, and the answers back.

It compares the two logs and adds what is missing, so it can be cut off anywhere and run again.
"""

from dataclasses import dataclass

from gateway.common.language import escape_markdown
from gateway.orchestrator.agent.approvals import add_buttons, answer_approval, withdraw
from gateway.orchestrator.agent.tools.question import answer_question
from gateway.orchestrator.chat.chats import Chats
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.state import Approval
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.tasks import texts
from gateway.orchestrator.tasks.store import Task
from gateway.v1.events_pb2 import ApprovalAnswered, Event, PermissionsChanged, QuestionAnswered, WorkQueued

_TOLD_CHARS = 1500


@dataclass(frozen=True)
class Relay:
    settings: Settings
    chats: Chats
    task: Task

    @property
    def own(self) -> ChatLog:
        return self.chats.get(self.task.log).log

    @property
    def home(self) -> ChatLog:
        return self.chats.get(self.task.chat).log

    def key(self, seq: int) -> str:
        return f"{self.task.log} {seq}"

    def tell(self, event: Event) -> None:
        """Show in the chat whatever of a task's event is for the owner."""
        told, home, task = Event(agent=event.agent, trace=event.trace), self.home, self.task
        if event.HasField("display") and not event.display.quiet and not event.HasField("approval_asked"):
            told.display.CopyFrom(event.display)
        for closed in event.closes:
            if seq := home.seq_of(self.key(closed.seq)):
                told.closes.add(seq=seq, outcome=closed.outcome)
        if event.HasField("question_asked"):
            if home.state.has_work or home.state.question:
                told.display.markdown += "\n\n" + self.settings.say(texts.HOW_TO_ANSWER, number=task.number)
            else:  # The owner's next message can only be meant for it.
                told.question_asked.CopyFrom(event.question_asked)
            for button in told.display.buttons:
                button.command = f"/tasks answer {task.number}{button.command.removeprefix('/answer')}"
        if is_last_word(event):
            self.close_with(told, event)
            if event.HasField("turn_ended"):
                told.task_ending.CopyFrom(event.turn_ended)
        if told.HasField("display") or told.trace or told.closes or told.settles:
            told.task_log = task.log
            home.append_once(self.key(event.seq), told)

    def close_with(self, told: Event, ended: Event) -> None:
        """The chat's own agent hears how the task came out."""
        task, home = self.task, self.home
        told.settles.extend(filter(None, [task.message_seq]))
        if task.work.kind == WorkQueued.KIND_ASIDE:
            if home.state.has_work:  # Or it would pass for the end of that work.
                asked = escape_markdown(one_line(task.work.text, 100))
                told.display.markdown = f"> {asked}\n\n{told.display.markdown}"
        elif told.HasField("display"):
            said = " ".join(filter(None, [ended.turn_ended.outcome.headline, ended.turn_ended.answer]))
            note = f"[A task has ended: {one_line(task.work.text, 200)}\n{one_line(said, _TOLD_CHARS)}]"
            told.note_left.content = "\n".join(filter(None, [told.note_left.content, note]))

    def ask(self) -> None:
        """A question whose copy a reset has withdrawn is asked again."""
        for call_id, approval in [*self.own.state.approvals.items()]:
            asked = approval.asked
            is_due = asked.HasField("display") and asked.seq <= self.task.relayed_seq and not approval.choice
            if is_due and call_id not in self.home.state.approvals:
                self._withdraw_twins(asked)
                self.home.append(self._copy_of(asked, self.home.state.last_seq + 1))

    def _copy_of(self, asked: Event, seq: int) -> Event:
        copy = Event(agent=asked.agent, approval_asked=asked.approval_asked, display=asked.display)
        copy.approval_asked.task_log = self.task.log
        copy.approval_asked.night_id = self.task.work.checkpoint_id
        heading = self.settings.say(texts.ASKS, task=escape_markdown(one_line(self.task.work.text, 60)))
        markdown = asked.display.markdown.replace(f"`/allow {asked.seq} ", f"`/allow {seq} ")
        copy.display.markdown = f"{heading}\n\n{markdown}"
        copy.display.quiet = not self.home.person(self.settings.config).is_owner  # An owner gets a copy.
        del copy.display.buttons[:]
        add_buttons(self.settings, copy, seq)
        return copy

    def _withdraw_twins(self, asked: Event) -> None:
        """A daily job asks afresh under each report, rather than piling up one question."""
        wanted = asked.approval_asked
        for copy in self.home.state.waiting_approvals if wanted.job_id else ():
            other = copy.asked.approval_asked
            if other.task_log and (other.job_id, other.request) == (wanted.job_id, wanted.request):
                log = self.chats.get(other.task_log).log
                log.append(
                    *withdraw(self.settings, filter(None, [log.state.approvals.get(other.call.id)])), Event()
                )

    def pass_answers(self) -> bool:
        """Returns whether the task was given any."""
        own, home, is_answered = self.own, self.home, False
        self._share_permissions()
        for copy in [each for each in home.state.approvals.values() if each.task_log == self.task.log]:
            original = own.state.approvals.get(copy.asked.approval_asked.call.id)
            is_waiting = original is not None and not original.choice
            if original and is_waiting and copy.choice:
                own.append(self._answer(original, copy))
                is_answered = True
            if copy.choice or not is_waiting:
                home.append(answer_approval(self.settings, copy, ApprovalAnswered.CHOICE_WITHDRAWN))
        if (question := home.state.question) and question.asked.task_log == self.task.log:
            waiting = own.state.waiting_question
            if waiting and question.answer is not None:
                own.append(answer_question(waiting, question.answer))
                is_answered = True
            if not own.state.waiting_question:
                home.append(Event(question_answered=QuestionAnswered(is_over=True)))
        return is_answered

    def _answer(self, original: Approval, copy: Approval) -> Event:
        given = next(self.home.read(copy.answered_seq - 1)).approval_answered
        answer = Event(turn_id=original.asked.turn_id, approval_answered=given)
        answer.approval_answered.asked_seq = original.asked.seq
        return answer

    def _share_permissions(self) -> None:
        """What the chat allows or revokes counts for its tasks. A reset takes nothing from them."""
        own, state = self.own, self.home.state
        earlier = [] if state.reset_seq == self.task.reset_seq else self.task.setting.kept
        wanted = [*(each for each in earlier if each not in state.permissions), *state.permissions]
        if wanted != own.state.permissions:
            own.append(Event(permissions_changed=PermissionsChanged(permissions=wanted)))


def is_last_word(event: Event) -> bool:
    """The end of a turn, or the refusal of one that could not begin."""
    return event.HasField("turn_ended") or bool(
        event.settles and not event.turn_id and event.display.kind == event.display.KIND_ERROR
    )
