"""The loop's `Tools`: takes a call to its result, by way of the owner when it needs approval."""

import hashlib
import json
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import PurePath

from gateway.common.enum_words import outcome_word
from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.common.rules import policy_action
from gateway.common.tool_names import BUILTIN_TOOLS
from gateway.common.tool_schema import BadArgumentsError, parse_arguments
from gateway.orchestrator import texts
from gateway.orchestrator.approvals import MAX_PUT_ASIDE, answer_approval, approval_request, with_permissions
from gateway.orchestrator.displays import notice, shorten
from gateway.orchestrator.model.control_tokens import neutralise, restore
from gateway.orchestrator.model.server import ASSUMED_CONTEXT
from gateway.orchestrator.run import AgentRun
from gateway.orchestrator.tools.tool import Confirmation, LocalCall, LocalTool, denied, failed
from gateway.v1 import toolrunner_pb2 as pb
from gateway.v1.events_pb2 import ApprovalAnswered, Event, Permission, ToolCall, ToolFinished
from gateway.v1.toolrunner_pb2 import ApprovalRequest, ToolResult

_PUT_ASIDE = (
    "Not run: it needs the owner's approval, and the owner is away. It was put aside for them. "
    "Do not retry it or work round it; go on with what you can do without it."
)
_REFUSED = "The owner refused this call. Do not retry it or work round it."


