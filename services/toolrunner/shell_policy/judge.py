"""The rules."""

from gateway.common.language import Text
from gateway.toolrunner.shell_policy.context import Context
from gateway.toolrunner.shell_policy.verdict import Reason, Verdict


def evaluate(command: str, context: Context) -> Verdict:
    reason = Reason(
        Text("the shell rule is {action}", "правило оболочки: {action}"), {"action": context.rules.default}
    )
    return Verdict(decision=context.rules.default, reason=reason, by_rule=context.rules.default == "allow")
