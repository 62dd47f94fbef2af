"""Runs the check as an agent's command would run, and moves the folder between states.

Every request is named after an event, so after a restart the toolrunner answers from its records.
"""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

from gateway.common.tool_names import SHELL
from gateway.orchestrator.agent.approvals import approval_request, put_to_owner
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import denied
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import one_line
from gateway.orchestrator.log.state import MAIN, first_seq_of
from gateway.orchestrator.night import texts
from gateway.orchestrator.night.check import choice, reading, special_cases
from gateway.orchestrator.night.check.course import CHECK_CALL, Course
from gateway.orchestrator.night.check.headline import standing
from gateway.orchestrator.texts import WAITING_FOR_APPROVAL
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1.events_pb2 import Checked, Display, Event, ToolCall, ToolFinished
from gateway.v1.toolrunner_pb2 import ApprovalRequest, ToolResult, UndoRequest, UndoResponse

CHECK_SECONDS = 1800
_SHORTEST_LIMIT_SECONDS = 60
_SLOWDOWN_ALLOWED = 10
_UNFINISHED = (ToolResult.OUTCOME_INTERRUPTED, ToolResult.OUTCOME_CANCELLED)
_NOT_INSTALLED = re.compile(r": (?:command )?not found$|: No module named pytest$", re.MULTILINE)
_SWAPS = ("start", "worktests", "besttests")


