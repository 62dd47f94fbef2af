"""Turns `permission` blocks into ordered rules, and finds a tool's action in them."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase

from gateway.common.tool_names import BUILTIN_TOOLS, SHELL, canonical_tool
from gateway.v1.toolrunner_pb2 import ACTION_ALLOW, ACTION_ASK, ACTION_DENY, Action, Policy, Rule, RuleSet

ACTIONS = {"allow": ACTION_ALLOW, "ask": ACTION_ASK, "deny": ACTION_DENY}
READ_PATH, REACH_HOST, LOOK_AT_SERVER = "read_path", "network", "look_at_server"
"""These stand in place of a tool, in the rules that Always adds. The path or the host is the pattern."""
_STRICTNESS = ("allow", "ask", "deny")

Block = Mapping[str, str | Mapping[str, str]]


def rule_set(*blocks: Block) -> RuleSet:
    """Flatten blocks, most general first (the config's, then an agent's), so that the last match wins."""
    rules: list[Rule] = []
    for block in blocks:
        added = list(_block_rules(block))
        if _last_action(added, SHELL) == ACTION_DENY:
            # An agent that is denied the shell does not inherit exceptions to that.
            rules = [rule for rule in rules if not rule.pattern]
        rules += added
    return RuleSet(rules=rules)


def _block_rules(block: Block) -> Iterator[Rule]:
    actions: dict[str, str] = {}
    patterns: list[Rule] = []
    for key, value in block.items():
        tool = canonical_tool(key)
        for pattern, action in ({"*": value} if isinstance(value, str) else value).items():
            if pattern == "*":
                # `bash` and `shell_execute` name one tool: when they disagree, the stricter holds.
                actions[tool] = max(action, actions.get(tool, "allow"), key=_STRICTNESS.index)
            else:
                patterns.append(Rule(tool=tool, pattern=pattern, action=ACTIONS[action]))
    for tool in sorted(actions, key=lambda name: (name != "*", not is_glob(name))):
        yield Rule(tool=tool, action=ACTIONS[actions[tool]])
    yield from patterns


def is_glob(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def _last_action(rules: Iterable[Rule], tool: str) -> Action.ValueType | None:
    matches = [rule.action for rule in rules if not rule.pattern and fnmatchcase(tool, rule.tool)]
    return matches[-1] if matches else None


def sets_action(rules: Iterable[Rule], tool: str) -> bool:
    """Whether a rule names the tool as a whole, by a glob or otherwise."""
    return _last_action(rules, tool) is not None


def tool_action(rules: Iterable[Rule], tool: str) -> Action.ValueType:
    """The action for a tool as a whole. Unnamed, the shell and MCP tools ask and the rest run."""
    default = ACTION_ALLOW if tool in BUILTIN_TOOLS and tool != SHELL else ACTION_ASK
    return _last_action(rules, tool) or default


def pattern_rules(rules: Iterable[Rule], tool: str) -> list[Rule]:
    """The rules that narrow a tool to some commands or hosts, in order."""
    return [rule for rule in rules if rule.pattern and rule.tool == tool]


def policy_action(policy: Policy, tool: str) -> Action.ValueType:
    """The action for a tool as a whole, once callers' denials and Always rules count."""
    if any(tool_action(each.rules, tool) == ACTION_DENY for each in (policy.own, *policy.callers)):
        return ACTION_DENY
    return tool_action([*policy.own.rules, *policy.always], tool)
