"""Applies a call's policy around its tool's own judgement, and binds approvals to what was asked."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gateway.common.config import Config
from gateway.common.people import Person
from gateway.common.rules import policy_action
from gateway.toolrunner.base import texts
from gateway.toolrunner.base.output import Cap
from gateway.toolrunner.base.protected import Protected
from gateway.toolrunner.base.recording import Recording
from gateway.toolrunner.base.tool import (
    Context,
    DeniedError,
    Plan,
    Question,
    Tool,
    ToolError,
    is_offline,
    merge_questions,
)
from gateway.toolrunner.base.undecodable import spell_strays
from gateway.v1 import toolrunner_pb2 as pb


def call_context(
    call: pb.RunToolRequest,
    config: Config,
    protected: Protected,
    recording: Recording,
    log_dirs: Sequence[Path] = (),
) -> Context:
    # These were resolved when they were allowed. A symlink put in their place since must not widen them.
    if os.path.realpath(call.workdir) != call.workdir:
        raise ToolError(f"The working folder {call.workdir} has moved. Ask the user to run /newsession.")
    granted = (
        [] if is_offline() else [path for path in call.policy.granted_dirs if os.path.realpath(path) == path]
    )
    if call.policy.role:
        person = Person(call.policy.role, tuple(call.policy.folders))
        if not person.may_call(call.tool) or not person.may_work_in(call.workdir):
            raise DeniedError(f"A {person.role} may not use {call.tool} here. Tell the user.")
        config = config.model_copy(update={"allowed_dirs": [*map(Path, person.folders)], "secrets": {}})
    if call.timezone:
        config = config.model_copy(update={"timezone": call.timezone})
    others = [] if call.policy.contained else [*map(os.path.realpath, config.allowed_dirs), *granted]
    return Context(
        config=config,
        protected=protected,
        chat=call.chat,
        call_id=call.call_id,
        workdir=Path(call.workdir),
        policy=call.policy,
        allowed_dirs=tuple(map(Path, (call.workdir, *others))),
        log_dirs=log_dirs,
        approved=bool(call.approved_fingerprint),
        cap=output_cap(call, config),
        is_staged=bool(call.stage),
        routine=call.routine,
        recording=recording,
        is_check=call.aside and not call.answers_midway,
        given_addresses=call.given_addresses,
    )


def output_cap(call: pb.RunToolRequest, config: Config) -> Cap:
    limits = config.tool_output
    asked = call.max_output_bytes if call.max_output_bytes > 0 else limits.max_bytes
    return Cap(min(limits.max_bytes, asked), limits.max_lines)


async def decide(tool: Tool, arguments_json: str, context: Context) -> Plan:
    """Raises `DeniedError` whether or not the call was approved."""
    name, effect = tool.spec.name, tool.spec.effect
    if effect == pb.ToolSpec.EFFECT_SHELL:
        plan = await tool.judge(arguments_json, context)
        if not context.policy.role:
            return plan
        # Even a look at the machine shows the owner's affairs, so each command asks, with no Always.
        own, reason = plan.question or Question(""), texts.MEMBER_COMMAND(context.config.language)
        return replace(plan, question=Question(reason, full_access=own.full_access, for_owner=own.reason))
    action = policy_action(context.policy, name)
    if action == pb.ACTION_DENY:
        raise DeniedError(f"You may not use {name}. Do without it, or tell the user.")
    if context.policy.read_only and effect != pb.ToolSpec.EFFECT_READ:
        raise DeniedError(f"You are read-only, so you may not use {name}. Report what should change.")
    plan = await tool.judge(arguments_json, context)
    if action != pb.ACTION_ASK:
        return plan
    asks = Question(
        texts.TOOL_ASKS(context.config.language, tool=name), [pb.Rule(tool=name, action=pb.ACTION_ALLOW)]
    )
    return replace(plan, question=merge_questions([plan.question, asks], context) if plan.question else asks)


def fingerprint(call: pb.RunToolRequest, plan: Plan) -> str:
    bound = json.dumps([call.tool, call.arguments_json, call.workdir, *plan.covers])
    return hashlib.sha256(bound.encode()).hexdigest()


def approval_request(call: pb.RunToolRequest, plan: Plan, question: Question) -> pb.ApprovalRequest:
    return pb.ApprovalRequest(
        fingerprint=fingerprint(call, plan),
        subject=spell_strays(plan.subject),
        reason=question.reason,
        for_owner=question.for_owner,
        always_rules=question.always_rules,
        always_dirs=map(str, question.always_dirs),
        full_access=question.full_access,
    )
