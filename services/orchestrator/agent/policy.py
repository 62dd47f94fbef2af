"""What an agent may do, given who called it and what the owner has allowed in the chat."""

from collections.abc import Sequence

from gateway.common.config import Config
from gateway.common.people import Person
from gateway.common.rules import rule_set, tool_action
from gateway.common.tool_names import EDITING_TOOLS, SHELL
from gateway.orchestrator.agent.agents import Agent
from gateway.v1.events_pb2 import Permission
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, ACTION_DENY, Policy, RuleSet


def build_policy(
    config: Config,
    person: Person,
    lineage: Sequence[Agent],
    permissions: Sequence[Permission],
    *,
    unattended: bool,
) -> Policy:
    """`lineage` runs from the turn's own agent down to the one that makes the call."""
    *callers, agent = lineage
    binding = _binding(callers)
    policy = Policy(
        own=_rules(config, agent),
        callers=[_rules(config, caller) for caller in binding],
        always=[each.rule for each in permissions if each.HasField("rule")],
        granted_dirs=[each.folder for each in permissions if each.folder],
        read_only=any(_is_read_only(config, each) for each in (*binding, agent)),
        unattended=unattended,
    )
    if not person.is_owner:  # What the config allows, it allows to owners.
        policy.role = person.role
        policy.folders.extend(person.folders)
        policy.own.CopyFrom(RuleSet(rules=[each for each in policy.own.rules if each.action != ACTION_ALLOW]))
    return policy


def may_use_mcp_server(lineage: Sequence[Agent], server: str) -> bool:
    choices = (each.settings.mcp_servers for each in (*_binding(lineage[:-1]), lineage[-1]))
    return all(chosen is None or server in chosen for chosen in choices)


def _binding(callers: Sequence[Agent]) -> list[Agent]:
    """A coordinator exists to hand out work that it may not do itself, so its limits bind only itself."""
    return [caller for caller in callers if not caller.settings.coordinator or caller.read_only]


def _rules(config: Config, agent: Agent) -> RuleSet:
    role = dict.fromkeys((*EDITING_TOOLS, SHELL), "deny") if agent.settings.coordinator else {}
    return rule_set(config.permission, agent.settings.permission, role)


def _is_read_only(config: Config, agent: Agent) -> bool:
    """Denying every editing tool means "change nothing", so the shell must not be a way round it."""
    rules = _rules(config, agent).rules
    return agent.read_only or all(tool_action(rules, tool) == ACTION_DENY for tool in EDITING_TOOLS)
