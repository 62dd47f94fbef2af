"""One agent at work in one thread of a turn: who and where it is, and how the owner sees it."""

from dataclasses import dataclass

from gateway.common.config import Config
from gateway.common.language import Text
from gateway.common.people import Person
from gateway.orchestrator.agent.agents import Agent, Agents
from gateway.orchestrator.agent.policy import build_policy
from gateway.orchestrator.agent.terms import Terms, terms_of
from gateway.orchestrator.displays import notice
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.log.state import MAIN, Turn
from gateway.orchestrator.log.thread import Thread
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.settings import Settings
from gateway.v1.events_pb2 import Display, Event, ToolCall, WorkQueued
from gateway.v1.orchestrator_pb2 import Delta, Progress
from gateway.v1.toolrunner_pb2 import GetChangesRequest, Policy, RunToolRequest

TODO_MARKS = {"pending": "☐", "in_progress": "▶", "completed": "✓", "failed": "✗"}
_TODOS_SHOWN = 12


@dataclass(frozen=True)
class Trial:
    """One of several attempts, which must leave no trace outside its draft."""

    draft: str
    thread: Thread
    """A copy of the run's thread, which the log does not hold."""


@dataclass(frozen=True)
class AgentRun:
    settings: Settings
    agents: Agents
    log: ChatLog
    turn: Turn
    thread_id: str
    lineage: tuple[Agent, ...]
    """From the turn's own agent down to this one."""
    assignment: str = ""
    """For a subagent: the start of its task, for people."""
    trial: Trial | None = None

    @property
    def config(self) -> Config:
        return self.settings.config

    @property
    def person(self) -> Person:
        return self.log.person(self.config)

    @property
    def terms(self) -> Terms:
        return terms_of(self.turn.kind)

    @property
    def unattended(self) -> bool:
        """Nobody is watching, or there to be asked."""
        return self.terms.unattended

    @property
    def home(self) -> str:
        """The chat that the work is for. A task's log is not that chat's."""
        return chat_of(self.log.chat)

    @property
    def room(self) -> str:
        """Whose processes, /tmp and network its commands share."""
        if self.trial:
            return f"{self.log.chat} {self.trial.draft}"
        return self.log.chat if self.terms.is_private else self.home

    @property
    def checkpoint_id(self) -> str:
        return self.turn.work.checkpoint_id or self.turn.checkpoint_id

    @property
    def draft(self) -> str:
        if self.trial:
            return self.trial.draft
        return self.turn.work.checkpoint_id if self.terms.in_a_draft else ""

    @property
    def agent(self) -> Agent:
        return self.lineage[-1]

    @property
    def is_delegated(self) -> bool:
        return len(self.lineage) > 1

    @property
    def thread(self) -> Thread:
        return self.trial.thread if self.trial else self.log.state.threads[self.thread_id]

    @property
    def workdir(self) -> str:
        return self.turn.started.turn_started.workdir

    @property
    def label(self) -> str:
        """Such as `lead › developer`; empty for the default agent by itself."""
        names = [agent.name for agent in self.lineage]
        return "" if names == [MAIN] else " › ".join(names)

    def policy(self) -> Policy:
        """As of now: a reload or an Always counts from the next call."""
        live = [self.agents.find(agent.name) or agent for agent in self.lineage]
        permissions = [*self.log.state.permissions, *self.turn.work.allowed.permissions]
        policy = build_policy(self.config, self.person, live, permissions, unattended=self.unattended)
        policy.read_only |= self.terms.read_only
        policy.contained = bool(self.trial)
        return policy

    def tool_request(self, call: ToolCall, approved: str) -> RunToolRequest:
        return RunToolRequest(
            call_id=call.id,
            chat=self.room,
            for_chat=self.home,
            turn_id=self.turn.id,
            tool=call.name,
            arguments_json=restore(call.arguments_json),
            workdir=self.workdir,
            draft=self.draft,
            timezone=self.config.timezone,
            policy=self.policy(),
            approved_fingerprint=approved,
            checkpoint_id=self.checkpoint_id,
            stage=self.turn.stage,
            # The owner's own /sh is part of the conversation, so a bare /undo takes it back.
            aside=self.turn.is_job and self.turn.kind != WorkQueued.KIND_CALL,
        )

    def changes_request(self, *, brief: bool = False) -> GetChangesRequest:
        return GetChangesRequest(
            chat=self.home, checkpoint_id=self.checkpoint_id, draft=self.draft, brief=brief
        )

    def stamped(self, *events: Event) -> tuple[Event, ...]:
        """Mark events as this run's. Unattended, only a reply to the owner makes a noise."""
        for event in events:
            event.turn_id, event.thread, event.agent = self.turn.id, self.thread_id, self.agent.name
            if self.unattended:
                event.trace = ""
                if event.HasField("display"):
                    event.display.quiet = event.display.kind != Display.KIND_ANSWER
            elif event.trace and self.label:
                event.trace = f"[{self.agent.name}] {event.trace}"
        return events

    def notify(self, message: Text | Event, /, **values: object) -> None:
        """Tell the owner something at once. Only words go this way; what changes state goes to the loop."""
        event = message if isinstance(message, Event) else notice(self.settings.say(message, **values))
        self.log.append(*self.stamped(Event(display=event.display)))

    def show(self, activity: Text | str, *, waiting: bool = False, **values: object) -> None:
        """Say in the progress message what this agent is doing."""
        doing = activity if isinstance(activity, str) else self.settings.say(activity, **values)
        who = f"{self.label}: {self.assignment}" if self.assignment else self.label
        todos = [f"{TODO_MARKS.get(item.status, '☐')} {item.task}" for item in self.log.state.todos]
        self.log.show_progress(
            Progress(
                state=Progress.STATE_WAITING if waiting else Progress.STATE_WORKING,
                turn_id=self.turn.id,
                text="\n".join(filter(None, [who, doing, *todos[-_TODOS_SHOWN:]])),
                quiet=self.unattended,
            )
        )

    def stream(self, content: str = "", reasoning: str = "", *, restart: bool = False) -> None:
        """Pass freshly generated text to those who watch."""
        if not self.unattended and not self.trial:
            delta = Delta(agent=self.agent.name, delegated=self.is_delegated, restart=restart)
            delta.content, delta.reasoning = (
                text.encode(errors="replace").decode() for text in (content, reasoning)
            )
            self.log.show_delta(delta)
