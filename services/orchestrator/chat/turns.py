"""A turn from start to end: what it takes up, which agent gets it, and what the owner is told."""

import asyncio
import sqlite3
import time
from collections.abc import Awaitable, Callable

import structlog

from gateway.common.enum_words import reason_word
from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.common.people import Person
from gateway.orchestrator import metrics, texts
from gateway.orchestrator.agent.agents import Agent, Agents
from gateway.orchestrator.agent.approvals import withdraw
from gateway.orchestrator.agent.handling import Handling, Handlings
from gateway.orchestrator.agent.putting_aside import abandoned, resumption
from gateway.orchestrator.agent.requests import ModelFailedError
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.runner import Runner
from gateway.orchestrator.agent.terms import terms_of
from gateway.orchestrator.agent.tool import CANCELLED
from gateway.orchestrator.agent.wording import quote_exchange
from gateway.orchestrator.chat.feature import Stopping
from gateway.orchestrator.chat.receipt import add_receipt
from gateway.orchestrator.displays import failure, one_line
from gateway.orchestrator.log.chat_log import ChatLog
from gateway.orchestrator.log.names import chat_of
from gateway.orchestrator.log.state import MAIN, ChatState, Turn, job_thread, new_turn_id
from gateway.orchestrator.model.control_tokens import restore
from gateway.orchestrator.settings import Settings
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1 import events_pb2 as pb
from gateway.v1.events_pb2 import Display, Event, TurnEnded, WorkQueued

logger = structlog.get_logger()

_RESUMABLE = (TurnEnded.REASON_STEP_LIMIT, TurnEnded.REASON_TIME_LIMIT)


