import pytest

from gateway.common.rules import ACTIONS, pattern_rules, policy_action, rule_set, tool_action
from gateway.v1.toolrunner_pb2 import Policy, Rule


@pytest.mark.parametrize(
    ("blocks", "tool", "action"),
    [
        ([{}], "edit", "allow"),
        ([{}], "shell_execute", "ask"),
        ([{}], "git_commit", "ask"),
        ([{"bash": "deny"}], "shell_execute", "deny"),
        ([{"bash": "deny", "shell_execute": "allow"}], "shell_execute", "deny"),
        ([{"Write": "ask"}], "file_write", "ask"),
        ([{"edit": "allow", "*": "deny"}], "edit", "allow"),
        ([{"file_*": "deny", "*": "allow"}], "file_read", "deny"),
        ([{"edit": "deny"}, {"calc": "ask"}], "edit", "deny"),
        ([{"edit": "deny"}, {"edit": "ask"}], "edit", "ask"),
        ([{"bash": {"*": "allow", "rm *": "deny"}}], "shell_execute", "allow"),
    ],
)
def test_a_tool_s_action(blocks, tool, action):
    assert tool_action(rule_set(*blocks).rules, tool) == ACTIONS[action]


def test_an_agent_inherits_patterns_unless_it_is_denied_the_shell():
    general = {"bash": {"ls *": "allow"}}

    assert pattern_rules(rule_set(general, {"*": "allow"}).rules, "shell_execute")
    assert not pattern_rules(rule_set(general, {"bash": "deny"}).rules, "shell_execute")


def test_always_lifts_a_question_but_never_a_denial():
    always = [Rule(tool="edit", action=ACTIONS["allow"])]
    asks, denies = rule_set({"edit": "ask"}), rule_set({"edit": "deny"})

    assert policy_action(Policy(own=asks, always=always), "edit") == ACTIONS["allow"]
    assert policy_action(Policy(own=denies, always=always), "edit") == ACTIONS["deny"]
    assert policy_action(Policy(own=asks, callers=[denies], always=always), "edit") == ACTIONS["deny"]