class Toolbox:
    def __init__(self, run: AgentRun) -> None:
        self._run = run

    async def run(self, call: ToolCall) -> Sequence[Event]:
        run, effects = self._run, list[Event]()
        while True:
            approval = run.log.state.approvals.get(call.id)
            if approval and not approval.choice:
                run.show(texts.WAITING_FOR_APPROVAL, waiting=True)
                await run.log.wait_until(lambda: run.log.state.approvals[call.id].choice)
                continue
            if approval and not approval.allowed:
                return await self._finish(call, denied(_REFUSED), effects)
            approved = approval.asked.approval_asked.request.fingerprint if approval else ""
            answer = await self._attempt(call, approved, effects)
            if isinstance(answer, ToolResult):
                return await self._finish(call, answer, effects)
            if run.turn.night_id:
                return await self._put_aside(call, answer)
            run.append(await approval_request(run, call, answer))

    async def run_late(self, call: ToolCall) -> Sequence[Event]:
        """Settle a call that was put aside and has since been answered."""
        approval, effects = self._run.log.state.approvals[call.id], list[Event]()
        result = denied(_REFUSED)
        if approval.allowed:
            answer = await self._attempt(call, approval.asked.approval_asked.request.fingerprint, effects)
            result = (
                answer if isinstance(answer, ToolResult) else failed("Not run: it needs a further approval.")
            )
        events = await self._finish(call, result, effects)
        events[-1].tool_finished.late = True
        return events

    async def _put_aside(self, call: ToolCall, request: ApprovalRequest) -> Sequence[Event]:
        run, result = self._run, ToolResult(outcome=ToolResult.OUTCOME_DEFERRED, content=_PUT_ASIDE)
        waiting = run.log.state.waiting_approvals
        twins = [each for each in waiting if each.asked.approval_asked.request == request]
        if any(each.night_id == run.turn.night_id for each in twins):
            return await self._finish(call, result, [])
        if sum(each.night_id == run.turn.night_id for each in waiting) >= MAX_PUT_ASIDE:
            return await self._finish(call, denied("Not run: too many calls already wait for the owner."), [])
        # A daily job asks afresh under each report, rather than piling up one question.
        superseded = [answer_approval(run.hub, each, ApprovalAnswered.CHOICE_WITHDRAWN) for each in twins]
        return await self._finish(call, result, [*superseded, await approval_request(run, call, request)])

    async def _attempt(
        self, call: ToolCall, approved: str, effects: list[Event]
    ) -> ToolResult | ApprovalRequest:
        run = self._run
        local = next((tool for tool in run.hub.tools if tool.name == call.name), None)
        only = run.agent.only_tools
        known = local.is_available(run) if local else call.name in (*run.thread.tool_names, *BUILTIN_TOOLS)
        if not known or (only is not None and call.name not in only):
            return failed(self._no_such_tool(call.name))
        run.show(call.summary)
        try:
            if local:
                return await self._attempt_local(local, call, approved, effects)
            return await self._attempt_remote(call, approved)
        except (BadArgumentsError, GatewayError) as error:
            return failed(str(error))

    async def _attempt_remote(self, call: ToolCall, approved: str) -> ToolResult | ApprovalRequest:
        run = self._run
        response = await run.hub.toolrunner.run_tool(
            pb.RunToolRequest(
                call_id=call.id,
                chat=run.log.chat,
                turn_id=run.turn.id,
                tool=call.name,
                arguments_json=restore(call.arguments_json),
                workdir=run.workdir,
                policy=run.policy(),
                approved_fingerprint=approved,
                max_output_bytes=self._output_limit(),
                checkpoint_id=run.turn.checkpoint_id,
            )
        )
        return response.ask if response.HasField("ask") else response.result

    async def _attempt_local(
        self, tool: LocalTool, call: ToolCall, approved: str, effects: list[Event]
    ) -> ToolResult | ApprovalRequest:
        run = self._run
        action = policy_action(run.policy(), tool.name) if tool.obeys_rules else pb.ACTION_ALLOW
        if action == pb.ACTION_DENY:
            return denied(f"{tool.name} is denied to you. Do not work round it.")
        params = parse_arguments(tool.name, tool.params, restore(call.arguments_json))
        if approved or not (tool.confirm or action == pb.ACTION_ASK):
            return await tool.act(LocalCall(call.id, run, effects), params)
        by_rule = Confirmation(run.hub.say(texts.RULE_ASKS), call.arguments_json)
        asked = tool.confirm(run, params) if tool.confirm else by_rule
        return ApprovalRequest(
            fingerprint=hashlib.sha256(f"{call.name} {call.arguments_json}".encode()).hexdigest(),
            subject=asked.subject,
            reason=asked.reason,
            always_rules=[] if tool.confirm else [pb.Rule(tool=tool.name, action=pb.ACTION_ALLOW)],
        )

    def _output_limit(self) -> int:
        """In bytes: about a fifth of the context, so that one result cannot crowd out the task."""
        info = self._run.hub.model.known_info
        return max(1000, (info.context if info else ASSUMED_CONTEXT) * 2 // 3)

    def _no_such_tool(self, name: str) -> str:
        offered = self._run.thread.tool_names
        close = get_close_matches(name, offered, n=1)
        advice = f"Did you mean {close[0]}?" if close else f"Your tools: {', '.join(offered) or 'none'}."
        return f"You have no tool named {name}. {advice}"

    async def _finish(self, call: ToolCall, result: ToolResult, effects: list[Event]) -> list[Event]:
        effects += await self._deliver_files(call, result)
        if result.granted_dirs:
            granted = [Permission(folder=folder) for folder in result.granted_dirs]
            effects.append(with_permissions(self._run.log.state, granted))
        content, limit = result.content.encode(), self._output_limit()
        if len(content) > limit + 500:  # The toolrunner's own results are already within it.
            result.content = content[:limit].decode(errors="ignore") + "\n[cut: too long]"
        result.content = neutralise(result.content) or "(no output)"
        outcome = outcome_word(result.outcome)
        trace = f"[TOOL] {call.name} {outcome}: {shorten(' '.join(result.content[:400].split()), 200)}"
        return [*effects, Event(tool_finished=ToolFinished(call=call, result=result), trace=trace)]

    async def _deliver_files(self, call: ToolCall, result: ToolResult) -> list[Event]:
        hub, files = self._run.hub, []
        for path in result.files_to_send:
            content = hub.toolrunner.get_file(pb.GetFileRequest(call_id=call.id, path=path))
            try:
                files.append(await hub.blobs.save(PurePath(path).name, content))
            except GatewayError as error:
                result.outcome, result.content = ToolResult.OUTCOME_ERROR, f"Not sent: {error}"
        if not files:
            return []
        caption = json.loads(call.arguments_json).get("caption") or ""
        return [notice(escape_markdown(str(caption)), files=files)]