class Turns:
    def __init__(
        self,
        settings: Settings,
        agents: Agents,
        handlings: Handlings,
        runner: Runner,
        toolrunner: ToolrunnerClient,
    ) -> None:
        self._settings = settings
        self._agents = agents
        self._handlings = handlings
        self._runner = runner
        self._toolrunner = toolrunner
        self.after_stop: list[Callable[[str, Stopping], Awaitable[None]]] = []
        self.after_calls: list[Callable[[str], Awaitable[list[Event]]]] = []

    async def start(self, log: ChatLog) -> None:
        """Take up the log's next piece of work, or tell the owner why it cannot be done."""
        log.append(resumption(log.state) or await self._take_up(log.state, log.person(self._settings.config)))

    async def _take_up(self, state: ChatState, person: Person) -> Event:
        source = next(iter(state.inbox.values()))
        message, queued = source.message_received, source.work_queued
        addressed, terms = self._agents.split_address(message.text)[0], terms_of(queued.kind)
        try:
            agent = self._agents.named(addressed or message.agent or queued.agent or MAIN)
            folder, language = queued.workdir or state.workdir, self._settings.config.language
            workdir = await self._toolrunner.open_for(person, language, folder, patient=True)
        except GatewayError as error:
            # Unattended, the owner has not just asked for anything, so the message names the work.
            task = escape_markdown(one_line(queued.text, 100))
            refusal = failure(
                self._settings.say(texts.NOT_STARTED, task=task, cause=error) if terms.is_long else str(error)
            )
            refusal.settles.extend(filter(None, [source.seq, queued.message_seq]))
            return refusal
        is_guest = bool(addressed) and agent.name != (message.agent or MAIN)
        is_guest |= queued.kind == WorkQueued.KIND_WOKEN and agent.name != state.own_thread
        is_guest |= queued.kind in (WorkQueued.KIND_COMPACT, WorkQueued.KIND_GOAL)
        started = pb.TurnStarted(source_seq=source.seq, workdir=workdir.path, addressed=is_guest)
        event = Event(
            turn_id=new_turn_id(source.seq), thread=agent.name, agent=agent.name, turn_started=started
        )
        if terms.stands_alone or terms.unattended:
            event.turn_started.night_id = event.turn_id
        if terms.stands_alone:  # Such a thread is dropped when its work is over.
            event.thread = job_thread(event.turn_id)
        return event

    async def run(self, log: ChatLog, turn: Turn) -> None:
        """Carry a started turn to its end, from wherever the log says it is."""
        with structlog.contextvars.bound_contextvars(turn=turn.id):
            ending, said = TurnEnded(reason=TurnEnded.REASON_FAILED), ""
            try:
                ending, said = await self._work(log, turn)
            except TimeoutError:
                await self._toolrunner.cancel(self._run_of(log, turn).room, turn.id)
                ending.reason = TurnEnded.REASON_TIME_LIMIT
            except sqlite3.Error:
                raise  # Nothing can be stored, an ending included: the chat tries again later.
            except ModelFailedError as error:
                said = f"{error} {self._way_on(log, turn)}"
            except GatewayError as error:
                said = str(error)
            except Exception as error:
                logger.exception("the turn crashed")
                said = self._settings.say(texts.CRASHED, kind=type(error).__name__, turn=turn.id)
            await self.end(log, turn, ending, said)

    async def _work(self, log: ChatLog, turn: Turn) -> tuple[TurnEnded, str]:
        started = turn.started
        run = self._run_of(log, turn, self._agents.named(started.agent))
        logger.info("turn running", agent=started.agent, night=run.unattended)
        run.show(texts.THINKING)
        seconds = run.terms.seconds(run.config)
        async with asyncio.timeout(seconds and seconds - (time.time() - started.time_ms / 1000)):
            if run.draft:
                await self._toolrunner.open_draft(run.draft, run.workdir)
            await self._runner.open_thread(run)
            if turn.kind == WorkQueued.KIND_COMPACT and turn.undelivered:
                return TurnEnded(reason=TurnEnded.REASON_ANSWERED), await self._runner.compact(run)
            return await self._runner.work(run), ""

    def _run_of(self, log: ChatLog, turn: Turn, agent: Agent | None = None) -> AgentRun:
        """A turn whose agent has been deleted still has to be ended."""
        agent = agent or self._agents.find(turn.started.agent) or self._agents.named(MAIN)
        return AgentRun(self._settings, self._agents, log, turn, turn.started.thread, (agent,))

    async def stop(self, log: ChatLog, *, background: bool) -> None:
        """The calls of the chat's tasks go on."""
        turn = log.state.turn
        if turn or (background and log.chat == chat_of(log.chat)):
            room = self._run_of(log, turn).room if turn else log.chat
            is_reset = background and room == log.chat
            await self._toolrunner.cancel(room, turn.id if turn else "none", background=is_reset)
        if turn:
            await self.end(log, turn, TurnEnded(reason=TurnEnded.REASON_STOPPED))
        for hook in self.after_stop if log.chat == chat_of(log.chat) else ():
            await hook(log.chat, Stopping(is_reset=background, had_turn=bool(turn)))

    async def end(self, log: ChatLog, turn: Turn, ending: TurnEnded, said: str = "") -> None:
        """Close whatever is still open, and store the ending with what the owner sees of it."""
        run, state, started = self._run_of(log, turn), log.state, turn.started
        handling = self._handlings.get(turn.kind, Handling())
        if handling.check and self._agents.find(started.agent):
            await handling.check.wind_up(run, ending)
        if run.room != run.home:
            await self._toolrunner.cancel(run.room, background=True)
        is_abandoned = ending.reason in (TurnEnded.REASON_STOPPED, TurnEnded.REASON_FAILED)
        if loose_ends := (abandoned(run) if is_abandoned else []) + self._loose_ends(state, turn):
            log.append(*loose_ends)
        ended = Event(turn_id=turn.id, thread=started.thread, agent=started.agent, turn_ended=ending)
        ended.settles.extend(turn.settles)
        ended.display.CopyFrom(self._display(run, ending, said))
        if not handling.report:
            await add_receipt(self._toolrunner, run, ended)
        hooks = self.after_calls if turn.has_called and not run.unattended else []
        following = [event for hook in hooks for event in await hook(run.home)]
        events = [*(await handling.report(run, ended) if handling.report else [ended]), *following]
        if started.thread != state.own_thread and ended.turn_ended.answer:
            note = quote_exchange(started.agent, turn.request, ending.answer)
            events.append(Event(note_left=pb.NoteLeft(content=note)))
        log.append(*events)
        reason = reason_word(ending.reason)
        metrics.TURNS.labels(reason).inc()
        metrics.TURN_SECONDS.observe((ended.time_ms - started.time_ms) / 1000)
        logger.info("turn ended", turn=turn.id, reason=reason, steps=turn.steps)

    def _loose_ends(self, state: ChatState, turn: Turn) -> list[Event]:
        """Every call needs a result, or the server would refuse the history."""
        events = withdraw(
            self._settings, (each for each in state.approvals.values() if not each.is_put_aside)
        )
        if question := state.waiting_question:
            closed = pb.ClosedDisplay(seq=question.seq, outcome=self._settings.say(texts.WITHDRAWN))
            events.append(Event(closes=[closed]))
        for thread in reversed(state.threads.values()):
            for call in thread.open_calls.values():
                finished = pb.ToolFinished(call=call, result=CANCELLED)
                events.append(Event(turn_id=turn.id, thread=thread.id, tool_finished=finished))
        return events

    def _way_on(self, log: ChatLog, turn: Turn) -> str:
        """What to write so that this very thread goes on, under the same terms. Empty if nothing would."""
        terms, agent = terms_of(turn.kind), self._agents.find(turn.started.agent)
        if terms.stands_alone or turn.undelivered or not agent or not agent.resumable:
            return ""
        is_own = turn.started.thread == log.state.own_thread or terms.command
        return self._settings.say(
            texts.GO_ON, start=escape_markdown(terms.command + ("" if is_own else f"#{agent.name} "))
        )

    def _display(self, run: AgentRun, ending: TurnEnded, said: str) -> Display:
        say, config, turn = self._settings.say, run.config, run.turn
        thread = run.log.state.threads.get(run.thread_id)
        cut_off = bool(thread and thread.last_reply and thread.last_reply.cut_off)
        limit = say(texts.CUT_BY_MAX_TOKENS if config.max_tokens else texts.CUT_BY_CONTEXT) if cut_off else ""
        if ending.answer:
            markdown = restore(ending.answer) + (f"\n\n*{escape_markdown(limit)}*" if limit else "")
            return Display(kind=Display.KIND_ANSWER, markdown=markdown)
        said = said or say(texts.ENDINGS[ending.reason], steps=turn.steps, key=run.terms.steps_key)
        if ending.reason in _RESUMABLE:
            said = f"{said} {self._way_on(run.log, turn)}"
        is_fine = ending.reason in (TurnEnded.REASON_ANSWERED, TurnEnded.REASON_STOPPED)
        kind = Display.KIND_NOTICE if is_fine else Display.KIND_ERROR
        return Display(kind=kind, markdown=f"{said} {escape_markdown(limit)}".strip())