@dataclass(frozen=True)
class Runs:
    toolrunner: ToolrunnerClient
    blobs: Blobs
    run: AgentRun
    course: Course

    async def check_start(self) -> None:
        """For a check that became known in mid-work, the work is set aside meanwhile."""
        course = self.course
        while (command := course.command) and not (course.start and course.start.command == command):
            is_set_aside = course.changed and await self._undo(
                "start", self.run.checkpoint_id, from_stage=self._first_stage
            )
            checked = await self._check(command, "start")
            if is_set_aside:
                await self._undo("restart", self._id("start"))
            if (
                not course.order.check
                and not checked.counts.ListFields()
                and _NOT_INSTALLED.search(checked.output)
            ):
                checked.refusal = one_line(checked.output, 120)
            self._record(checked, Checked.SUBJECT_START)

    async def check_work(self) -> None:
        await self.check_start()
        if self.course.command and not self.course.is_current:
            self._record(await self._check_honestly("work"), Checked.SUBJECT_WORK)

    async def check_merged(self, merges: int) -> None:
        self._record(await self._check_honestly(f"merged{merges}"), Checked.SUBJECT_WORK)

    async def go_back(self, *, and_check: bool = True) -> None:
        """To the best state. Files that the owner has changed stay, so the check runs again."""
        course = self.course
        stage = max(course.best_stage, self._first_stage)
        undone = await self._undo("back", self.run.checkpoint_id, from_stage=stage, within=True)
        spared = [*undone.repositories, *undone.conflicts, *undone.kept] if undone else []
        checked, is_restored = Checked(), bool(undone and undone.restored and not spared)
        # A command may have changed what undo does not reach. A rewrite runs none.
        if and_check and not (is_restored and course.attempt.is_rewrite):
            checked = await self._check_honestly("best")
        elif course.best and course.latest:
            checked.CopyFrom(course.best if is_restored else course.latest)
        checked.spared[:] = spared
        self._record(checked, Checked.SUBJECT_BEST)

    async def put_work_back(self) -> None:
        """After a stop in the middle of a run for which files were set aside."""
        for name in _SWAPS:
            await self._undo(f"re{name}", self._id(name), patient=False)

    async def _check_honestly(self, name: str) -> Checked:
        run, command = self.run, self.course.command
        checked = await self._check(command, name)
        changes = await self.toolrunner.changes(run.changes_request(), seconds=None)
        checked.edited_tests.extend(choice.edited_tests(command, changes.files if changes else []))
        checked.special_cases.extend(
            special_cases.find(changes.diff if changes else "", self.course.examples)
        )
        swap = f"{name}tests"
        if checked.edited_tests and (
            undone := await self._undo(swap, run.checkpoint_id, checked.edited_tests)
        ):
            if undone.restored and not (undone.conflicts or undone.kept or undone.unreached):
                checked.with_original_tests.CopyFrom(await self._check(command, swap))
            await self._undo(f"re{swap}", self._id(swap))
        return checked

    async def _check(self, command: str, name: str) -> Checked:
        run, course = self.run, self.course
        run.show(texts.CHECKING, command=one_line(command, 80))
        # A change that makes the tests hang must not use up the night. An approval is bound to the arguments.
        seconds = CHECK_SECONDS
        if course.start and course.start.command == command and command not in course.approved:
            seconds = min(seconds, max(_SHORTEST_LIMIT_SECONDS, _SLOWDOWN_ALLOWED * course.start.seconds))
        arguments = json.dumps({"command": command, "timeout": seconds}, ensure_ascii=False)
        tries = count()
        while True:
            began = time.monotonic()
            call_id = f"{CHECK_CALL}{self._id(name)}-{next(tries)}"
            call = ToolCall(id=call_id, name=SHELL, arguments_json=arguments, summary=one_line(command, 200))
            answer = await self._send(call, course.approved.get(command, ""))
            if isinstance(answer, ApprovalRequest):
                if refusal := await self._ask(call, answer):
                    return Checked(command=command, refusal=refusal)
            elif answer.outcome in (ToolResult.OUTCOME_DENIED, ToolResult.OUTCOME_STALE):
                return Checked(command=command, refusal=run.settings.say(texts.REFUSED))
            elif answer.outcome not in _UNFINISHED:
                checked = reading.read(command, answer, run.workdir)
                checked.seconds = round(time.monotonic() - began)
                return checked

    @property
    def _first_stage(self) -> int:
        """A task that was told to go on builds on what it did before."""
        return first_seq_of(self.run.turn.checkpoint_id)

    @property
    def _as_agent(self) -> AgentRun:
        """A coordinator has no shell, so its check runs under the default agent's rules."""
        run = self.run
        return (
            replace(run, lineage=(run.agent, run.agents.named(MAIN)))
            if run.agent.settings.coordinator
            else run
        )

    async def _send(self, call: ToolCall, approved: str) -> ToolResult | ApprovalRequest:
        request = self.run.tool_request(call, approved)
        request.policy.CopyFrom(self._as_agent.policy())
        # One of its own, or what the check leaves would count as the work's.
        request.checkpoint_id, request.stage, request.aside = f"{CHECK_CALL}{self.run.checkpoint_id}", 1, True
        response = await self.toolrunner.run_tool(request)
        return response.ask if response.HasField("ask") else response.result

    async def _ask(self, call: ToolCall, request: ApprovalRequest) -> str:
        """Why the check cannot run; empty once it is allowed. One Allow holds for all its runs."""
        run, log = self.run, self.run.log
        if call.id not in log.state.approvals:
            asking = approval_request(self._as_agent, call, request)
            asking.approval_asked.deferred, asking.approval_asked.night_id = run.unattended, run.turn.night_id
            # A night asks at once only as it begins, when the owner is still there.
            if not run.unattended or not run.turn.steps:
                await put_to_owner(run.settings, self.blobs, log, asking)
            run.stamped(asking)
            if asking.HasField("display"):
                asking.display.quiet = False
            self._store(asking)
        if run.unattended:
            return run.settings.say(texts.CHECK_NOT_ALLOWED)
        approval = log.state.approvals[call.id]
        run.show(WAITING_FOR_APPROVAL, waiting=True)
        await log.wait_until(lambda: approval.choice)
        self.course.add(log.read(approval.answered_seq - 1), run.turn)
        closed = ToolFinished(call=call, result=denied(""), unasked=True)
        self._store(*run.stamped(Event(tool_finished=closed)))
        return "" if approval.allowed else run.settings.say(texts.REFUSED)

    def _id(self, name: str) -> str:
        course, salt = self.course, self.run.turn.id.partition("-")[2]
        return f"{course.acted_seq}-{name}{course.times_refused}{salt}"

    async def _undo(
        self,
        name: str,
        checkpoint_id: str,
        only: Sequence[str] = (),
        *,
        from_stage: int = 0,
        within: bool = False,
        patient: bool = True,
    ) -> UndoResponse | None:
        request = UndoRequest(request_id=self._id(name), chat=self.run.home, checkpoint_id=checkpoint_id)
        request.MergeFrom(UndoRequest(only=only, from_stage=from_stage, within=within, aside=True))
        request.draft = self.run.draft
        return await self.toolrunner.undo(request, patient=patient)

    def _record(self, checked: Checked, subject: Checked.Subject.ValueType) -> None:
        checked.subject = subject
        said = standing(self.run.settings, checked)
        event = Event(checked=checked, display=Display(kind=Display.KIND_NOTICE, markdown=said))
        self._store(*self.run.stamped(event))

    def _store(self, event: Event) -> None:
        self.run.log.append(event)
        self.course.add([event], self.run.turn)
