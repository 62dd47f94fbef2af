"""Takes each call from judgement to a recorded result, at most once, whatever happens to its caller."""

import asyncio
import sqlite3
import time
from contextlib import nullcontext
from dataclasses import dataclass, replace

import structlog

from gateway.common.config import Config
from gateway.common.enum_words import outcome_word
from gateway.common.tool_names import BUILTIN_TOOLS, EDITING_TOOLS
from gateway.common.tool_schema import BadArgumentsError
from gateway.toolrunner.base import metrics
from gateway.toolrunner.base.masks import Masks
from gateway.toolrunner.base.midway import Midway
from gateway.toolrunner.base.output import Cap, keep_start
from gateway.toolrunner.base.protected import protected_paths
from gateway.toolrunner.base.tool import (
    BeyondDraftError,
    Context,
    DeniedError,
    Plan,
    StaleError,
    Tool,
    ToolError,
)
from gateway.toolrunner.base.undecodable import spell_strays
from gateway.toolrunner.calls.decision import approval_request, call_context, decide, fingerprint, output_cap
from gateway.toolrunner.calls.effects import recording_for
from gateway.toolrunner.calls.in_draft import in_draft
from gateway.toolrunner.calls.instructions import new_instructions
from gateway.toolrunner.calls.records import INTERRUPTED, Records
from gateway.toolrunner.calls.registry import ToolRegistry
from gateway.toolrunner.calls.temp_files import minding_temp, with_temp
from gateway.toolrunner.drafts import Drafts, note_owner
from gateway.toolrunner.undo.checkpoints import Checkpoints
from gateway.v1.toolrunner_pb2 import ApprovalRequest, RunToolRequest, RunToolResponse, ToolResult

log = structlog.get_logger()

_CANCELLED = ToolResult(outcome=ToolResult.OUTCOME_CANCELLED, content="The user stopped this call.")
_STALE = (
    "Not run: what it would change has changed meanwhile. Look again, and repeat the call if it still fits."
)


@dataclass
class _Call:
    request: RunToolRequest
    task: asyncio.Task[RunToolResponse]
    midway: Midway


