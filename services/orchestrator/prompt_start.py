"""Builds the part of a prompt that stays frozen: the system prompt and the tool list."""

import json

from gateway.common.errors import GatewayError
from gateway.common.rules import pattern_rules, policy_action
from gateway.common.tool_schema import terse_schema
from gateway.orchestrator.displays import failure
from gateway.orchestrator.log.thread import encode
from gateway.orchestrator.memory import MAX_MEMORY_CHARS
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.policy import may_use_mcp_server
from gateway.orchestrator.run import AgentRun
from gateway.v1.events_pb2 import ThreadStarted
from gateway.v1.toolrunner_pb2 import ACTION_DENY, Policy, ToolSpec, Workdir


async def prompt_start(run: AgentRun) -> ThreadStarted:
    """Each optional part appears only for an owner who uses it."""
    workdir = await run.hub.toolrunner.open_workdir(run.workdir)
    tools = await _tools(run, workdir)
    skills = [f"{skill.name}: {skill.description}" for skill in workdir.skills]
    sections = {
        "Project instructions": workdir.instructions,
        "Skills (load one with the skill tool when it fits)": "\n".join(skills) if "skill" in tools else "",
        "You were asked to remember": "" if run.is_delegated else _memory(run),
        "The owner's standing instructions": "\n".join(run.log.state.pins),
    }
    extras = (f"\n\n{title}:\n{neutralise(text.strip())}" for title, text in sections.items() if text.strip())
    listed = [{"type": "function", "function": {"name": name, **tool}} for name, tool in tools.items()]
    return ThreadStarted(
        system_prompt=run.agent.prompt + "".join(extras),
        tools_json=encode(listed).decode() if listed else "",
        revision=run.agent.revision,
    )


def _memory(run: AgentRun) -> str:
    try:
        return "\n".join(run.hub.memory.lines(run.log.chat))[: 2 * MAX_MEMORY_CHARS]
    except GatewayError as error:
        run.append(failure(str(error)))
        return ""


async def _tools(run: AgentRun, workdir: Workdir) -> dict[str, dict[str, object]]:
    policy, tools = run.policy(), dict[str, dict[str, object]]()
    for spec in await run.hub.toolrunner.list_tools():
        if (
            _suits(run, policy, spec)
            and _may_run(policy, spec.name)
            and (spec.name != "skill" or workdir.skills)
        ):
            tools[spec.name] = {
                "description": spec.description,
                "parameters": json.loads(spec.parameters_json),
            }
    for tool in run.hub.tools:
        if (
            tool.is_available(run)
            and tool.is_offered(run)
            and (not tool.obeys_rules or _may_run(policy, tool.name))
        ):
            tools[tool.name] = {"description": tool.describe(run), "parameters": terse_schema(tool.params)}
    only = run.agent.only_tools
    return {name: tool for name, tool in tools.items() if only is None or name in only}


def _suits(run: AgentRun, policy: Policy, spec: ToolSpec) -> bool:
    if policy.read_only and spec.effect in (ToolSpec.EFFECT_WRITE, ToolSpec.EFFECT_EXTERNAL):
        return False
    return not spec.mcp_server or may_use_mcp_server(run.lineage, spec.mcp_server)


def _may_run(policy: Policy, tool: str) -> bool:
    exceptions = (rule.action != ACTION_DENY for rule in pattern_rules(policy.own.rules, tool))
    return policy_action(policy, tool) != ACTION_DENY or any(exceptions)
