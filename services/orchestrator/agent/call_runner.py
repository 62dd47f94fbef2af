"""Takes a call to its result, by way of the owner when it needs approval."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import PurePath

from gateway.common.enum_words import outcome_word
from gateway.common.errors import GatewayError
from gateway.common.language import escape_markdown
from gateway.common.rules import policy_action
from gateway.common.tool_names import BUILTIN_TOOLS
from gateway.common.tool_schema import BadArgumentsError, parse_arguments
from gateway.orchestrator import texts
from gateway.orchestrator.agent.approvals import (
    MAX_JOINED,
    approval_request,
    join,
    put_to_owner,
    with_permissions,
)
from gateway.orchestrator.agent.given_addresses import given_addresses
from gateway.orchestrator.agent.putting_aside import put_aside
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import Confirmation, LocalCall, LocalTool, denied, failed
from gateway.orchestrator.blobs import Blobs
from gateway.orchestrator.displays import notice, one_line
from gateway.orchestrator.log.state import Approval
from gateway.orchestrator.model.control_tokens import neutralise, restore
from gateway.orchestrator.model.errors import ModelError
from gateway.orchestrator.model.repair import new_call
from gateway.orchestrator.model.server import ASSUMED_CONTEXT, ModelServer
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.v1 import toolrunner_pb2 as pb
from gateway.v1.events_pb2 import ApprovalAsked, Event, File, Permission, ToolCall, ToolFinished
from gateway.v1.toolrunner_pb2 import ApprovalRequest, ToolResult

_REFUSED = "The owner refused this call. Do not retry it or work round it."
_HOSTS_PUT_ASIDE = (
    "\n[The owner is away, so that was put aside for them. Go on with what you can do without it.]"
)


class CallRunner:
    def __init__(
        self,
        toolrunner: ToolrunnerClient,
        local: Sequence[LocalTool],
        blobs: Blobs,
        server: Callable[[AgentRun], ModelServer],
    ) -> None:
        self._toolrunner = toolrunner
        self._local = local
        self._blobs = blobs
        self._server = server

    async def advance(self, run: AgentRun, call: ToolCall) -> Sequence[Event]:
        """The call's result, or the question that must be answered before it has one."""
        approval, effects = run.log.state.approvals.get(call.id), list[Event]()
        if approval and not approval.choice:
            run.show(texts.WAITING_FOR_APPROVAL, waiting=True)
            await run.log.wait_until(lambda: approval.choice)
        answer = await self._after_approval(run, call, approval, effects)
        refused: list[ApprovalRequest] = []
        while isinstance(answer, ApprovalRequest):
            if _is_kept(run, answer):
                answer = await self._attempt(run, call, answer.fingerprint, effects)
                continue
            asking = approval_request(run, call, answer)
            if not (aside := put_aside(run, asking)):
                await self._join_later_calls(run, asking.approval_asked)
                return [await put_to_owner(run.settings, self._blobs, run.log, asking)]
            if not answer.hosts:
                return await self._finish(run, call, *aside)
            refused.append(answer)
            answer = await self._refuse_host(run, call, answer)
        if answer is None:
            return effects
        if refused and (aside := put_aside(run, approval_request(run, call, _as_one(refused)))):
            effects += aside[1]
            answer.content += _HOSTS_PUT_ASIDE if aside[0].outcome == ToolResult.OUTCOME_DEFERRED else ""
        return await self._finish(run, call, answer, effects)

    async def _after_approval(
        self, run: AgentRun, call: ToolCall, approval: Approval | None, effects: list[Event]
    ) -> ToolResult | ApprovalRequest | None:
        if not approval:
            return await self._attempt(run, call, "", effects)
        request = approval.asked.approval_asked.request
        if not approval.allowed and not request.hosts:
            return _refused(approval)
        if not approval.allowed:
            result = await self._refuse_host(run, call, request)
            if isinstance(result, ToolResult) and approval.words:
                result.content += f"\n[The owner said: {approval.words}]"
            return result
        answer = await self._attempt(run, call, request.fingerprint, effects)
        is_stale = isinstance(answer, ToolResult) and answer.outcome == ToolResult.OUTCOME_STALE
        if is_stale and approval.is_joined:  # An earlier call changed its file: ask afresh.
            return await self._attempt(run, call, "", effects)
        return answer

    async def _refuse_host(
        self, run: AgentRun, call: ToolCall, question: ApprovalRequest
    ) -> ToolResult | ApprovalRequest:
        """The call is running, and goes on without that connection."""
        request = self._request(run, call)
        request.refused_fingerprint = question.fingerprint
        try:
            return await self._send(request)
        except GatewayError as error:
            return failed(str(error))

    async def _join_later_calls(self, run: AgentRun, asked: ApprovalAsked) -> None:
        """One message asks about all the calls of a reply that would each have asked."""
        if asked.request.hosts:
            return
        for call in [each for each in run.thread.open_calls.values() if each.id != asked.call.id]:
            is_new = call.id not in run.log.state.approvals and len(asked.others) + 1 < MAX_JOINED
            is_remote = self._local_tool(call) is None and self._is_known(run, call)
            if (
                is_new
                and is_remote
                and (request := await self._toolrunner.question(self._request(run, call)))
            ):
                join(asked, call, request)

    async def run_late(self, run: AgentRun, call: ToolCall) -> Sequence[Event]:
        """Settle a call that was put aside and has since been answered."""
        approval, effects = run.log.state.approvals[call.id], list[Event]()
        result = _refused(approval)
        if approval.allowed:
            answer = await self._attempt_late(run, call, approval.asked.approval_asked.request, effects)
            result = (
                answer if isinstance(answer, ToolResult) else failed("Not run: it needs a further approval.")
            )
        events = await self._finish(run, call, result, effects)
        events[-1].tool_finished.late = True
        return events

    async def _attempt_late(
        self, run: AgentRun, call: ToolCall, allowed: ApprovalRequest, effects: list[Event]
    ) -> ToolResult | ApprovalRequest | None:
        if allowed.hosts:  # It has run once without them, and an id runs only once.
            call = ToolCall(
                id=f"{call.id} again",
                name=call.name,
                arguments_json=call.arguments_json,
                summary=call.summary,
            )
        answer = await self._attempt(run, call, "" if allowed.hosts else allowed.fingerprint, effects)
        while isinstance(answer, ApprovalRequest):
            if _is_kept(run, answer) or answer.fingerprint in allowed.fingerprint.split():
                answer = await self._attempt(run, call, answer.fingerprint, effects)
            elif answer.hosts:
                answer = await self._refuse_host(run, call, answer)
            else:
                break
        return answer

    async def peek(self, run: AgentRun, tool: str, arguments: dict[str, str]) -> Event | None:
        """The record of a call that only reads, made for the model. None if it fails or would need approval."""
        call = new_call(tool, arguments)
        answer = await self._attempt(run, call, "", []) if tool in run.thread.tool_names else None
        if not isinstance(answer, ToolResult) or answer.outcome != ToolResult.OUTCOME_OK:
            return None
        return Event(tool_finished=ToolFinished(call=call, result=answer, unasked=True))

    def _local_tool(self, call: ToolCall) -> LocalTool | None:
        return next((tool for tool in self._local if tool.name == call.name), None)

    def _is_known(self, run: AgentRun, call: ToolCall) -> bool:
        local, only = self._local_tool(call), run.agent.only_tools
        known = local.is_available(run) if local else call.name in (*run.thread.tool_names, *BUILTIN_TOOLS)
        return known and (only is None or call.name in only)

    async def _attempt(
        self, run: AgentRun, call: ToolCall, approved: str, effects: list[Event]
    ) -> ToolResult | ApprovalRequest | None:
        if not self._is_known(run, call):
            return failed(_no_such_tool(call.name, run.thread.tool_names))
        run.show(call.summary)

        async def remote() -> ToolResult | ApprovalRequest:
            return await self._send(self._request(run, call, approved))

        try:
            if local := self._local_tool(call):
                return await _attempt_local(local, call, LocalCall(call.id, run, remote, effects, approved))
            return await remote()
        except (BadArgumentsError, GatewayError) as error:
            return failed(str(error))

    async def _send(self, request: pb.RunToolRequest) -> ToolResult | ApprovalRequest:
        response = await self._toolrunner.run_tool(request)
        return response.ask if response.HasField("ask") else response.result

    def _request(self, run: AgentRun, call: ToolCall, approved: str = "") -> pb.RunToolRequest:
        request = run.tool_request(call, approved)
        request.max_output_bytes, request.answers_midway = self._output_limit(run), True
        request.known_instructions.extend(run.thread.instructed)
        request.given_addresses.extend(given_addresses(call, run.turn.work.text, run.log.read_conversation()))
        return request

    def _output_limit(self, run: AgentRun) -> int:
        """In bytes: about a fifth of the context, so that one result cannot crowd out the task."""
        info = self._server(run).known_info
        return max(1000, (info.context if info else ASSUMED_CONTEXT) * 2 // 3)

    async def _finish(
        self, run: AgentRun, call: ToolCall, result: ToolResult, effects: list[Event]
    ) -> list[Event]:
        effects += await self._deliver_files(call, result)
        picture = await self._picture(run, call, result) if result.picture_type else None
        granted = [Permission(folder=folder) for folder in result.granted_dirs]
        if run.turn.is_job or run.home != run.log.chat:  # A task opens no folder to its whole chat.
            run.turn.work.allowed.permissions.extend(granted)
        elif granted:
            effects.append(with_permissions(run.log.state, granted))
        content, limit = result.content.encode(), self._output_limit(run)
        if len(content) > limit + 500:  # The toolrunner's own results are already within it.
            result.content = content[:limit].decode(errors="ignore") + "\n[cut: too long]"
        result.content = neutralise(result.content) or "(no output)"
        outcome = outcome_word(result.outcome)
        trace = f"[TOOL] {call.name} {outcome}: {one_line(result.content, 200)}"
        return [
            *effects,
            Event(tool_finished=ToolFinished(call=call, result=result, picture=picture), trace=trace),
        ]

    async def _picture(self, run: AgentRun, call: ToolCall, result: ToolResult) -> File | None:
        info, path = self._server(run).known_info, result.files_read[0]
        content = self._toolrunner.get_file(pb.GetFileRequest(call_id=call.id, path=path))
        try:
            if (info or await self._server(run).info()).vision:
                return await self._blobs.save(PurePath(path).name, content, result.picture_type)
            cause = "this model has no vision"
        except (GatewayError, ModelError) as error:
            cause = str(error)
        if result.picture_has_text:
            return None
        result.outcome = ToolResult.OUTCOME_ERROR
        result.content += f" You cannot see it: {cause}. Tell the user."
        return None

    async def _deliver_files(self, call: ToolCall, result: ToolResult) -> list[Event]:
        files = []
        for path in result.files_to_send:
            content = self._toolrunner.get_file(pb.GetFileRequest(call_id=call.id, path=path))
            try:
                files.append(await self._blobs.save(PurePath(path).name, content))
            except GatewayError as error:
                result.outcome, result.content = ToolResult.OUTCOME_ERROR, f"Not sent: {error}"
        if not files:
            return []
        caption = json.loads(call.arguments_json).get("caption") or ""
        return [notice(escape_markdown(str(caption)), files=files)]


@dataclass(frozen=True)
class ThreadTools:
    """The loop's `Tools`."""

    agent_run: AgentRun
    calls: CallRunner

    async def run(self, call: ToolCall) -> Sequence[Event]:
        return await self.calls.advance(self.agent_run, call)


async def _attempt_local(
    tool: LocalTool, call: ToolCall, local: LocalCall
) -> ToolResult | ApprovalRequest | None:
    run, approved = local.run, local.approved
    action = policy_action(run.policy(), tool.name) if tool.obeys_rules else pb.ACTION_ALLOW
    if action == pb.ACTION_DENY or not run.person.may_call(tool.name):
        return denied(f"{tool.name} is denied to you. Do not work round it.")
    params = parse_arguments(tool.name, tool.params, restore(call.arguments_json))
    confirmation = tool.confirm(run, params) if tool.confirm and not approved else None
    if approved or not (confirmation or action == pb.ACTION_ASK):
        return await tool.act(local, params)
    asked = confirmation or Confirmation(run.settings.say(texts.RULE_ASKS), call.arguments_json)
    return ApprovalRequest(
        fingerprint=hashlib.sha256(f"{call.name} {call.arguments_json}".encode()).hexdigest(),
        subject=asked.subject,
        reason=asked.reason,
        always_rules=[] if confirmation else [pb.Rule(tool=tool.name, action=pb.ACTION_ALLOW)],
    )


def _is_kept(run: AgentRun, question: ApprovalRequest) -> bool:
    """Whether the owner has allowed just this for every run of a job."""
    return any(question.fingerprint in each.split() for each in run.turn.work.allowed.fingerprints)


def _as_one(questions: Sequence[ApprovalRequest]) -> ApprovalRequest:
    """All the hosts that one call wanted."""
    return ApprovalRequest(
        fingerprint=" ".join(each.fingerprint for each in questions),
        subject="\n".join(dict.fromkeys(each.subject for each in questions)),
        reason="; ".join(each.reason for each in questions),
        always_rules=[rule for each in questions for rule in each.always_rules],
        hosts=[host for each in questions for host in each.hosts],
    )


def _refused(approval: Approval) -> ToolResult:
    return denied(f"The owner refused this call, and said: {approval.words}" if approval.words else _REFUSED)


def _no_such_tool(name: str, offered: Sequence[str]) -> str:
    close = get_close_matches(name, offered, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"Your tools: {', '.join(offered) or 'none'}."
    return f"You have no tool named {name}. {advice}"
