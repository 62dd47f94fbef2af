"""Builds the part of a prompt that stays frozen: the system prompt and the tool list."""

import json
from collections.abc import Sequence

from gateway.common.errors import GatewayError
from gateway.common.rules import pattern_rules, policy_action
from gateway.common.tool_names import SHELL
from gateway.common.tool_schema import terse_schema
from gateway.orchestrator.agent.mcp_room import that_fit
from gateway.orchestrator.agent.memory import MAX_MEMORY_CHARS, Memory
from gateway.orchestrator.agent.policy import may_use_mcp_server
from gateway.orchestrator.agent.requests import Requests
from gateway.orchestrator.agent.run import AgentRun
from gateway.orchestrator.agent.tool import LocalTool
from gateway.orchestrator.displays import failure
from gateway.orchestrator.model.control_tokens import neutralise
from gateway.orchestrator.toolrunner_client import ToolrunnerClient
from gateway.orchestrator.wire import encode
from gateway.v1.events_pb2 import ThreadStarted
from gateway.v1.toolrunner_pb2 import ACTION_DENY, Policy, ToolSpec, Workdir

_SECRETS = (
    "Secrets (write $NAME in a header or URL, for a command or web_fetch; only these hosts get the value)"
)


async def prompt_start(
    requests: Requests,
    toolrunner: ToolrunnerClient,
    memory: Memory,
    local: Sequence[LocalTool],
    run: AgentRun,
) -> ThreadStarted:
    """Each optional part appears only for an owner who uses it."""
    workdir = await toolrunner.open_workdir(run.workdir)
    policy = run.policy()
    allowed = [
        each
        for each in await toolrunner.list_tools()
        if run.person.may_call(each.name) and _suits(run, policy, each) and _may_run(policy, each.name)
    ]
    tools = _tools(run, workdir, await that_fit(requests, run, allowed), local)
    skills = [f"{skill.name}: {skill.description}" for skill in workdir.skills]
    sections = {
        "Project instructions": workdir.instructions,
        "Skills (load one with the skill tool when it fits)": "\n".join(skills) if "skill" in tools else "",
        _SECRETS: "\n".join(workdir.secrets)
        if run.person.is_owner and tools.keys() & {SHELL, "web_fetch"}
        else "",
        "You were asked to remember": "" if run.is_delegated else _memory(memory, run),
        "The owner's standing instructions": "\n".join(run.log.state.pins),
    }
    extras = (f"\n\n{title}:\n{neutralise(text.strip())}" for title, text in sections.items() if text.strip())
    listed = [{"type": "function", "function": {"name": name, **tool}} for name, tool in tools.items()]
    return ThreadStarted(
        system_prompt=run.agent.prompt + "".join(extras),
        tools_json=encode(listed).decode() if listed else "",
        revision=run.agent.revision,
        agent_created_ms=run.agent.created_ms,
    )


def _memory(memory: Memory, run: AgentRun) -> str:
    try:
        return "\n".join(memory.lines(run.home))[: 2 * MAX_MEMORY_CHARS]
    except GatewayError as error:
        run.notify(failure(str(error)))
        return ""


def _tools(
    run: AgentRun, workdir: Workdir, remote: Sequence[ToolSpec], local: Sequence[LocalTool]
) -> dict[str, dict[str, object]]:
    policy, tools = run.policy(), dict[str, dict[str, object]]()
    for spec in remote:
        if spec.name != "skill" or workdir.skills:
            tools[spec.name] = {
                "description": spec.description,
                "parameters": json.loads(spec.parameters_json),
            }
    for tool in local:
        if (
            run.person.may_call(tool.name)
            and tool.is_available(run)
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