class Runner:
    def __init__(
        self, config: Config, tools: ToolRegistry, records: Records, checkpoints: Checkpoints, drafts: Drafts
    ) -> None:
        self._tools = tools
        self._records = records
        self._checkpoints, self._drafts = checkpoints, drafts
        self._running: dict[str, _Call] = {}
        self._started: set[str] = set()
        """The running calls that may have changed something."""
        self._closing = False
        self.masks = Masks()
        self.configure(config)
        metrics.RUNNING_CALLS.set_function(lambda: len(self._running))

    def configure(self, config: Config) -> None:
        self.config, self.protected = config, protected_paths(config)
        self.masks.learn_config(config)

    async def run(self, request: RunToolRequest) -> RunToolResponse:
        call = self._running.get(request.call_id)
        if call is None:
            if (recorded := self._records.result(request.call_id)) is not None:
                return RunToolResponse(result=recorded)
            task, midway = asyncio.create_task(self._serve(request)), Midway(can_ask=request.answers_midway)
            call = self._running[request.call_id] = _Call(request, task, midway)
            task.add_done_callback(lambda _: self._running.pop(request.call_id).midway.close())
        call.midway.answer(request.approved_fingerprint, True)
        call.midway.answer(request.refused_fingerprint, False)
        if question := await call.midway.question_before(call.task):
            self._decided(request, "ask", question.subject, question.reason)
            return RunToolResponse(ask=question)
        return RunToolResponse(result=_CANCELLED) if call.task.cancelled() else call.task.result()

    async def question(self, request: RunToolRequest) -> ApprovalRequest | None:
        """What the call would ask if it ran now."""
        try:
            plan = await decide(*await self._judging(request))
        except Exception:  # Whatever is wrong with the call is reported when it is run.
            return None
        return self.masks.hide_in(approval_request(request, plan, plan.question)) if plan.question else None

    def tasks(self, chat: str = "", turn_id: str = "") -> list[asyncio.Task[RunToolResponse]]:
        calls = (call for call in self._running.values() if chat in ("", call.request.chat))
        return [call.task for call in calls if turn_id in ("", call.request.turn_id)]

    async def cancel(self, chat: str = "", turn_id: str = "") -> None:
        if tasks := self.tasks(chat, turn_id):
            for task in tasks:
                if not task.cancelling():  # A second cancellation would cut its clean-up short.
                    task.cancel()
            await asyncio.wait(tasks)

    async def drain(self) -> None:
        """Wait for the calls that could not be run again."""
        for call in self._running.values():
            call.midway.close()
        while started := [self._running[call_id].task for call_id in self._started]:
            log.info("waiting for running calls", calls=len(started))
            await asyncio.wait(started)

    async def close(self) -> None:
        """End the calls. One that had started is interrupted; the next toolrunner can run the others."""
        self._closing = True
        await self.cancel()

    async def _serve(self, request: RunToolRequest) -> RunToolResponse:
        structlog.contextvars.bind_contextvars(chat=request.chat, turn=request.turn_id, call=request.call_id)
        began = time.perf_counter()
        try:
            answer = await self._attempt(request)
        except asyncio.CancelledError:
            answer = INTERRUPTED if self._closing else _CANCELLED
        except Exception as error:
            answer = _failure(error)
        if isinstance(answer, ApprovalRequest):
            return self.masks.hide_in(RunToolResponse(ask=answer))
        response = self.masks.hide_in(RunToolResponse(result=answer))
        response.result.meant_to_change |= request.tool in EDITING_TOOLS
        if request.routine:
            return response
        self._finish(request, response.result)
        outcome = outcome_word(answer.outcome)
        metrics.TOOL_CALLS.labels(_label(request), outcome).inc()
        ms = round((time.perf_counter() - began) * 1000)
        log.info("tool ended", tool=request.tool, outcome=outcome, ms=ms)
        return response

    async def _judging(self, request: RunToolRequest) -> tuple[Tool, str, Context]:
        log_dirs = self._tools.shell.log_folders(request.chat)
        tool, draft = await self._tools.find(request.tool), self._drafts.find(request.draft)
        # An MCP server has no view of a draft, so what it changes is the chat's own.
        draft = None if tool.spec.mcp_server else draft
        if draft:
            note_owner(draft, request.for_chat or request.chat)
        recording = recording_for(request, self.config, self._checkpoints, draft)
        context = call_context(request, self.config, self.protected, recording, log_dirs)
        context = with_temp(context, self._tools.shell.temp(request.chat, request.policy.read_only))
        await self.masks.learn(self.config, context.allowed_dirs)
        # An editing tool puts the values back itself.
        if request.tool not in EDITING_TOOLS and (mask := self.masks.mask_in(request.arguments_json)):
            raise ToolError(
                f"Not run: {mask} only stands for a secret. Use its variable, or change the file with edit."
            )
        return (
            tool,
            request.arguments_json or "{}",
            in_draft(replace(context, masks=self.masks), draft, tool.spec),
        )

    async def _attempt(self, request: RunToolRequest) -> ToolResult | ApprovalRequest:
        if request.refused_fingerprint:  # A restart has ended the call that asked.
            raise DeniedError("The connection was not allowed. Do not work round it.")
        tool, arguments, context = await self._judging(request)
        context = replace(context, midway=self._running[request.call_id].midway)
        try:
            plan = await decide(tool, arguments, context)
        except DeniedError as error:
            self._decided(request, "deny", request.arguments_json, str(error))
            raise
        if plan.question and request.policy.contained:
            raise BeyondDraftError
        reason = plan.question.reason if plan.question else ""
        if context.approved and request.approved_fingerprint != fingerprint(request, plan):
            self._decided(request, "stale", plan.subject, reason)
            raise StaleError
        if plan.question and not context.approved:
            self._decided(request, "ask", plan.subject, reason)
            return approval_request(request, plan, plan.question)
        self._decided(request, "approved" if context.approved else "allow", plan.subject, reason)
        with nullcontext() if plan.repeatable else await self._tools.network.agent_at_work(context):
            result = await self._carry_out(request, minding_temp(plan, request.arguments_json, context))
        if context.draft:
            result.content = result.content.replace(str(context.draft.root), "")
        changed = (str(context.workdir / each.path) for each in result.changed)
        self.masks.learn_files([*result.files_read, *changed])
        result.instructions.extend(new_instructions(plan, result, request.known_instructions, context))
        return result

    async def _carry_out(self, request: RunToolRequest, plan: Plan) -> ToolResult:
        if not (plan.repeatable or request.routine):
            self._records.start(request.call_id)
            self._started.add(request.call_id)
        return await plan.run()

    def _decided(self, request: RunToolRequest, decision: str, subject: str, reason: str) -> None:
        metrics.DECISIONS.labels(_label(request), decision).inc()
        if request.routine and decision in ("allow", "approved"):
            return
        if decision != "allow":
            log.info("decided", tool=request.tool, decision=decision, reason=reason)
        try:
            self._records.add_decision(request, decision, self.masks.hide(spell_strays(subject)), reason)
        except sqlite3.Error as error:  # Reading still works on a full disk; a change fails to start.
            log.error("decision not stored", tool=request.tool, decision=decision, cause=str(error))

    def _finish(self, request: RunToolRequest, result: ToolResult) -> None:
        limit = output_cap(request, self.config).max_bytes
        result.content = keep_start(result.content, Cap(limit, limit), "Ask for less at a time.")
        started = request.call_id in self._started
        self._started.discard(request.call_id)
        final = started or result.outcome == ToolResult.OUTCOME_CANCELLED
        try:
            self._records.finish(request.call_id, result, repeatable=not final)
        except sqlite3.Error as error:
            log.error("result not stored", tool=request.tool, cause=str(error))


def _failure(error: Exception) -> ToolResult:
    outcome, content = ToolResult.OUTCOME_ERROR, str(error)
    if isinstance(error, DeniedError):
        outcome = ToolResult.OUTCOME_DENIED
    elif isinstance(error, BeyondDraftError):
        outcome, content = ToolResult.OUTCOME_DEFERRED, "Stopped: it reaches outside the current folder."
    elif isinstance(error, StaleError):
        outcome, content = ToolResult.OUTCOME_STALE, _STALE
    elif isinstance(error, UnicodeEncodeError):
        content = "Wrong arguments (a \\u escape is half of a character). Write the character itself."
    elif isinstance(error, sqlite3.Error):
        log.error("call not stored", cause=content)
        content = f"Not run: the gateway could not record the call ({error}). Tell the user."
    elif not isinstance(error, ToolError | BadArgumentsError):
        log.error("tool crashed", exc_info=error)
        content = f"The tool failed ({type(error).__name__}: {content[:300]}). Try another way."
    meant = isinstance(error, DeniedError) and error.meant_to_change
    return ToolResult(
        outcome=outcome, content=content.encode(errors="replace").decode(), meant_to_change=meant
    )


def _label(request: RunToolRequest) -> str:
    return request.tool if request.tool in BUILTIN_TOOLS else "mcp"
